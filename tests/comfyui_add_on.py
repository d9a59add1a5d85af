"""An add-on that the tests put in ComfyUI. It writes klein's three files, with random weights.

ComfyUI reads the transformer's size from its file. The text encoder's is fixed, so it is shrunk.
"""

import gc
from functools import partial
from pathlib import Path

import aiohttp.web
import comfy.model_detection
import comfy.ops
import comfy.sd
import folder_paths
import server
import torch
from comfy.ldm.flux.model import Flux
from comfy.ldm.models.autoencoder import AutoencoderKL
from comfy.text_encoders import llama
from safetensors.torch import save_file

WIDTH = 16


class Fail:
    RETURN_TYPES = ("IMAGE",)
    FUNCTION = "run"

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {"image": ("IMAGE",)}}

    def run(self, image):
        raise RuntimeError("The ink ran out.")


NODE_CLASS_MAPPINGS = {"Fail": Fail}


@server.PromptServer.instance.routes.get("/denoisers")
async def count_denoisers(_):
    kinds = [type(thing).__name__ for thing in gc.get_objects()]
    return aiohttp.web.json_response(kinds.count("UNet2DConditionModel"))


def save_random(model, name):
    generator = torch.Generator().manual_seed(0)
    weights = {}
    for key, tensor in model.state_dict().items():
        if tensor.ndim > 1:
            scale = tensor[0].numel() ** -0.5
            weights[key] = torch.randn(tensor.shape, generator=generator) * scale
        elif key.endswith(("bias", "mean")):
            weights[key] = torch.zeros_like(tensor)
        else:
            weights[key] = torch.ones_like(tensor)
    file = Path(folder_paths.models_dir, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    save_file(weights, file)


def transformer():
    outline = {
        "double_blocks.0.img_attn.norm.key_norm.scale": torch.empty(128),
        "double_stream_modulation_img.lin.weight": torch.empty(1),
        "single_blocks.0.linear1.weight": torch.empty(1),
        "img_in.weight": torch.empty(128, 128),
        "txt_in.weight": torch.empty(128, 3 * WIDTH),
    }
    config = comfy.model_detection.detect_unet_config(outline, "")
    return Flux(**config, operations=comfy.ops.disable_weight_init)


def autoencoder():
    config = {"double_z": True, "z_channels": 32, "resolution": 256, "in_channels": 3, "out_ch": 3}
    config |= {"ch": 128, "ch_mult": [1, 2, 4, 4], "num_res_blocks": 2, "attn_resolutions": []}
    return AutoencoderKL(ddconfig=config | {"batch_norm_latent": True}, embed_dim=32)


llama.Qwen3_4BConfig = partial(
    llama.Qwen3_4BConfig,
    hidden_size=WIDTH,
    intermediate_size=WIDTH,
    num_attention_heads=1,
    num_key_value_heads=1,
)
comfy.sd.detect_te_model = lambda _: comfy.sd.TEModel.QWEN3_4B
encoder = llama.Qwen3_4B({}, torch.float32, "cpu", comfy.ops.disable_weight_init)
save_random(encoder, "text_encoders/qwen_3_4b.safetensors")
save_random(transformer(), "diffusion_models/flux-2-klein-4b-fp8.safetensors")
save_random(autoencoder(), "vae/flux2-vae.safetensors")

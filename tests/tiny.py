"""Pipelines of the real classes, small and with random weights."""

import torch
from diffusers import (
    AutoencoderKL,
    ControlNetModel,
    EulerDiscreteScheduler,
    FlowMatchEulerDiscreteScheduler,
    FluxPipeline,
    FluxTransformer2DModel,
    PNDMScheduler,
    SD3Transformer2DModel,
    StableDiffusion3Pipeline,
    StableDiffusionPipeline,
    StableDiffusionXLPipeline,
    UNet2DConditionModel,
)
from safetensors.torch import save_file
from transformers import (
    CLIPTextConfig,
    CLIPTextModel,
    CLIPTextModelWithProjection,
    CLIPTokenizer,
    CLIPVisionConfig,
    CLIPVisionModelWithProjection,
    T5Config,
    T5EncoderModel,
    T5Tokenizer,
)

from storyloom.builtin import MODEL_FOLDER
from storyloom.methods import PRESETS

UNET_METHODS = [name for name in PRESETS if name != "reference"]


def tiny_sdxl(tokenizers=MODEL_FOLDER, **unet_config):
    torch.manual_seed(0)
    first, second = _tokenizer(tokenizers / "tokenizer"), _tokenizer(tokenizers / "tokenizer_2")
    pipe = StableDiffusionXLPipeline(
        vae=_vae(),
        text_encoder=CLIPTextModel(_text_config(first, 16)).eval(),
        text_encoder_2=CLIPTextModelWithProjection(_text_config(second, 24)).eval(),
        tokenizer=first,
        tokenizer_2=second,
        unet=_unet(
            cross_attention_dim=40,
            addition_embed_type="text_time",
            addition_time_embed_dim=4,
            projection_class_embeddings_input_dim=48,
            **unet_config,
        ),
        scheduler=EulerDiscreteScheduler(steps_offset=1, timestep_spacing="leading"),
    )
    pipe.set_progress_bar_config(disable=True)
    return pipe


def tiny_sd15(tokenizers=MODEL_FOLDER):
    torch.manual_seed(0)
    tokenizer = _tokenizer(tokenizers / "tokenizer")
    pipe = StableDiffusionPipeline(
        vae=_vae(),
        text_encoder=CLIPTextModel(_text_config(tokenizer, 16)).eval(),
        tokenizer=tokenizer,
        unet=_unet(cross_attention_dim=16),
        scheduler=PNDMScheduler(skip_prk_steps=True, steps_offset=1),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    pipe.set_progress_bar_config(disable=True)
    return pipe


def _tokenizer(folder):
    return CLIPTokenizer.from_pretrained(folder, known_words=None)


def _text_config(tokenizer, width):
    return CLIPTextConfig(
        vocab_size=len(tokenizer),
        hidden_size=width,
        projection_dim=width,
        intermediate_size=width,
        num_hidden_layers=2,
        num_attention_heads=2,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )


def _unet(**more):
    levels = {
        "block_out_channels": (8, 16),
        "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D"),
        "up_block_types": ("CrossAttnUpBlock2D", "UpBlock2D"),
    }
    unet = UNet2DConditionModel(
        sample_size=8, layers_per_block=1, attention_head_dim=2, norm_num_groups=4, **levels | more
    ).eval()
    # As initialised it hardly listens to text, and a wrong edit would not show in 8-bit pixels.
    for name, weight in unet.named_parameters():
        if "attn2.to_v" in name:
            weight.data *= 30
    return unet


def _vae(**more):
    return AutoencoderKL(
        block_out_channels=(8, 8),
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
        norm_num_groups=4,
        **more,
    ).eval()


def tiny_sd3(tokenizers):
    torch.manual_seed(0)
    first, second = _tokenizer(tokenizers / "tokenizer"), _tokenizer(tokenizers / "tokenizer_2")
    sizes = {"attention_head_dim": 8, "num_attention_heads": 2, "caption_projection_dim": 16}
    transformer = SD3Transformer2DModel(
        sample_size=8,
        in_channels=4,
        out_channels=4,
        num_layers=2,
        pos_embed_max_size=32,
        joint_attention_dim=48,
        pooled_projection_dim=40,
        **sizes,
    )
    pipe = StableDiffusion3Pipeline(
        transformer=_attentive(transformer),
        scheduler=FlowMatchEulerDiscreteScheduler(shift=3),
        vae=_vae(shift_factor=0.1),
        text_encoder=CLIPTextModelWithProjection(_text_config(first, 16)).eval(),
        text_encoder_2=CLIPTextModelWithProjection(_text_config(second, 24)).eval(),
        text_encoder_3=_t5(48),
        tokenizer=first,
        tokenizer_2=second,
        tokenizer_3=T5Tokenizer.from_pretrained(tokenizers / "tokenizer_3"),
    )
    pipe.set_progress_bar_config(disable=True)
    return pipe


def tiny_flux(tokenizers):
    """Like FLUX.1 dev, whose guidance is an input."""
    torch.manual_seed(0)
    tokenizer = _tokenizer(tokenizers / "tokenizer")
    transformer = FluxTransformer2DModel(
        in_channels=16,
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=8,
        num_attention_heads=2,
        joint_attention_dim=24,
        pooled_projection_dim=16,
        axes_dims_rope=(2, 2, 4),
        guidance_embeds=True,
    )
    pipe = FluxPipeline(
        transformer=_attentive(transformer),
        scheduler=FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        vae=_vae(shift_factor=0.1),
        text_encoder=CLIPTextModel(_text_config(tokenizer, 16)).eval(),
        text_encoder_2=_t5(24),
        tokenizer=tokenizer,
        tokenizer_2=T5Tokenizer.from_pretrained(tokenizers / "tokenizer_2"),
    )
    pipe.set_progress_bar_config(disable=True)
    return pipe


def unet_of(layer):
    """One attention layer, where a UNet would have it."""
    return torch.nn.ModuleDict({"down_blocks": torch.nn.ModuleList([layer])})


def tiny_controlnet(pipe, widths=(4, 8)):
    torch.manual_seed(1)
    model = ControlNetModel.from_unet(pipe.unet, conditioning_embedding_out_channels=widths).eval()
    for weight in model.parameters():
        if not weight.any():  # as initialised, it adds nothing
            weight.data.normal_(std=0.3)
    return model


def save_ip_adapter(pipe, folder):
    """In the layout of the published ones."""
    torch.manual_seed(2)
    small = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = CLIPVisionConfig(image_size=8, patch_size=4, projection_dim=8, **small)
    CLIPVisionModelWithProjection(config).save_pretrained(folder / "image_encoder")
    width = pipe.unet.config.cross_attention_dim
    weights = {
        f"image_proj.{k}": torch.randn(shape)
        for k, shape in {
            "proj.weight": (4 * width, 8),
            "proj.bias": (4 * width,),
            "norm.weight": (width,),
            "norm.bias": (width,),
        }.items()
    }
    for number, name in enumerate(pipe.unet.attn_processors):
        layer = pipe.unet.get_submodule(name.removesuffix(".processor"))
        for part in "kv" * layer.is_cross_attention:
            weights[f"ip_adapter.{number}.to_{part}_ip.weight"] = torch.randn(
                layer.query_dim, width
            )
    save_file(weights, folder / "ip.safetensors")


def _t5(width):
    config = T5Config(vocab_size=32128, d_model=width, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    return T5EncoderModel(config).eval()


def _attentive(transformer):
    for name, weight in transformer.named_parameters():
        if "add_v_proj" in name:
            weight.data *= 100
    return transformer.eval()

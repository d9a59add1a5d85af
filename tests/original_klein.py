"""Write klein's weights and LoRAs as its makers and the trainers name them."""

import re

import torch
from safetensors.torch import save_file

_NAMES = {
    "x_embedder": "img_in",
    "context_embedder": "txt_in",
    r"time_guidance_embed\.timestep_embedder\.linear_1": "time_in.in_layer",
    r"time_guidance_embed\.timestep_embedder\.linear_2": "time_in.out_layer",
    r"(modulation\w*)\.linear": r"\1.lin",
    r"norm_out\.linear": "final_layer.adaLN_modulation.1",
    "proj_out": "final_layer.linear",
    "single_transformer_blocks": "single_blocks",
    "transformer_blocks": "double_blocks",
    r"attn\.to_qkv_mlp_proj": "linear1",
    r"attn\.to_out\.0": "img_attn.proj",
    r"attn\.to_out": "linear2",
    r"attn\.to_add_out": "txt_attn.proj",
    r"attn\.to_[qkv]$": "img_attn.qkv",
    r"attn\.add_[qkv]_proj": "txt_attn.qkv",
    r"(single_blocks\.\d+)\.attn\.norm_": r"\1.norm.",
    r"attn\.norm_added_": "txt_attn.norm.",
    r"\.attn\.norm_": ".img_attn.norm.",
    r"norm\.q$": "norm.query_norm",
    r"norm\.k$": "norm.key_norm",
    r"ff\.linear": "img_mlp.linear",
    r"ff_context\.linear": "txt_mlp.linear",
    "linear_in": "0",
    "linear_out": "2",
}


def original_weights(transformer):
    """Queries, keys and values are one matrix, and the last layer's shift precedes its scale."""
    weights = {}
    for key, value in transformer.state_dict().items():
        name = key.removesuffix(".weight")
        for pattern, replacement in _NAMES.items():
            name = re.sub(pattern, replacement, name)
        name += ".scale" if name.endswith("_norm") else ".weight"
        parts = value.chunk(2)[::-1] if "adaLN" in name else [value]
        weights[name] = torch.cat([*([weights[name]] if name in weights else []), *parts])
    return weights


def save_klein_file(transformer, file, prefix=""):
    save_file({prefix + name: w for name, w in original_weights(transformer).items()}, file)


def save_klein_lora(weights, file, form):
    """Adapts each matrix of `weights`, and returns its change at weight 1."""
    generator, lora, changes = torch.Generator().manual_seed(0), {}, {}
    for number, (name, weight) in enumerate(weights.items()):
        # kohya's trainer adapts only the blocks.
        if weight.ndim != 2 or (form == "kohya" and "_blocks." not in name):
            continue
        down = torch.randn(2, weight.shape[1], generator=generator) * 0.3
        up = torch.randn(weight.shape[0], 2, generator=generator) * 0.3
        layer, alpha = name.removesuffix(".weight"), 2.0
        key = {
            "diffusers": f"transformer.{layer}",
            "kohya": f"lora_unet_{layer.replace('.', '_')}",
        }.get(form, f"diffusion_model.{layer}")
        if form in ("diffusers", "ai-toolkit"):
            lora |= {f"{key}.lora_A.weight": down, f"{key}.lora_B.weight": up}
        else:
            lora |= {f"{key}.lora_down.weight": down, f"{key}.lora_up.weight": up}
            lora[f"{key}.alpha"] = torch.tensor(alpha := 1.0 + number % 3)
        changes[name] = alpha / 2 * up @ down
    save_file(lora, file)
    return changes

"""Write a pipeline's weights as the original checkpoints and kohya's trainer name them."""

import re

import torch
from safetensors.torch import save_file

_RESNET = {
    "norm1": "in_layers.0",
    "conv1": "in_layers.2",
    "norm2": "out_layers.0",
    "conv2": "out_layers.3",
    "time_emb_proj": "emb_layers.1",
    "conv_shortcut": "skip_connection",
}
_ENDS = {
    "time_embedding.linear_1": "time_embed.0",
    "time_embedding.linear_2": "time_embed.2",
    "add_embedding.linear_1": "label_emb.0.0",
    "add_embedding.linear_2": "label_emb.0.2",
    "conv_in": "input_blocks.0.0",
    "conv_norm_out": "out.0",
    "conv_out": "out.2",
}
_VAE = {
    r"mid_block\.resnets\.(\d)": lambda m: f"mid.block_{int(m[1]) + 1}",
    r"mid_block\.attentions\.0": "mid.attn_1",
    r"down_blocks\.(\d)\.resnets": r"down.\1.block",
    r"down_blocks\.(\d)\.downsamplers\.0": r"down.\1.downsample",
    r"to_([qkv])": r"\1",
    r"to_out\.0": "proj_out",
    "group_norm": "norm",
    "conv_shortcut": "nin_shortcut",
    "conv_norm_out": "norm_out",
}
_OPEN_CLIP = {
    r"embeddings\.position_embedding\.weight": "positional_embedding",
    r"embeddings\.": "",
    r"encoder\.layers": "transformer.resblocks",
    "final_layer_norm": "ln_final",
    "layer_norm": "ln_",
    "fc1": "c_fc",
    "fc2": "c_proj",
    "self_attn": "attn",
}


def unet_name(name, unet):
    for ours, theirs in _ENDS.items():
        if name.startswith(f"{ours}."):
            return theirs + name.removeprefix(ours)
    side, block, kind, number, rest = re.match(
        r"(\w+?)_blocks?\.(\d*)\.?(\w+)\.(\d+)\.(.*)", name
    ).groups()
    count, number = unet.config.layers_per_block, int(number)
    if kind == "resnets":
        rest = _renamed(rest, _RESNET)
    if side == "mid":
        return f"middle_block.{2 * number if kind == 'resnets' else 1}.{rest}"
    first = int(block) * (count + 1) + (side == "down")
    blocks = "input_blocks" if side == "down" else "output_blocks"
    if kind == "downsamplers":
        return f"{blocks}.{first + count}.0.{rest.replace('conv', 'op')}"
    if kind == "upsamplers":
        place = 1 + hasattr(unet.up_blocks[int(block)], "attentions")
        return f"{blocks}.{first + count}.{place}.{rest}"
    return f"{blocks}.{first + number}.{int(kind == 'attentions')}.{rest}"


def vae_weights(vae):
    last = len(vae.decoder.up_blocks) - 1
    names = _VAE | {
        r"up_blocks\.(\d)\.resnets": lambda m: f"up.{last - int(m[1])}.block",
        r"up_blocks\.(\d)\.upsamplers\.0": lambda m: f"up.{last - int(m[1])}.upsample",
    }
    return {
        _renamed(name, names): value[..., None, None]
        if ".to_" in name and value.ndim == 2
        else value
        for name, value in vae.state_dict().items()
    }


def save_checkpoint(pipe, file, **marks):
    """Of a small SDXL or SD 1.5."""
    xl = hasattr(pipe, "text_encoder_2")
    clip = "conditioner.embedders.0" if xl else "cond_stage_model"
    weights = {
        **{
            f"model.diffusion_model.{unet_name(k, pipe.unet)}": v
            for k, v in pipe.unet.state_dict().items()
        },
        **{f"first_stage_model.{k}": v for k, v in vae_weights(pipe.vae).items()},
        **{f"{clip}.transformer.text_model.{k}": v for k, v in _clip(pipe.text_encoder).items()},
    }
    for name, value in (own := _clip(pipe.text_encoder_2) if xl else {}).items():
        if name == "text_projection.weight":
            name, value = "text_projection", value.T
        elif ".q_proj." in name:
            value = torch.cat([own[name.replace("q_proj", f"{part}_proj")] for part in "qkv"])
            name = name.replace("q_proj.", "in_proj_")
        if not re.search("[kv]_proj", name):
            weights[f"conditioner.embedders.1.model.{_renamed(name, _OPEN_CLIP)}"] = value
    save_file({name: value.contiguous().clone() for name, value in (weights | marks).items()}, file)


def save_lora(pipe, file, parts, *, kohya, seed=0):
    """Returns each adapted layer with its change at weight 1."""
    generator, weights, changes = torch.Generator().manual_seed(seed), {}, {}
    xl = hasattr(pipe, "text_encoder_2")
    for part in parts:
        for name, layer in getattr(pipe, part).named_modules():
            if not name.endswith(("to_v", "to_q", "v_proj", "out_proj", "fc1")):
                continue
            rank = 3 if "attn2" in name or name.endswith("fc1") else 2
            down = torch.randn(rank, layer.in_features, generator=generator) * 0.3
            up = torch.randn(layer.out_features, rank, generator=generator) * 0.3
            alpha = (1.0 if name.endswith(("to_v", "v_proj")) else 4.0) if kohya else rank
            changes[layer] = alpha / rank * up @ down
            if part.startswith("text"):
                name = f"text_model.{name.removeprefix('text_model.')}"
            if kohya:
                prefix = {
                    "unet": "unet",
                    "text_encoder": "te1" if xl else "te",
                    "text_encoder_2": "te2",
                }[part]
                name = unet_name(name, pipe.unet) if part == "unet" and xl else name
                key = f"lora_{prefix}_{name.replace('.', '_')}"
                weights |= {f"{key}.lora_down.weight": down, f"{key}.lora_up.weight": up}
                weights[f"{key}.alpha"] = torch.tensor(alpha)
            else:
                weights |= {
                    f"{part}.{name}.lora_A.weight": down,
                    f"{part}.{name}.lora_B.weight": up,
                }
    save_file(weights, file)
    return changes


def _clip(encoder):
    return {name.removeprefix("text_model."): value for name, value in encoder.state_dict().items()}


def _renamed(name, table):
    for pattern, replacement in table.items():
        name = re.sub(pattern, replacement, name)
    return name

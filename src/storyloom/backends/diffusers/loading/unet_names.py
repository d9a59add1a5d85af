"""Gives a UNet's layers the names that they have in the original checkpoints."""

import re
from typing import Any

_IN_BLOCK = re.compile(
    r"(?P<side>down|mid|up)_blocks?\.(?:(?P<level>\d+)\.)?"
    r"(?P<kind>\w+)\.(?P<index>\d+)\.(?P<rest>.+)"
)
_OUTER = {
    "conv_in": "input_blocks.0.0",
    "conv_norm_out": "out.0",
    "conv_out": "out.2",
    "time_embedding.linear_1": "time_embed.0",
    "time_embedding.linear_2": "time_embed.2",
    "add_embedding.linear_1": "label_emb.0.0",
    "add_embedding.linear_2": "label_emb.0.2",
}
_IN_RESNET = {
    "norm1": "in_layers.0",
    "conv1": "in_layers.2",
    "time_emb_proj": "emb_layers.1",
    "norm2": "out_layers.0",
    "conv2": "out_layers.3",
    "conv_shortcut": "skip_connection",
}


def original_name(name: str, unet: Any) -> str:
    match = _IN_BLOCK.fullmatch(name)
    if not match:
        return _OUTER.get(name, name)
    side = match["side"]
    level = int(match["level"] or 0)
    kind = match["kind"]
    index = int(match["index"])
    rest = _IN_RESNET.get(match["rest"], match["rest"])
    place_in_block = 1 if kind == "attentions" else 0
    if side == "mid":
        return f"middle_block.{2 * index + place_in_block}.{rest}"
    per_level = len(unet.up_blocks[0].resnets)
    if kind == "downsamplers":
        return f"input_blocks.{(level + 1) * per_level}.0.op"
    if kind == "upsamplers":
        place = 2 if hasattr(unet.up_blocks[level], "attentions") else 1
        return f"output_blocks.{(level + 1) * per_level - 1}.{place}.conv"
    if side == "down":
        return f"input_blocks.{level * per_level + index + 1}.{place_in_block}.{rest}"
    return f"output_blocks.{level * per_level + index}.{place_in_block}.{rest}"

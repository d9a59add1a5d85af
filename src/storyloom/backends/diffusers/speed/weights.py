"""Changes the dtype and memory layout of a loaded pipeline's weights before compiling."""

from typing import Any

import torch
from torch import Tensor

from storyloom.backends.diffusers.hardware import lacks_bfloat16


def optimise_weights(pipe: Any, device: torch.device) -> None:
    from diffusers import StableDiffusionXLPipeline

    if device.type != "cuda":
        return
    vae = pipe.vae
    upcast = vae.config.force_upcast and isinstance(pipe, StableDiffusionXLPipeline)
    if vae.dtype == torch.float16 and upcast and not lacks_bfloat16(device):
        # The VAE overflows in float16, so diffusers uses float32. bfloat16 has the same range.
        vae.to(dtype=torch.bfloat16)
        first_layer = getattr(vae, "post_quant_conv", None) or vae.decoder
        first_layer.register_forward_pre_hook(_cast_input)
    # Only compiled code gains: eager group normalisation would undo this layout at every layer.
    for part in (getattr(pipe, "unet", None), vae):
        if part is not None:
            part.to(memory_format=torch.channels_last)


def _cast_input(module: Any, args: tuple[Tensor]) -> Tensor:
    return args[0].to(next(module.parameters()).dtype)

"""`--compile`: lasting changes to the weights of a pipeline that storyloom has loaded."""

from typing import Any

import torch
from torch import Tensor


def optimise_weights(pipe: Any, device: torch.device) -> None:
    from diffusers import StableDiffusionXLPipeline

    if device.type != "cuda":
        return
    vae = pipe.vae
    has_bfloat16 = torch.cuda.get_device_capability(device) >= (8, 0)
    upcast = vae.config.force_upcast and isinstance(pipe, StableDiffusionXLPipeline)
    if vae.dtype == torch.float16 and upcast and has_bfloat16:
        # It overflows in float16, so stock runs it in float32. bfloat16 has the same range.
        vae.to(dtype=torch.bfloat16)
        (getattr(vae, "post_quant_conv", None) or vae.decoder).register_forward_pre_hook(_cast)
    # Only compiled code gains: eager group normalisation would undo this layout at every layer.
    for part in (getattr(pipe, "unet", None), vae):
        if part is not None:
            part.to(memory_format=torch.channels_last)


def _cast(module: Any, given: tuple[Tensor]) -> Tensor:
    return given[0].to(next(module.parameters()).dtype)

"""Makes a pipeline that takes reference pictures encode each of them only once."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor

_MOST_KEPT = 256  # a latent of one megapixel is 1 MB


@contextmanager
def reusing_latents(pipe: Any, latents: dict[object, Tensor]) -> Iterator[None]:
    """The pipeline takes the mode of the VAE's distribution, so a kept latent is the same one."""
    encode = pipe._encode_vae_image

    def encode_once(image: Tensor, generator: object) -> Tensor:
        key = image.shape, hashlib.sha256(image.float().cpu().numpy().tobytes()).digest()
        if key not in latents:
            if len(latents) == _MOST_KEPT:
                del latents[next(iter(latents))]
            latents[key] = encode(image=image, generator=generator).cpu()
        return latents[key].to(image.device)

    pipe._encode_vae_image = encode_once
    try:
        yield
    finally:
        del pipe._encode_vae_image

"""All that differs between one family of models and the next."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar

import torch
from torch import Tensor

from storyloom.backbones.presets import Preset
from storyloom.conditioning.edit import Conditioning
from storyloom.conditioning.shot import Sampling

Config = Mapping[str, Any]


class Family(ABC):
    name: str
    pipeline: str
    """The stock diffusers class."""
    denoiser = "transformer"
    clips: tuple[str, ...]
    """What follows `tokenizer` and `text_encoder` in the name of each CLIP."""
    t5: str | None = None
    t5_is_optional = False
    reads_clip_rows = True
    has_pooled = True
    half = torch.bfloat16
    """T5 and the large transformers overflow in float16."""
    patch = 2
    """The latent's sides are multiples of this."""
    presets: ClassVar[Mapping[str, Preset]] = {}
    guides: ClassVar[Mapping[str, str]] = {}
    """The usual IP-Adapter and ControlNets."""
    freeu: ClassVar[Mapping[str, float]] = {}
    prefixes: ClassVar[Mapping[str, str]] = {}
    """How a single file's keys begin, for each part that it may lack."""

    @abstractmethod
    def defaults(self, denoiser: Config) -> Preset:
        """Steps and guidance, from the denoiser's config."""

    @abstractmethod
    def guidance_kind(self, denoiser: Config) -> str:
        """`negative` for classifier-free guidance, `embedded` if it is an input, else `none`."""

    def t5_rows(self, denoiser: Config) -> int:
        return 256

    @abstractmethod
    def encode(self, pipe: Any, short: str, long: str) -> tuple[Sequence[Tensor], Tensor | None]:
        """The rows of each encoder, and the pooled vector. CLIP gets `short`, and T5 `long`."""

    @abstractmethod
    def inputs(
        self, pipe: Any, text: Conditioning, sampling: Sampling
    ) -> AbstractContextManager[dict[str, Any]]:
        """The pipeline's arguments for this text, which hold while the context is open."""

    def packed(self, pipe: Any, noise: Tensor) -> Tensor:
        """Noise as the pipeline takes its `latents`."""
        return noise

"""The base class for all that differs between one family of models and the next.

A story is checked against a family without torch, so only the methods that draw import it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from PIL.Image import Image

from storyloom.backends.diffusers.families.encoders import Config, TextEncoder
from storyloom.backends.diffusers.presets import Preset
from storyloom.backends.diffusers.schedulers import SchedulerConfig
from storyloom.backends.diffusers.spec import Feature, GuidanceKind
from storyloom.backends.diffusers.text.vocabulary import Vocabulary
from storyloom.planning.shot import Sampling

if TYPE_CHECKING:
    import torch
    from torch import Tensor

    from storyloom.backends.diffusers.conditioning import Conditioning

Encoded: TypeAlias = "tuple[Sequence[Tensor | None], Tensor | None]"
"""Each encoder's rows, or None where the denoiser does not read them, and the pooled vector."""


@dataclass(frozen=True)
class Parts:
    """All of a pipeline except its weights."""

    vocabularies: Mapping[TextEncoder, Vocabulary]
    """One for each encoder that the pipeline has."""
    pipeline: Config
    denoiser: Config
    vae: Config
    scheduler: SchedulerConfig

    @property
    def vae_scale_factor(self) -> int:
        return int(2 ** (len(self.vae["block_out_channels"]) - 1))


class Family(ABC):
    """Describes one kind of stock pipeline. Its defaults suit a diffusion transformer."""

    name: str
    licence: str
    """The makers' terms for their own weights, in a few words."""
    pipeline: str
    """The name of the stock diffusers class."""
    img2img: str
    """The name of the stock class that redraws a picture with the same components."""
    denoiser = "transformer"
    encoders: tuple[TextEncoder, ...]
    features: frozenset[Feature] = frozenset()
    max_references = 0
    """How many reference pictures the model itself takes."""
    clip_skip = 0
    """Which of CLIP's layers the denoiser reads, where 1 is the last. It is 0 for none."""
    encodes_first = False
    """Whether to encode all prompts before drawing, so that a large encoder is needed once."""
    patch_size = 2
    """The latent's sides are multiples of this."""
    vae_prefix: str
    """How the VAE's keys begin in a single file."""
    vae_class = "AutoencoderKL"
    presets: ClassVar[Mapping[str, Preset]] = {}
    default_adapters: ClassVar[Mapping[str, str]] = {}
    """The usual IP-Adapter, under `reference`, and the usual ControlNet for each kind."""
    freeu: ClassVar[Mapping[str, float]] = {}

    @property
    def half_precision(self) -> torch.dtype:
        """Large encoders and transformers overflow in float16."""
        import torch

        return torch.bfloat16

    @abstractmethod
    def defaults(self, parts: Parts, preset: Preset | None) -> Preset:
        """The steps and guidance to use, given the preset that the model was found to need."""

    @abstractmethod
    def guidance_kind(self, parts: Parts) -> GuidanceKind: ...

    @abstractmethod
    def encode(self, pipe: Any, texts: Sequence[str], skip: int) -> Encoded:
        """Encodes one text with each of the pipeline's encoders.

        CLIP's rows come from `skip` layers before the usual one.
        """

    @abstractmethod
    def inputs(
        self, pipe: Any, text: Conditioning, sampling: Sampling
    ) -> AbstractContextManager[dict[str, Any]]:
        """The pipeline's arguments for this text, which are valid while the context is open."""

    def noise_shape(self, pipe: Any, grid: tuple[int, int]) -> tuple[int, ...]:
        """The shape in which the pipeline draws its starting noise."""
        return (1, pipe.vae.config.latent_channels, *grid)

    def as_latents(self, pipe: Any, noise: Tensor) -> Tensor:
        """Puts the starting noise in the form of the pipeline's `latents` argument."""
        return noise

    def in_denoising_loop(self, pipe: Any, latent: Tensor) -> Tensor:
        """A tensor shaped like that noise, in the form that the denoising loop holds it."""
        return self.as_latents(pipe, latent)

    def encode_image(self, pipe: Any, image: Image) -> Tensor:
        """A picture's latent, shaped like that noise. Only inpainting needs it."""
        from storyloom.backends.diffusers.vae import latent_of

        return latent_of(pipe, image)[None]

    def reference_inputs(self, pictures: Sequence[Image]) -> dict[str, Any]:
        """The pipeline's arguments for from one to `max_references` pictures."""
        return {"image": list(pictures)}

    def fewer_tokens(self, references: list[Image], sampling: Sampling) -> list[Image]:
        """The reference pictures as the `fast` setting gives them."""
        return references

    def img2img_inputs(self, picture: Image) -> dict[str, Any]:
        return {"image": picture, "width": picture.width, "height": picture.height}

    def readable_lora(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Puts a LoRA, whose alphas are already applied, in a form that diffusers reads rightly."""
        return weights

    def flops_per_pixel(self, parts: Parts) -> float:
        """A rough cost of one pass of the denoiser."""
        config = parts.denoiser
        layers = config["num_layers"] + config.get("num_single_layers", 0)
        width = config["num_attention_heads"] * config["attention_head_dim"]
        return float(30 * layers * (width / (2 * parts.vae_scale_factor)) ** 2)

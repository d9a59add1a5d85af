"""FLUX.2 klein reads a chat model's rows, and up to four reference pictures, in joint attention."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from jinja2.sandbox import ImmutableSandboxedEnvironment
from PIL import ImageOps
from PIL.Image import Image, Resampling, new

from storyloom.backends.diffusers.families.encoders import Config, TextEncoder
from storyloom.backends.diffusers.families.family import Encoded, Family, Parts
from storyloom.backends.diffusers.presets import Preset
from storyloom.backends.diffusers.spec import Feature, GuidanceKind
from storyloom.backends.diffusers.text.tokens import Tokenizer
from storyloom.backends.diffusers.text.vocabulary import Vocabulary, read_qwen
from storyloom.errors import StoryloomError
from storyloom.files.pictures import padded
from storyloom.planning.shot import Sampling

if TYPE_CHECKING:
    from torch import Tensor

    from storyloom.backends.diffusers.conditioning import Conditioning

_DISTILLED = Preset(steps=4, guidance=1, pipeline={"is_distilled": True})
_BASE = Preset(steps=50, guidance=4, pipeline={"is_distilled": False})
_ROWS = 512
# The pipeline refuses a reference that is smaller or narrower than this.
_LEAST_SIDE = 64
_MOST_ASPECT = 8


class Qwen3(TextEncoder):
    def read_vocabulary(self, folder: Path) -> Vocabulary:
        return read_qwen(folder)

    def tokenizer(self, vocabulary: Vocabulary, denoiser: Config) -> Tokenizer:
        template = vocabulary.config.get("chat_template")
        if not template:
            raise StoryloomError("its tokenizer lacks a chat template")
        # The template comes with the model, so it runs in a sandbox, as it does in transformers.
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        chat = jinja.from_string(template).render(
            messages=[{"role": "user", "content": "PROMPT"}],
            add_generation_prompt=True,
            enable_thinking=False,
        )
        bare = Tokenizer("Qwen3", vocabulary, _ROWS, 0, 0, is_chat_model=True)
        before, after = chat.split("PROMPT")
        return replace(bare, tokens_before=bare.count(before), tokens_after=bare.count(after))


class Klein(Family):
    name = "FLUX.2 klein"
    pipeline = "Flux2KleinPipeline"
    vae_prefix = "vae."
    licence = "4B is Apache-2.0, and 9B is non-commercial"
    encoders = (Qwen3("", "text_encoders."),)
    img2img = "Flux2KleinInpaintPipeline"
    features = frozenset({Feature.KEY_BIAS, Feature.INPAINTING})
    max_references = 4
    encodes_first = True
    vae_class = "AutoencoderKLFlux2"
    presets: ClassVar[Mapping[str, Preset]] = {"distilled": _DISTILLED, "base": _BASE}

    def defaults(self, parts: Parts, preset: Preset | None) -> Preset:
        return _DISTILLED if parts.pipeline.get("is_distilled") else _BASE

    def guidance_kind(self, parts: Parts) -> GuidanceKind:
        return "none" if parts.pipeline.get("is_distilled") else "negative"

    def encode(self, pipe: Any, texts: Sequence[str], skip: int) -> Encoded:
        rows, _ = pipe.encode_prompt(texts[0], pipe._execution_device, max_sequence_length=_ROWS)
        return [rows[0]], None

    @contextmanager
    def inputs(self, pipe: Any, text: Conditioning, sampling: Sampling) -> Iterator[dict[str, Any]]:
        import torch

        from storyloom.methods.ipca import identity_bias
        from storyloom.methods.precision import cast_like

        [qwen] = text.encoders
        negative = None if text.negative is None else text.negative.encoders[0].rows[None]

        def bias_identity(_: object, args: Any, kwargs: dict[str, Any]) -> Any:
            """Applies IPCA. Rows have positions here, so repeating them would not be exact."""
            if not torch.equal(kwargs["encoder_hidden_states"][0], qwen.rows):
                return None  # the negative branch is a call of its own
            keys = len(qwen.rows) + kwargs["hidden_states"].shape[1]  # the text comes first
            bias = identity_bias(keys, qwen.spans.identity, text.identity_weight)
            mask = cast_like(bias, qwen.rows).view(1, 1, 1, keys)
            return args, kwargs | {"joint_attention_kwargs": {"attention_mask": mask}}

        arguments = {"prompt_embeds": qwen.rows[None], "negative_prompt_embeds": negative}
        if text.identity_weight == 1:
            yield arguments
            return
        with pipe.transformer.register_forward_pre_hook(bias_identity, with_kwargs=True):
            yield arguments

    def noise_shape(self, pipe: Any, grid: tuple[int, int]) -> tuple[int, ...]:
        return (1, pipe.transformer.config.in_channels, grid[0] // 2, grid[1] // 2)

    def in_denoising_loop(self, pipe: Any, latent: Tensor) -> Tensor:
        packed: Tensor = pipe._pack_latents(latent)
        return packed

    def encode_image(self, pipe: Any, image: Image) -> Tensor:
        pixels = pipe.image_processor.preprocess(image).to(pipe._execution_device, pipe.vae.dtype)
        latent: Tensor = pipe._encode_vae_image(image=pixels, generator=None)
        return latent

    def reference_inputs(self, pictures: Sequence[Image]) -> dict[str, Any]:
        return {"image": list(map(_within_limits, pictures))}

    def fewer_tokens(self, references: list[Image], sampling: Sampling) -> list[Image]:
        """Each gets at most a quarter of the picture's pixels, and so of its tokens."""
        most_pixels = sampling.width * sampling.height / 4
        smaller = []
        for reference in references:
            scale = min(1, math.sqrt(most_pixels / math.prod(reference.size)))
            smaller.append(ImageOps.scale(reference, scale, Resampling.LANCZOS))
        return smaller

    def img2img_inputs(self, picture: Image) -> dict[str, Any]:
        return super().img2img_inputs(picture) | {"mask_image": new("L", picture.size, 255)}

    def readable_lora(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        readable = {}
        for key, value in weights.items():
            if not key.startswith("lora_unet_"):  # diffusers takes these names for kohya's form
                key = key.replace(".lora_down.", ".lora_A.").replace(".lora_up.", ".lora_B.")
            if key.endswith("final_layer.adaLN_modulation.1.lora_B.weight"):
                # diffusers swaps this layer's shift and scale in a checkpoint, but not in a LoRA.
                value = value.roll(len(value) // 2, 0)
            if not key.endswith(".alpha"):
                readable[key] = value
        return readable


def _within_limits(picture: Image) -> Image:
    """Pads a very narrow picture and enlarges a very small one."""
    least = math.ceil(max(picture.size) / _MOST_ASPECT)
    sides = [max(side, least) for side in picture.size]
    factor = math.ceil(_LEAST_SIDE / min(sides))
    size = (sides[0] * factor, sides[1] * factor)
    return picture if size == picture.size else padded(picture, size)

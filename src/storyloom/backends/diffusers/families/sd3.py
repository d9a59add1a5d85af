"""SD3 and 3.5 read two CLIPs' rows side by side, then T5's rows, in joint attention."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar

from storyloom.backends.diffusers.families.encoders import T5, Clip
from storyloom.backends.diffusers.families.family import Encoded, Family, Parts
from storyloom.backends.diffusers.presets import HYPER_SD3, Preset
from storyloom.backends.diffusers.spec import Feature, GuidanceKind
from storyloom.planning.shot import Sampling

if TYPE_CHECKING:
    from storyloom.backends.diffusers.conditioning import Conditioning

_T5_ROWS = 256


class Sd3(Family):
    name = "SD3"
    pipeline = "StableDiffusion3Pipeline"
    vae_prefix = "first_stage_model."
    img2img = "StableDiffusion3Img2ImgPipeline"
    licence = "Stability AI Community License"
    encoders = (
        Clip("", "text_encoders.clip_l."),
        Clip("_2", "text_encoders.clip_g."),
        T5("_3", "text_encoders.t5xxl.", optional=True, rows=lambda _: _T5_ROWS),
    )
    features = frozenset({Feature.POOLED_VECTOR, Feature.REPEATED_ROWS})
    clip_skip = 2
    presets: ClassVar[Mapping[str, Preset]] = {
        "turbo": Preset(named="turbo", steps=4, guidance=0),
        "hyper": HYPER_SD3,
    }

    def defaults(self, parts: Parts, preset: Preset | None) -> Preset:
        if preset:
            return preset
        # Only 3.5 normalises its queries and keys.
        return Preset(steps=28, guidance=4.5 if parts.denoiser.get("qk_norm") else 7.0)

    def guidance_kind(self, parts: Parts) -> GuidanceKind:
        return "negative"

    def encode(self, pipe: Any, texts: Sequence[str], skip: int) -> Encoded:
        options = {"device": pipe._execution_device, "do_classifier_free_guidance": False}
        rows, _, pooled, _ = pipe.encode_prompt(
            texts[0], texts[0], texts[-1], clip_skip=skip or None, **options
        )
        length = pipe.tokenizer_max_length
        widths = [clip.config.hidden_size for clip in (pipe.text_encoder, pipe.text_encoder_2)]
        clips = rows[0, :length, : sum(widths)].split_with_sizes(widths, dim=1)
        if pipe.text_encoder_3:
            return (*clips, rows[0, length:]), pooled
        return clips, pooled

    def inputs(
        self, pipe: Any, text: Conditioning, sampling: Sampling
    ) -> AbstractContextManager[dict[str, Any]]:
        from storyloom.backends.diffusers.families.sd3_inputs import text_inputs

        return text_inputs(pipe, text, _T5_ROWS)

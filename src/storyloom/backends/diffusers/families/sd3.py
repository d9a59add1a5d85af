"""SD3 and 3.5 read two CLIPs' rows side by side, then T5's rows, in joint attention."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import pad

from storyloom.backends.diffusers.conditioning import Conditioning
from storyloom.backends.diffusers.families.encoders import T5, Clip
from storyloom.backends.diffusers.families.family import Encoded, Family, Parts
from storyloom.backends.diffusers.presets import HYPER_SD3, Preset
from storyloom.backends.diffusers.spec import Feature, GuidanceKind
from storyloom.planning.shot import Sampling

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

    @contextmanager
    def inputs(self, pipe: Any, text: Conditioning, sampling: Sampling) -> Iterator[dict[str, Any]]:
        rows = _joined(pipe, text)
        given = {"prompt_embeds": rows[None], "pooled_prompt_embeds": text.pooled}
        if text.negative:
            given["negative_prompt_embeds"] = _joined(pipe, text.negative)[None]
            given["negative_pooled_prompt_embeds"] = text.negative.pooled
        copies = round(text.identity_weight) - 1
        if copies < 1:
            yield given
            return
        identity = [rows[: text.shared_identity(2).stop]]
        identity += [t5.rows[t5.spans.identity] for t5 in text.encoders[2:]]
        with _with_extra_rows(pipe.transformer, torch.cat(identity * copies)):
            yield given


def _joined(pipe: Any, text: Conditioning) -> Tensor:
    first, second, *t5 = text.encoders
    clip = torch.cat([first.rows, second.rows], 1)
    width = pipe.transformer.config.joint_attention_dim
    clip = pad(clip, (0, width - clip.shape[1]))
    return torch.cat([clip, t5[0].rows if t5 else clip.new_zeros(_T5_ROWS, width)])


@contextmanager
def _with_extra_rows(transformer: Any, rows: Tensor) -> Iterator[None]:
    """Gives the positive branch more rows of text.

    A batch has one length and SD3 ignores attention masks, so the negative is run on its own.
    """
    negative: dict[str, Any] = {}

    def before(_: object, given: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        batched = {name: value for name, value in options.items() if isinstance(value, Tensor)}
        negative.update(options | {name: value[:-1] for name, value in batched.items()})
        positive = options | {name: value[-1:] for name, value in batched.items()}
        text = positive["encoder_hidden_states"]
        positive["encoder_hidden_states"] = torch.cat([text, rows[None].to(text)], 1)
        return given, positive

    def after(_: object, __: object, output: tuple[Tensor]) -> tuple[Tensor]:
        if not len(negative["hidden_states"]):
            return output
        return (torch.cat([transformer.forward(**negative)[0], output[0]]),)

    with (
        transformer.register_forward_pre_hook(before, with_kwargs=True),
        transformer.register_forward_hook(after),
    ):
        yield

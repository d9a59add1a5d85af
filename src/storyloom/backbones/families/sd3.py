"""SD3 and 3.5: two CLIPs side by side, then T5's rows, in joint attention."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import pad

from storyloom.backbones.families.family import Config, Family
from storyloom.backbones.presets import Preset
from storyloom.conditioning.edit import Conditioning
from storyloom.conditioning.shot import Sampling


class Sd3(Family):
    name, pipeline = "SD3", "StableDiffusion3Pipeline"
    clips, t5, t5_is_optional = ("", "_2"), "_3", True
    presets: ClassVar[Mapping[str, Preset]] = {"turbo": Preset(named="turbo", steps=4, guidance=0)}
    prefixes: ClassVar[Mapping[str, str]] = {
        "text_encoder": "text_encoders.clip_l.",
        "text_encoder_2": "text_encoders.clip_g.",
        "text_encoder_3": "text_encoders.t5xxl.",
        "vae": "first_stage_model.",
    }

    def defaults(self, denoiser: Config) -> Preset:
        # Only 3.5 normalises its queries and keys.
        return Preset(steps=28, guidance=4.5 if denoiser.get("qk_norm") else 7.0)

    def guidance_kind(self, denoiser: Config) -> str:
        return "negative"

    def encode(self, pipe: Any, short: str, long: str) -> tuple[Sequence[Tensor], Tensor | None]:
        rows, pooled = _encoded(pipe, short, long)
        length = pipe.tokenizer_max_length
        widths = [getattr(pipe, f"text_encoder{s}").config.hidden_size for s in self.clips]
        clips = rows[0, :length, : sum(widths)].split_with_sizes(widths, dim=1)
        return (*clips, rows[0, length:]) if pipe.text_encoder_3 else clips, pooled

    @contextmanager
    def inputs(self, pipe: Any, text: Conditioning, sampling: Sampling) -> Iterator[dict[str, Any]]:
        first, second, *t5 = text.streams
        clip, width = (
            torch.cat([first.rows, second.rows], 1),
            pipe.transformer.config.joint_attention_dim,
        )
        clip = pad(clip, (0, width - clip.shape[1]))
        rows = torch.cat([clip, t5[0].rows if t5 else clip.new_zeros(self.t5_rows({}), width)])
        given = {"prompt_embeds": rows[None], "pooled_prompt_embeds": text.pooled}
        if sampling.guidance > 1:
            negative = _encoded(pipe, sampling.negative or "", sampling.negative or "")
            given["negative_prompt_embeds"], given["negative_pooled_prompt_embeds"] = negative
        identity = [clip[: text.shared_identity(2).stop], *(s.rows[s.spans.identity] for s in t5)]
        with ExitStack() as patches:
            if repeats := round(text.identity_weight) - 1:
                patches.enter_context(_appending(pipe.transformer, torch.cat(identity * repeats)))
            yield given


def _encoded(pipe: Any, short: str, long: str) -> tuple[Tensor, Tensor]:
    rows, _, pooled, _ = pipe.encode_prompt(
        short, short, long, device=pipe._execution_device, do_classifier_free_guidance=False
    )
    return rows, pooled


@contextmanager
def _appending(transformer: Any, rows: Tensor) -> Iterator[None]:
    """Give the positive branch more rows of text.

    A batch has one length and SD3 ignores attention masks, so the negative is run on its own.
    """
    negative: dict[str, Any] = {}

    def before(_: object, given: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        batched = {name: value for name, value in options.items() if isinstance(value, Tensor)}
        negative.update(options | {name: value[:-1] for name, value in batched.items()})
        positive = options | {name: value[-1:] for name, value in batched.items()}
        text = positive["encoder_hidden_states"]
        return given, positive | {
            "encoder_hidden_states": torch.cat([text, rows[None].to(text)], 1)
        }

    def after(_: object, __: object, output: tuple[Tensor]) -> tuple[Tensor]:
        if not len(negative["hidden_states"]):
            return output
        return (torch.cat([transformer.forward(**negative)[0], output[0]]),)

    with (
        transformer.register_forward_pre_hook(before, with_kwargs=True),
        transformer.register_forward_hook(after),
    ):
        yield

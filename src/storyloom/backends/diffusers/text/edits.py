"""Applies a method's steps to encoded text, in the same way for every family of models."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from storyloom.backends.diffusers.conditioning import Conditioning, EncoderOutput
from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError
from storyloom.methods import Method
from storyloom.methods.gram_schmidt import decorrelate
from storyloom.methods.ipca import append_identity
from storyloom.methods.npr import rescale
from storyloom.methods.plugin import PluginChoice
from storyloom.methods.sdec import Sdec, decontextualise
from storyloom.methods.svr import reweight
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot

Encode = Callable[[Prompt, int, int | None], Conditioning]
"""Takes a prompt, its target and the clip skip."""


def prompts_to_encode(shot: Shot) -> Iterator[tuple[Prompt, int]]:
    """Each prompt, with its target, that `encode_and_edit` will ask for."""
    yield shot.prompt, shot.target
    if shot.method.sdec and shot.prompt.identity:
        yield Prompt(identity="", scenes=shot.scene_prompt.scenes), 0
    if shot.method.pooled == "scene":
        yield shot.scene_prompt, 0


def encode_and_edit(shot: Shot, encode: Encode) -> Conditioning:
    """Encodes the shot's prompt and runs its method's steps, in order."""
    method = shot.method
    skip = shot.sampling.clip_skip
    encoded = encode(shot.prompt, shot.target, skip)
    try:
        outputs = [_single_out_scene(output, method) for output in encoded.encoders]
        if method.sdec and shot.prompt.identity:
            scene_alone = encode(Prompt(identity="", scenes=shot.scene_prompt.scenes), 0, skip)
            outputs = _decontextualise(outputs, scene_alone, method.sdec)
        if method.plugin:
            outputs = [_edited_by_plugin(output, method.plugin) for output in outputs]
        finite = all(output.rows.isfinite().all() for output in outputs)
    except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
        finite = False
    if not finite:
        sentence = "The encoded prompt overflowed. Use milder weights."
        raise StoryloomError(sentence, ModelProblem.PROMPT_OVERFLOWED)
    identity_weight = 1.0
    if method.ipca and method.ipca.form == "concat":
        outputs = [_with_identity_appended(output) for output in outputs]
    elif method.ipca:
        identity_weight = method.ipca.weight
    pooled = encoded.pooled
    if method.pooled == "scene":
        pooled = encode(shot.scene_prompt, 0, skip).pooled
    return Conditioning(tuple(outputs), pooled, encoded.joined, identity_weight)


def _with_identity_appended(output: EncoderOutput) -> EncoderOutput:
    return replace(output, rows=append_identity(output.rows, output.spans.identity))


def _single_out_scene(output: EncoderOutput, method: Method) -> EncoderOutput:
    if output.cut:
        return output
    rows = output.rows
    spans = output.spans
    if method.gram_schmidt:
        rows = decorrelate(rows, spans.scenes, method.gram_schmidt)
    if method.npr:
        rows = rescale(rows, spans.scenes, output.target, method.npr)
    if method.svr:
        rows = reweight(rows, spans.scenes, spans.end, output.target, method.svr)
    return replace(output, rows=rows)


def sdec_inputs(
    outputs: Sequence[EncoderOutput], scene_alone: Conditioning
) -> list[tuple[Tensor, slice, Tensor]]:
    """SDeC's rows, identity span and scene rows, for each encoder.

    Encoders that the denoiser reads side by side count as one, if their identity spans agree.
    """
    identity = outputs[0].spans.identity
    if not scene_alone.joined or any(output.spans.identity != identity for output in outputs):
        return [
            (output.rows, output.spans.identity, alone.rows[: alone.spans.end.start])
            for output, alone in zip(outputs, scene_alone.encoders, strict=True)
        ]
    length = min(output.spans.end.start for output in scene_alone.encoders)
    scene = torch.cat([output.rows[:length] for output in scene_alone.encoders], dim=1)
    return [(torch.cat([output.rows for output in outputs], dim=1), identity, scene)]


def _decontextualise(
    outputs: list[EncoderOutput], scene_alone: Conditioning, step: Sdec
) -> list[EncoderOutput]:
    parts = [decontextualise(*inputs, step) for inputs in sdec_inputs(outputs, scene_alone)]
    if len(parts) < len(outputs):
        parts = list(parts[0].split_with_sizes([output.rows.shape[1] for output in outputs], dim=1))
    return [replace(output, rows=rows) for rows, output in zip(parts, outputs, strict=True)]


def _edited_by_plugin(output: EncoderOutput, plugin: PluginChoice) -> EncoderOutput:
    # The plugin gets a copy, since the encoded rows are cached for other scenes.
    rows = plugin.load().edit_rows(output.rows.clone(), output.spans, output.target)
    if not isinstance(rows, Tensor) or rows.shape != output.rows.shape:
        raise StoryloomError(f"edit_rows of {plugin.name} must return a tensor shaped like `rows`.")
    if not rows.isfinite().all():
        raise StoryloomError(f"edit_rows of {plugin.name} returned NaN or infinite values.")
    return replace(output, rows=rows.to(output.rows))

"""A method applied to encoded text. Edits see streams, and never learn the model's family."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from storyloom.conditioning.prompt import Prompt
from storyloom.conditioning.shot import Shot
from storyloom.conditioning.tokens import Spans
from storyloom.errors import StoryloomError
from storyloom.methods.gram_schmidt import decorrelate
from storyloom.methods.ipca import append_identity, identity_bias
from storyloom.methods.npr import rescale
from storyloom.methods.sdec import Sdec, decontextualise
from storyloom.methods.svr import reweight


@dataclass(frozen=True)
class Stream:
    """One text encoder's rows, with that tokenizer's own spans."""

    rows: Tensor
    spans: Spans


@dataclass(frozen=True)
class Conditioning:
    """What the denoiser reads of a prompt."""

    streams: tuple[Stream, ...]
    pooled: Tensor | None
    key_bias: Tensor | None = None


def condition(shot: Shot, encode: Callable[[Prompt], Conditioning]) -> Conditioning:
    """Encode the shot's prompt and run its method's steps, in order."""
    method, encoded = shot.method, encode(shot.prompt)
    try:
        streams = [_single_out_scene(stream, shot) for stream in encoded.streams]
        if method.sdec and shot.prompt.identity:
            alone = encode(Prompt(identity="", scenes=shot.own_prompt.scenes))
            streams = _decontextualise(streams, alone.streams, method.sdec)
        finite = all(stream.rows.isfinite().all() for stream in streams)
    except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
        finite = False
    if not finite:
        raise StoryloomError(
            "The encoded prompt overflowed. Use milder values with --set, or --dtype float32."
        )
    bias = None
    if method.ipca and method.ipca.form == "concat":
        streams = [replace(s, rows=append_identity(s.rows, s.spans.identity)) for s in streams]
    elif method.ipca:
        # Encoders share their keys. Where they disagree, the shorter span boosts no scene's row.
        identity = min((stream.spans.identity for stream in streams), key=lambda span: span.stop)
        bias = identity_bias(len(streams[0].rows), identity, method.ipca.weight)
    pooled = encode(shot.own_prompt).pooled if method.pooled == "scene" else encoded.pooled
    return Conditioning(tuple(streams), pooled, bias)


def _single_out_scene(stream: Stream, shot: Shot) -> Stream:
    method, rows, spans = shot.method, stream.rows, stream.spans
    if method.gram_schmidt:
        rows = decorrelate(rows, spans.scenes, method.gram_schmidt)
    if method.npr:
        rows = rescale(rows, spans.scenes, shot.target, method.npr)
    if method.svr:
        rows = reweight(rows, spans.scenes, spans.end, shot.target, method.svr)
    return Stream(rows, spans)


def sdec_inputs(
    streams: Sequence[Stream], alone: Sequence[Stream]
) -> list[tuple[Tensor, slice, Tensor]]:
    """Rows, identity and scene: of the encoders joined, or of each if their identities differ."""
    identity = streams[0].spans.identity
    if any(stream.spans.identity != identity for stream in streams):
        return [sdec_inputs([own], [scene])[0] for own, scene in zip(streams, alone, strict=True)]
    length = min(stream.spans.end.start for stream in alone)
    scene = torch.cat([stream.rows[:length] for stream in alone], dim=1)
    return [(torch.cat([stream.rows for stream in streams], dim=1), identity, scene)]


def _decontextualise(streams: list[Stream], alone: Sequence[Stream], step: Sdec) -> list[Stream]:
    edited = [decontextualise(*inputs, step) for inputs in sdec_inputs(streams, alone)]
    parts = torch.cat(edited, dim=1).split_with_sizes([s.rows.shape[1] for s in streams], dim=1)
    return [Stream(rows, stream.spans) for rows, stream in zip(parts, streams, strict=True)]

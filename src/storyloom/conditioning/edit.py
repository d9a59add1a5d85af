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
from storyloom.methods.ipca import append_identity
from storyloom.methods.npr import rescale
from storyloom.methods.sdec import Sdec, decontextualise
from storyloom.methods.svr import reweight


@dataclass(frozen=True)
class Stream:
    """One text encoder's rows, with that tokenizer's own spans."""

    rows: Tensor
    spans: Spans
    target: int = 0
    """Which of its scenes is being drawn."""
    cut: bool = False
    """Whether the encoder saw only the start of its one scene, which is then left as it is."""


@dataclass(frozen=True)
class Conditioning:
    """What the denoiser reads of a prompt."""

    streams: tuple[Stream, ...]
    pooled: Tensor | None
    joined: bool
    """Whether the streams are one matrix side by side, as a UNet reads them."""
    identity_weight: float = 1.0
    """How many times the start and identity rows count in attention."""

    def shared_identity(self, streams: int) -> slice:
        """Of the first few streams, which share their keys: the shortest, to boost no scene."""
        return min((own.spans.identity for own in self.streams[:streams]), key=lambda s: s.stop)


Encode = Callable[[Prompt, int], Conditioning]


def condition(shot: Shot, encode: Encode) -> Conditioning:
    """Encode the shot's prompt and run its method's steps, in order."""
    method, encoded = shot.method, encode(shot.prompt, shot.target)
    try:
        streams = [_single_out_scene(stream, shot) for stream in encoded.streams]
        if method.sdec and shot.prompt.identity:
            alone = encode(Prompt(identity="", scenes=shot.own_prompt.scenes), 0)
            streams = _decontextualise(streams, alone, method.sdec)
        finite = all(stream.rows.isfinite().all() for stream in streams)
    except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
        finite = False
    if not finite:
        raise StoryloomError(
            "The encoded prompt overflowed. Use milder values with --set, or --dtype float32."
        )
    if method.ipca and method.ipca.form == "concat":
        streams = [replace(s, rows=append_identity(s.rows, s.spans.identity)) for s in streams]
    weight = method.ipca.weight if method.ipca and method.ipca.form == "bias" else 1
    pooled = encode(shot.own_prompt, 0).pooled if method.pooled == "scene" else encoded.pooled
    return Conditioning(tuple(streams), pooled, encoded.joined, weight)


def _single_out_scene(stream: Stream, shot: Shot) -> Stream:
    method, rows, spans = shot.method, stream.rows, stream.spans
    if stream.cut:
        return stream
    if method.gram_schmidt:
        rows = decorrelate(rows, spans.scenes, method.gram_schmidt)
    if method.npr:
        rows = rescale(rows, spans.scenes, stream.target, method.npr)
    if method.svr:
        rows = reweight(rows, spans.scenes, spans.end, stream.target, method.svr)
    return replace(stream, rows=rows)


def sdec_inputs(
    streams: Sequence[Stream], alone: Conditioning
) -> list[tuple[Tensor, slice, Tensor]]:
    """Rows, identity and scene: of joined encoders together, if their identities agree."""
    identity = streams[0].spans.identity
    if not alone.joined or any(stream.spans.identity != identity for stream in streams):
        pairs = zip(streams, alone.streams, strict=True)
        return [(own.rows, own.spans.identity, s.rows[: s.spans.end.start]) for own, s in pairs]
    length = min(stream.spans.end.start for stream in alone.streams)
    scene = torch.cat([stream.rows[:length] for stream in alone.streams], dim=1)
    return [(torch.cat([stream.rows for stream in streams], dim=1), identity, scene)]


def _decontextualise(streams: list[Stream], alone: Conditioning, step: Sdec) -> list[Stream]:
    parts = [decontextualise(*inputs, step) for inputs in sdec_inputs(streams, alone)]
    if len(parts) < len(streams):
        parts = list(parts[0].split_with_sizes([stream.rows.shape[1] for stream in streams], dim=1))
    return [replace(stream, rows=rows) for rows, stream in zip(parts, streams, strict=True)]

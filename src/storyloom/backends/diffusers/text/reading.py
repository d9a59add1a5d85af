"""Says in words how a model's encoders will read a shot's prompts."""

from collections.abc import Iterator

from storyloom.backends.diffusers.spec import ModelSpec
from storyloom.backends.diffusers.text.fitting import window_numbers
from storyloom.backends.diffusers.text.token_rows import TokenRows
from storyloom.errors import listed
from storyloom.planning.ids import PictureId, SceneId
from storyloom.planning.plan import Plan
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot


def reading_of(plan: Plan, which: PictureId, spec: ModelSpec) -> Iterator[str]:
    shot = plan.shots[which]
    yield from _chunks_and_weights(spec.token_rows(shot.prompt)[0])
    if shot.sampling.negative:
        negative = spec.token_rows(Prompt(identity=shot.sampling.negative))[0]
        yield from (f"  negative {line.strip()}" for line in _chunks_and_weights(negative))
    if not isinstance(which, SceneId):
        return
    if not shot.method.uses("reference"):
        numbers = window_numbers(plan, which.index)
        noun = "scenes" if len(numbers) > 1 else "scene"
        yield f"window: {noun} {listed(numbers, 100)}"
    counts = dict.fromkeys(_token_counts(rows, shot) for rows in spec.token_rows(shot.prompt))
    yield f"tokens: {'; second encoder '.join(counts)}"


def _chunks_and_weights(rows: TokenRows) -> Iterator[str]:
    """Yields nothing if the encoder gets the text as it was typed."""
    chunks = rows.chunks
    if len(chunks) > 1:
        for number, (chunk, count) in enumerate(zip(chunks, rows.counts, strict=True), 1):
            yield f"  chunk {number} ({count} tokens): {chunk.text}"
    elif chunks[0].text != rows.prompt.text:
        yield f"  read as: {chunks[0].text}"
    weights = [
        f"{chunk.text[start:stop].strip()} {weight:.3g}"
        for chunk in chunks
        for start, stop, weight in chunk.weighted()
        if chunk.text[start:stop].strip()
    ]
    if weights:
        yield f"  weights: {'; '.join(weights)}"


def _token_counts(rows: TokenRows, shot: Shot) -> str:
    tokenizer = rows.tokenizer
    identity = rows.spans.identity
    scene = rows.spans.scenes[shot.target]
    opening = "opening" if shot.method.uses("reference") else "character"
    parts = f"{opening} {identity.stop - identity.start}, this scene {scene.stop - scene.start}"
    used = sum(rows.counts)
    if not tokenizer.is_chat_model:
        return f"{used} of {rows.capacity} ({parts})"
    template = tokenizer.length - tokenizer.limit
    return f"{used + template} of {tokenizer.length} (chat template {template}, {parts})"

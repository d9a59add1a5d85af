"""Encoded text, in the same form for every family of models."""

from dataclasses import dataclass

from torch import Tensor

from storyloom.methods.spans import Spans


@dataclass(frozen=True)
class EncoderOutput:
    """One text encoder's rows, tokens by channels, with the spans that its tokenizer gives."""

    rows: Tensor
    spans: Spans
    target: int = 0
    """Which of its scenes is being drawn."""
    cut: bool = False
    """Whether the encoder saw only the start of its one scene, which is then left as it is."""
    order: tuple[int, ...] = ()
    """For each row, its number when the chunks' rows are put one after another."""


@dataclass(frozen=True)
class Conditioning:
    """What the denoiser reads of a prompt."""

    encoders: tuple[EncoderOutput, ...]
    pooled: Tensor | None
    joined: bool
    """Whether the denoiser reads the encoders' rows side by side, as one matrix."""
    identity_weight: float = 1.0
    """How many times the start and identity rows count in attention."""
    negative: "Conditioning | None" = None
    """The negative prompt, if there is a negative branch."""
    padding: "Conditioning | None" = None
    """The empty prompt, if the two branches have different numbers of chunks."""

    def shared_identity(self, count: int) -> slice:
        """The shortest identity span of the first `count` encoders, which share their keys.

        A longer one would include a word of the scene in the other encoder.
        """
        spans = (encoder.spans.identity for encoder in self.encoders[:count])
        return min(spans, key=lambda span: span.stop)

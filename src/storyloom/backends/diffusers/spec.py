"""What is known of a local model before its weights are loaded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import Literal

from storyloom.backends.diffusers.text.chunks import MAX_CHUNKS, split
from storyloom.backends.diffusers.text.token_rows import TokenRows
from storyloom.backends.diffusers.text.tokens import Tokenizer
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Sampling
from storyloom.story.emphasis import Words

GuidanceKind = Literal["negative", "embedded", "none"]
"""Classifier-free guidance with a negative prompt, a scale given to the denoiser, or neither."""


class Feature(Enum):
    """Something that only some families of models can do."""

    POOLED_VECTOR = auto()
    CROSS_ATTENTION = auto()
    """The denoiser reads all encoders' rows side by side, and any key can be given a bias."""
    REPEATED_ROWS = auto()
    """Text rows have no position, so a row given twice counts twice in attention."""
    KEY_BIAS = auto()
    """Joint attention takes a mask, which can give any text row a bias."""
    SHARED_ATTENTION = auto()
    """Self-attention can also attend to tokens recorded from another picture."""
    PREDICTION_TYPE = auto()
    TEXTUAL_INVERSION = auto()
    FREEU = auto()
    IP_ADAPTER = auto()
    CONTROLNET = auto()
    INPAINTING = auto()


@dataclass(frozen=True)
class ModelSpec:
    family: str
    features: frozenset[Feature]
    all_tokenizers: tuple[Tokenizer, ...]
    """One for each text encoder, in the family's order."""
    capabilities: Capabilities
    usual_adapters: Mapping[str, str]
    """The usual IP-Adapter, under `reference`, and the usual ControlNet for each kind."""
    guidance_kind: GuidanceKind
    starts_from_pure_noise: bool
    check_sampling: Callable[[Sampling], None]
    """Raises if the model cannot use that sampler, or that many steps."""
    flops_per_pixel: float
    """A rough cost of one pass of the denoiser."""

    @property
    def tokenizers(self) -> list[Tokenizer]:
        """The tokenizers of the encoders with the most rows. A prompt must fit all of these."""
        longest = max(tokenizer.length for tokenizer in self.all_tokenizers)
        return [tokenizer for tokenizer in self.all_tokenizers if tokenizer.length == longest]

    @property
    def short_tokenizers(self) -> list[Tokenizer]:
        """The other tokenizers, such as CLIP's beside T5's. They get fewer of a window's scenes."""
        return [tokenizer for tokenizer in self.all_tokenizers if tokenizer not in self.tokenizers]

    @property
    def takes_chunks(self) -> bool:
        """Whether a prompt may be longer than its encoders, and is then encoded in parts."""
        return Feature.CROSS_ATTENTION in self.features

    def chunks(self, prompt: Prompt) -> tuple[Words, ...]:
        """The texts to encode one at a time."""
        if not self.takes_chunks:
            return (prompt.words(),)
        return tuple(split(prompt.words(break_as_comma=False), self.tokenizers))

    def has_too_many_chunks(self, prompt: Prompt) -> bool:
        chunks = split(prompt.words(break_as_comma=False), self.tokenizers)
        return len(list(islice(chunks, MAX_CHUNKS + 1))) > MAX_CHUNKS

    def token_rows(self, prompt: Prompt) -> list[TokenRows]:
        """The prompt as each of `tokenizers` reads it."""
        chunks = self.chunks(prompt)
        return [TokenRows(tokenizer, prompt, chunks) for tokenizer in self.tokenizers]

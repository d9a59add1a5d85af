"""The kinds of text encoder that a family can declare."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from storyloom.backends.diffusers.text.tokens import Tokenizer
from storyloom.backends.diffusers.text.vocabulary import Vocabulary, read_clip, read_t5
from storyloom.errors import StoryloomError

Config = Mapping[str, Any]


@dataclass(frozen=True)
class TextEncoder(ABC):
    suffix: str
    """What follows `tokenizer` and `text_encoder` in the names of the pipeline's components."""
    checkpoint_prefix: str
    """How its keys begin in a single file."""
    optional: bool = False

    @property
    def component(self) -> str:
        return f"text_encoder{self.suffix}"

    @abstractmethod
    def read_vocabulary(self, folder: Path) -> Vocabulary: ...

    @abstractmethod
    def tokenizer(self, vocabulary: Vocabulary, denoiser: Config) -> Tokenizer:
        """Describes how the pipeline uses this vocabulary."""

    def after_single_file(self, model: Any) -> None:  # noqa: B027 - most need nothing
        """Mends what diffusers leaves undone when it reads this encoder from a single file."""


class Clip(TextEncoder):
    def read_vocabulary(self, folder: Path) -> Vocabulary:
        return read_clip(folder)

    def tokenizer(self, vocabulary: Vocabulary, denoiser: Config) -> Tokenizer:
        length = vocabulary.config.get("model_max_length")
        if not length or length > 100_000:  # transformers saves a huge number for none
            raise StoryloomError("its tokenizer lacks a model_max_length")
        return Tokenizer(
            "CLIP",
            vocabulary,
            length,
            tokens_before=1,
            tokens_after=1,
            takes_inversions=True,
            marks=("<|startoftext|>", "<|endoftext|>"),
        )


@dataclass(frozen=True, kw_only=True)
class T5(TextEncoder):
    rows: Callable[[Config], int]
    """How many rows the pipeline asks for, given the denoiser's config."""

    def read_vocabulary(self, folder: Path) -> Vocabulary:
        return read_t5(folder)

    def tokenizer(self, vocabulary: Vocabulary, denoiser: Config) -> Tokenizer:
        rows = self.rows(denoiser)
        return Tokenizer("T5", vocabulary, rows, tokens_before=0, tokens_after=1, marks=("</s>",))

    def after_single_file(self, model: Any) -> None:
        model.encoder.embed_tokens.weight = model.shared.weight  # files hold it only once

"""The kinds of text encoder that a family can declare."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from storyloom.backends.diffusers.text.tokens import Tokenizer

Config = Mapping[str, Any]


@dataclass(frozen=True)
class TextEncoder(ABC):
    tokenizer_class: ClassVar[str]
    """Its name in transformers."""
    suffix: str
    """What follows `tokenizer` and `text_encoder` in the names of the pipeline's components."""
    checkpoint_prefix: str
    """How its keys begin in a single file."""
    optional: bool = False

    @property
    def component(self) -> str:
        return f"text_encoder{self.suffix}"

    @abstractmethod
    def tokenizer(self, backend: Any, denoiser: Config) -> Tokenizer:
        """Describes how the pipeline uses this transformers tokenizer."""

    def after_single_file(self, model: Any) -> None:  # noqa: B027 - most need nothing
        """Mends what diffusers leaves undone when it reads this encoder from a single file."""


class Clip(TextEncoder):
    tokenizer_class = "CLIPTokenizer"

    def tokenizer(self, backend: Any, denoiser: Config) -> Tokenizer:
        from diffusers.loaders import TextualInversionLoaderMixin

        length = backend.model_max_length
        expand = partial(TextualInversionLoaderMixin().maybe_convert_prompt, tokenizer=backend)
        return Tokenizer(
            "CLIP", backend, length, tokens_before=1, tokens_after=1, expand_inversions=expand
        )


@dataclass(frozen=True, kw_only=True)
class T5(TextEncoder):
    tokenizer_class = "T5Tokenizer"
    rows: Callable[[Config], int]
    """How many rows the pipeline asks for, given the denoiser's config."""

    def tokenizer(self, backend: Any, denoiser: Config) -> Tokenizer:
        return Tokenizer("T5", backend, self.rows(denoiser), tokens_before=0, tokens_after=1)

    def after_single_file(self, model: Any) -> None:
        model.encoder.embed_tokens.weight = model.shared.weight  # files hold it only once

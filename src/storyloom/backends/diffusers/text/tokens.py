"""Counts the tokens of a text whose weights and BREAKs have been taken out."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from storyloom.backends.diffusers.text.window import window
from storyloom.planning.prompt import Prompt
from storyloom.story.emphasis import plain


@dataclass(frozen=True, eq=False)
class Tokenizer:
    """One text encoder's tokenizer, as its pipeline uses it."""

    encoder: str
    """The encoder's name in messages."""
    backend: Any
    length: int
    """How many rows the encoder gives."""
    tokens_before: int
    tokens_after: int
    """How many tokens the pipeline puts before and after the text."""
    expand_inversions: Callable[[str], str] | None = None
    """Writes out every token of each textual inversion, if the encoder takes those."""
    is_chat_model: bool = False
    """Whether the tokens round the text are a chat template. Such models read many languages."""

    @property
    def limit(self) -> int:
        """How many tokens of text fit."""
        return self.length - self.tokens_before - self.tokens_after

    @property
    def known_words(self) -> frozenset[str] | None:
        """Every word that the model was trained on, if its tokenizer lists them."""
        words = self.backend.init_kwargs.get("known_words")
        if words is None:
            return None
        added = re.findall(r"[^\W_]+", " ".join(self.added_words).lower())
        return frozenset({*words, *added})

    @property
    def added_words(self) -> list[str]:
        """The words of textual inversions, without the tokens that carry their further vectors."""
        if not self.expand_inversions:
            return []
        tokens = self.backend.added_tokens_decoder.values()
        added = {token.content for token in tokens if not token.special}
        return sorted(word for word in added if re.sub(r"_\d+$", "", word) not in added - {word})

    @property
    def control_tokens(self) -> tuple[str, ...]:
        if self.is_chat_model:
            return tuple(self.backend.get_added_vocab())
        return tuple(filter(None, (self.backend.bos_token, self.backend.eos_token)))

    def count(self, text: str) -> int:
        return len(self._token_starts(self._as_tokenized(text)))

    def count_after_text(self, text: str) -> int:
        """A word that follows a space can be other tokens than the same word at the start."""
        return self.count(f" {text}")

    def tokens_up_to(self, text: str, offsets: Sequence[int]) -> list[int]:
        """For each offset into `text`, how many of the tokens that fit begin before it."""
        starts = self._token_starts(self._as_tokenized(text))[: self.limit]
        return [bisect_left(starts, len(self._as_tokenized(text[:offset]))) for offset in offsets]

    def respelt(self, text: str) -> str:
        """`text` with each textual inversion's word in the case that it is registered in."""
        words = {word.lower(): word for word in self.added_words}
        if not words:
            return text
        pattern = "|".join(map(re.escape, words))
        return re.sub(pattern, lambda hit: words.get(hit[0].lower(), hit[0]), text, flags=re.I)

    def _as_tokenized(self, text: str) -> str:
        text = self.respelt(text)
        return self.expand_inversions(text) if self.expand_inversions else text

    def _token_starts(self, text: str) -> list[int]:
        encoded = self.backend(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        starts = [start for start, _ in encoded["offset_mapping"]]
        # Some tokenizers' tokens include the space before them.
        return [start + 1 if text.startswith(" ", start) else start for start in starts]


def shorten_window(prompt: Prompt, target: int, tokenizers: list[Tokenizer]) -> tuple[Prompt, int]:
    """The prompt with as many scenes round `target` as fit these tokenizers, and the new target."""
    if not (tokenizers and prompt.scenes):
        return prompt, target
    room = [tokenizer.limit - tokenizer.count(plain(prompt.identity)) for tokenizer in tokenizers]
    costs = [[tokenizer.count(plain(scene)) for tokenizer in tokenizers] for scene in prompt.scenes]
    near = window(target, costs, room, len(costs))
    scenes = prompt.scenes[near.start : near.stop]
    return Prompt(identity=prompt.identity, scenes=scenes), target - near.start

"""Counts the tokens of a text whose weights and BREAKs have been taken out."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from tokenizers import Encoding

from storyloom.backends.diffusers.text.vocabulary import Vocabulary
from storyloom.backends.diffusers.text.window import window
from storyloom.planning.prompt import Prompt
from storyloom.story.emphasis import plain


@dataclass(frozen=True, eq=False)
class Tokenizer:
    """One text encoder's tokenizer, as its pipeline uses it."""

    encoder: str
    """The encoder's name in messages."""
    vocabulary: Vocabulary
    length: int
    """How many rows the encoder gives."""
    tokens_before: int
    tokens_after: int
    """How many tokens the pipeline puts before and after the text."""
    takes_inversions: bool = False
    is_chat_model: bool = False
    """Whether the tokens round the text are a chat template. Such models read many languages."""
    marks: tuple[str, ...] = ()
    """The tokens that begin and end the text, if there is no chat template."""

    @property
    def limit(self) -> int:
        """How many tokens of text fit."""
        return self.length - self.tokens_before - self.tokens_after

    @property
    def known_words(self) -> frozenset[str] | None:
        """Every word that the model was trained on, if its tokenizer lists them."""
        words = self.vocabulary.config.get("known_words")
        if words is None:
            return None
        added = re.findall(r"[^\W_]+", " ".join(self.added_words).lower())
        return frozenset({*words, *added})

    @property
    def added_words(self) -> list[str]:
        """The words of textual inversions, without the tokens that carry their further vectors."""
        if not self.takes_inversions:
            return []
        tokens = self.vocabulary.backend.get_added_tokens_decoder().values()
        added = {token.content for token in tokens if not token.special}
        return sorted(word for word in added if re.sub(r"_\d+$", "", word) not in added - {word})

    @property
    def control_tokens(self) -> tuple[str, ...]:
        if self.is_chat_model:
            return tuple(self._added_tokens)
        return self.marks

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

    @property
    def _added_tokens(self) -> list[str]:
        tokens = self.vocabulary.backend.get_added_tokens_decoder().values()
        return [token.content for token in tokens]

    def _as_tokenized(self, text: str) -> str:
        """Writes out every token of each textual inversion, as the pipeline does."""
        if not self.added_words:
            return text
        text = self.respelt(text)
        added = set(self._added_tokens)
        for word in added.intersection(self._encoded(text).tokens):
            tokens = [word]
            while f"{word}_{len(tokens)}" in added:
                tokens.append(f"{word}_{len(tokens)}")
            text = text.replace(word, " ".join(tokens))
        return text

    def _encoded(self, text: str) -> Encoding:
        backend = self.vocabulary.backend
        # A pipeline that shares the tokenizer turns these on each time that it encodes.
        backend.no_padding()
        backend.no_truncation()
        return backend.encode(text, add_special_tokens=False)

    def _token_starts(self, text: str) -> list[int]:
        starts = [start for start, _ in self._encoded(text).offsets]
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

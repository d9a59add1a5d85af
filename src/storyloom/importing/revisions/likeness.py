"""Finds which scene of an earlier import each scene of a revised file is, by its words alone."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from storyloom.importing.imported import Imported, ImportedScene
from storyloom.story.noun_phrases import FUNCTION_WORDS

_ALIKE = 0.55
_RELATED = 0.45
"""Enough, for two scenes that have the same number, or the same neighbours."""
_STOCK_WORDS = """
    camera shot angle close up wide medium long extreme insert pov cu ecu mcu ms ws ls ots int ext
    day night dawn dusk morning evening
"""
_MOST_SCENES_WITH_A_WORD = 30
"""A commoner word finds no candidates, so that the time grows no faster than the script."""


def matches_in(base: Imported, new: Imported) -> dict[int, ImportedScene]:
    """For each new scene's index, the earlier scene that it is. The surest rules come first."""
    pairing = _Pairing(base, new)
    pairing.pair_equal(lambda scene: (scene.source, scene.under))
    pairing.pair_equal(lambda scene: scene.source)
    pairing.pair_equal(lambda scene: (scene.keys.get("action") or scene.source, scene.under))
    pairing.pair_alike()
    if new.has_own_ids:
        pairing.pair_by_number()
    pairing.pair_between_neighbours()
    return {index: pairing.earlier[old] for index, old in pairing.pairs.items()}


def words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|\w+", text.lower()))


def similarity(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


class _Pairing:
    def __init__(self, base: Imported, new: Imported) -> None:
        self.earlier = [*base.scenes, *base.removed]
        self.pairs: dict[int, int] = {}
        """The index in `earlier` of each new scene that is recognised."""
        self._base = base
        self._new = new
        self._taken: set[int] = set()
        # Scenes that share only a name, a framing, a time or words such as `the` are not related.
        names = " ".join((*base.characters, *base.places, *new.characters, *new.places))
        common = FUNCTION_WORDS | words_in(names) | words_in(_STOCK_WORDS)
        self._old_words = [words_in(scene.source) - common for scene in self.earlier]
        self._new_words = [words_in(scene.source) - common for scene in new.scenes]

    def pair_equal(self, feature: Callable[[ImportedScene], Hashable]) -> None:
        free: dict[Hashable, deque[int]] = defaultdict(deque)
        for old, scene in enumerate(self.earlier):
            if old not in self._taken:
                free[feature(scene)].append(old)
        for index, scene in enumerate(self._new.scenes):
            if index not in self.pairs and free[feature(scene)]:
                self._pair(index, free[feature(scene)].popleft())

    def pair_alike(self) -> None:
        with_word = defaultdict(list)
        for old, words in enumerate(self._old_words):
            if old not in self._taken:
                for word in words:
                    with_word[word].append(old)
        ranked = []
        for index, words in enumerate(self._new_words):
            if index in self.pairs:
                continue
            telling = (word for word in words if len(with_word[word]) <= _MOST_SCENES_WITH_A_WORD)
            for old in {old for word in telling for old in with_word[word]}:
                likeness = similarity(words, self._old_words[old])
                # A removed scene comes back only with the same words.
                least = _ALIKE if old < len(self._base.scenes) else 1
                if likeness >= least:
                    ranked.append((-likeness, abs(index - old), index, old))
        for _, _, index, old in sorted(ranked):
            self._pair(index, old)

    def pair_by_number(self) -> None:
        by_number = {one.number or one.id: old for old, one in enumerate(self._base.scenes)}
        for index, scene in enumerate(self._new.scenes):
            if scene.id in by_number:
                self._pair_if_related(index, by_number[scene.id])

    def pair_between_neighbours(self) -> None:
        """Pairs in order the scenes between two recognised ones, if there are as many as before."""
        ends = [*sorted(self.pairs.items()), (len(self._new.scenes), len(self._base.scenes))]
        index_before = old_before = -1
        for index, old in ends:
            if index - index_before == old - old_before and old <= len(self._base.scenes):
                for offset in range(1, index - index_before):
                    self._pair_if_related(index_before + offset, old_before + offset)
            index_before = index
            old_before = old

    def _pair_if_related(self, index: int, old: int) -> None:
        if similarity(self._new_words[index], self._old_words[old]) >= _RELATED:
            self._pair(index, old)

    def _pair(self, index: int, old: int) -> None:
        if index not in self.pairs and old not in self._taken:
            self.pairs[index] = old
            self._taken.add(old)

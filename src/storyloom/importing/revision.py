"""Recognises the scenes of a revised file, so that they keep their ids. The merge goes by those."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from storyloom.errors import StoryloomError
from storyloom.importing.imported import Imported, ImportedScene, unused_id
from storyloom.story.editing.problems import EditingProblem

_ALIKE = 0.5
_SLIGHTLY_REVISED = 0.8


def carry_over(base: Imported, new: Imported, story_ids: Collection[str]) -> None:
    """Gives each scene of `new` the id that it had before, or else one that was never used."""
    earlier = [*base.scenes, *base.removed]
    matches = _matches(base, new)
    if not matches and len(base.scenes) > 2:
        sentence = "No scene is as it was, so this seems to be another work."
        raise StoryloomError(sentence, EditingProblem.ANOTHER_WORK)
    if base.cast_is_proposed:
        _keep_proposed_cast(base, new)

    used = {*story_ids, *(scene.id for scene in earlier)}
    is_renumbered = False
    for index, scene in enumerate(new.scenes):
        old = matches.get(index)
        if old is None:
            scene.id = unused_id(scene.id, used)
            used.add(scene.id)
            continue
        if new.has_own_ids and scene.id != old.id:
            is_renumbered = True
        scene.id = old.id
        # Mending a word of the text must not make its picture stale.
        is_alike = _similarity(_words(old), _words(scene)) >= _SLIGHTLY_REVISED
        if scene.needs_prompt and is_alike and new.characters.keys() >= set(old.cast):
            scene.prompt = old.prompt
            scene.cast = old.cast
            scene.needs_prompt = old.needs_prompt
    kept = {scene.id for scene in new.scenes}
    new.removed = [scene for scene in earlier if scene.id not in kept]
    if is_renumbered:
        new.guesses.append("Shots were renumbered. They keep their old ids, and so their pictures.")

    for name, description in base.characters.items():
        if name in new.undescribed and name not in base.undescribed:
            new.characters[name] = description
            new.undescribed.remove(name)
    new.make_consistent()


def _keep_proposed_cast(base: Imported, new: Imported) -> None:
    """A language model's cast stays, but for names that the revision adds or removes."""
    old_text = _whole_text(base)
    new_text = _whole_text(new)
    added = {name: looks for name, looks in new.characters.items() if not _names(old_text, name)}
    kept = {name: looks for name, looks in base.characters.items() if _names(new_text, name)}
    new.undescribed = [*base.undescribed, *(name for name in new.undescribed if name in added)]
    new.characters = kept | added
    new.cast_is_proposed = True


def _whole_text(imported: Imported) -> str:
    return " ".join(scene.source for scene in imported.scenes).casefold()


def _names(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![a-z]){re.escape(name.casefold())}(?![a-z])", text))


def _matches(base: Imported, new: Imported) -> dict[int, ImportedScene]:
    """For each new scene's index, the earlier scene that it is. The surest rules come first."""
    earlier = [*base.scenes, *base.removed]
    pairs: dict[int, int] = {}
    taken: set[int] = set()

    def pair(index: int, old: int) -> None:
        if index not in pairs and old not in taken:
            pairs[index] = old
            taken.add(old)

    old_sources = [scene.source for scene in base.scenes]
    new_sources = [scene.source for scene in new.scenes]
    for old, index, size in SequenceMatcher(None, old_sources, new_sources).get_matching_blocks():
        for offset in range(size):
            pair(index + offset, old + offset)

    for index, old in _alike_pairs(base, new, pairs):
        pair(index, old)

    if new.has_own_ids:
        by_id = {scene.id: old for old, scene in enumerate(base.scenes)}
        for index, scene in enumerate(new.scenes):
            if scene.id in by_id:
                pair(index, by_id[scene.id])
    else:
        # A lone new scene between the same neighbours as a lone old one is that one, rewritten.
        around = pairs | {-1: -1, len(new.scenes): len(base.scenes)}
        for index in range(len(new.scenes)):
            if index - 1 in around and around.get(index + 1) == around[index - 1] + 2:
                pair(index, around[index - 1] + 1)
    return {index: earlier[old] for index, old in pairs.items()}


def _alike_pairs(base: Imported, new: Imported, paired: dict[int, int]) -> list[tuple[int, int]]:
    """Lists the new and earlier scenes that are alike and not yet paired, the most alike first."""
    taken = set(paired.values())
    earlier = enumerate([*base.scenes, *base.removed])
    old_words = {old: _words(scene) for old, scene in earlier if old not in taken}
    ranked = []
    for index, scene in enumerate(new.scenes):
        if index in paired:
            continue
        words = _words(scene)
        for old, other_words in old_words.items():
            similarity = _similarity(words, other_words)
            # A removed scene comes back only with the same words.
            least = _ALIKE if old < len(base.scenes) else 1
            if similarity >= least:
                ranked.append((-similarity, abs(index - old), index, old))
    return [(index, old) for _, _, index, old in sorted(ranked)]


def _words(scene: ImportedScene) -> frozenset[str]:
    return frozenset(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|\w+", scene.source.lower()))


def _similarity(one: frozenset[str], other: frozenset[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)

"""Gives the scenes of a revised file their earlier ids. The merge goes by those."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from storyloom.errors import StoryloomError
from storyloom.importing.imported import Imported, ImportedScene
from storyloom.importing.numbering import id_between
from storyloom.importing.revisions.likeness import matches_in, similarity, words_in
from storyloom.story.cast import Cast
from storyloom.story.editing.problems import EditingProblem
from storyloom.story.noun_phrases import FUNCTION_WORDS

_SLIGHTLY_REVISED = 0.8
_MISSPELT = 0.75


def carry_over(base: Imported, new: Imported, story_ids: Collection[str]) -> None:
    """Gives each scene of `new` the id that it had before, or else one that was never used."""
    earlier = [*base.scenes, *base.removed]
    matches = matches_in(base, new)
    if not matches and len(base.scenes) > 2:
        sentence = "No scene is as it was, so this seems to be another work."
        raise StoryloomError(sentence, EditingProblem.ANOTHER_WORK)
    if base.is_worded_as_before:
        _keep_earlier_cast(base, new)
    _keep_characters_still_named(base, new)

    is_renumbered = False
    for index, old in matches.items():
        scene = new.scenes[index]
        is_renumbered |= new.has_own_ids and scene.id != (old.number or old.id)
        scene.number = scene.id
        scene.id = old.id
        if _shows_the_same(old, scene, base) and new.characters.keys() >= set(old.cast):
            scene.prompt = old.prompt
            scene.cast = old.cast
            scene.keys = scene.keys | {
                "shot": old.keys.get("shot"),
                "layout": old.keys.get("layout"),
            }
    _number_new_scenes(new, matches, {*story_ids, *(scene.id for scene in earlier)})
    kept = {scene.id for scene in new.scenes}
    new.removed = [scene for scene in earlier if scene.id not in kept]
    if is_renumbered:
        new.guesses.append("Shots were renumbered. They keep their old ids, and so their pictures.")
    new.make_consistent()


def _number_new_scenes(new: Imported, recognised: Collection[int], used: set[str]) -> None:
    following = {}
    after = ""
    for index in reversed(range(len(new.scenes))):
        following[index] = after
        if index in recognised:
            after = new.scenes[index].id
    before = ""
    for index, scene in enumerate(new.scenes):
        if index not in recognised:
            scene.number = scene.id
            if not new.has_own_ids:
                # Its letter counts the new shots before it, so an earlier letter may be free.
                scene.id = re.sub(r"(?<=[0-9])[a-z]+$", "a", scene.id)
            if not new.has_own_ids or scene.id in used:
                scene.id = id_between(scene.id, before, following[index], used)
            used.add(scene.id)
        before = scene.id


def _shows_the_same(old: ImportedScene, scene: ImportedScene, base: Imported) -> bool:
    """Neither a corrected word in a caption, nor a new wording of ours, makes a picture stale."""
    old_words = words_in(old.source)
    new_words = words_in(scene.source)
    is_from_caption = not scene.is_prompt_given and not scene.keys.get("action")
    if is_from_caption and "caption" in scene.keys:
        is_laid_out_alike = base.is_worded_as_before or scene.keys.get("layout") == old.keys.get(
            "layout"
        )
        is_alike = similarity(old_words, new_words) >= _SLIGHTLY_REVISED
        # A word of the prompt may have its spelling mended, but `red` may not become `blue`.
        gone = (old_words - new_words) & words_in(old.prompt) - FUNCTION_WORDS
        added = list(new_words - old_words)
        is_mended = all(get_close_matches(word, added, 1, _MISSPELT) for word in gone)
        return is_laid_out_alike and is_alike and is_mended
    if not base.is_worded_as_before:
        return False
    # An earlier release's `source` had the place, but neither the time nor the camera.
    places = words_in(" ".join(base.places))
    heading = words_in(scene.under)
    camera = words_in(f"{scene.keys.get('shot') or ''} {old.keys.get('shot') or ''} on of shot")
    has_same_words = old_words - places - heading - camera == new_words - places - heading - camera
    from_heading = words_in(scene.prompt) & heading
    return has_same_words and from_heading <= words_in(old.prompt)


def _keep_characters_still_named(base: Imported, new: Imported) -> None:
    """Someone stays a character when the words that introduced them are cut."""
    taken = {word for name in (*new.characters, *new.places) for word in words_in(name)}
    lost = [name for name in base.characters if taken.isdisjoint(words_in(name))]
    if not lost:
        return
    names = Cast(dict.fromkeys(lost, "?"))
    for scene in new.scenes:
        if not scene.is_cast_given:
            named = names.names_in(scene.prompt)
            new.characters |= {name: base.characters[name] for name in named}
            scene.cast = [*scene.cast, *named]


def _keep_earlier_cast(base: Imported, new: Imported) -> None:
    """An earlier release's names and descriptions stay, since pictures were drawn from them."""
    old_text = words_in(" ".join(scene.source for scene in base.scenes))
    new_text = words_in(" ".join(f"{scene.under} {scene.source}" for scene in new.scenes))
    for section in ("characters", "places"):
        old_members: dict[str, str] = getattr(base, section)
        new_members: dict[str, str] = getattr(new, section)
        kept = {name: look for name, look in old_members.items() if words_in(name) <= new_text}
        added = {name: look for name, look in new_members.items() if not words_in(name) <= old_text}
        setattr(new, section, kept | {name: added[name] for name in added if name not in kept})
    new.is_worded_as_before = True

"""Imports a file: reads it, asks any language model, and writes or updates the story."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from storyloom.errors import (
    KeyPath,
    Problem,
    StoryloomError,
    Where,
    counted,
    excerpt,
    listed,
    suggest,
    warn,
)
from storyloom.files import atomic
from storyloom.importing.imported import Imported
from storyloom.importing.language_model import LanguageModel
from storyloom.importing.reading import read_file
from storyloom.importing.report import Report
from storyloom.importing.revision import carry_over
from storyloom.importing.story_text import MARKS, marked, new_story_text
from storyloom.importing.updating import updated
from storyloom.story import Story
from storyloom.story.editing.ids import id_of
from storyloom.story.editing.problems import EditingProblem
from storyloom.story.editing.story_yaml import Data, StoryYaml
from storyloom.story.readers.formats import MAX_BYTES
from storyloom.story.readers.other_kinds import KINDS
from storyloom.story.readers.yaml_file import parse_yaml
from storyloom.story.series import cast_named_by, with_series

_PLAIN_STYLE = "a picture of"


def record_of(story_file: Path) -> Path:
    """Returns the file in which an import records what it read."""
    return story_file.with_suffix(".imported")


def import_file(
    file: Path,
    out: Path,
    kind: str | None = None,
    pages: int | None = None,
    llm: LanguageModel | None = None,
) -> Report:
    """Writes nothing unless the result is a valid story."""
    _check_choices(out, kind)
    atomic.check_writable(out.parent)
    new = read_file(file, kind, pages)
    base = _earlier_import(out)
    story = StoryYaml.new(out)
    if base:
        is_read_otherwise = base.kind == "prose" and (base.pages or new.kind != "prose")
        if is_read_otherwise and not kind and not pages:
            new = read_file(file, "prose", base.pages)
        story = _story_to_update(out)
        carry_over(base, new, [scene.id for scene in Story.read(out).scenes if scene.id])
    if llm:
        _ask(llm, new, _rewritten_or_removed(base, story.data))

    update = None
    if base:
        update = updated(story.data, base, new, cast_named_by(story.data, out))
        data = update.data
        text = story.text_for(data)
    else:
        data = _with_defaults(new)
        text = new_story_text(data, record_of(out))
    text = _with_marks(text, out, data, story.data, new)
    checked = _checked(text, file, out)
    story.write_text(text)
    atomic.write(record_of(out), new.model_dump_json(indent=1).encode())

    verb = "Updated" if base else "Wrote"
    scenes = counted(len(data["scenes"]), "scene")
    characters = counted(len(checked.characters), "character")
    summary = f"Read {file} as {KINDS[new.kind]}. {verb} {out}: {scenes}, {characters}."
    return Report(summary, update, new.guesses, list(_left_to_fill_in(text, data, new)))


def _check_choices(out: Path, kind: str | None) -> None:
    if out.suffix.lower() not in (".yaml", ".yml"):
        sentence = f"The story is YAML, so its name should end in .yaml, not {out}."
        raise StoryloomError(sentence, EditingProblem.NOT_YAML)
    if kind is not None and kind not in KINDS:
        sentence = f"There is no kind of file called {excerpt(kind)}. {suggest(kind, KINDS)}"
        raise StoryloomError(sentence, EditingProblem.UNKNOWN_KIND)


def _earlier_import(out: Path) -> Imported | None:
    if not out.exists():
        return None
    try:
        return Imported.model_validate_json(record_of(out).read_bytes())
    except (OSError, ValidationError):
        raise StoryloomError(
            f"{out} exists already, and without {record_of(out).name} as an earlier import wrote "
            "it, your edits cannot be told from the file's changes.",
            EditingProblem.CANNOT_UPDATE,
        ) from None


def _story_to_update(out: Path) -> StoryYaml:
    story = StoryYaml.read(out)
    if story is None:
        raise StoryloomError(f"{out} no longer has a list of scenes.", EditingProblem.CANNOT_UPDATE)
    return story


def _rewritten_or_removed(base: Imported | None, story: Data) -> set[str]:
    """Returns the ids of the imported scenes whose prompts the user has rewritten or removed."""
    if base is None:
        return set()
    prompts = _prompts_by_id(story)
    return {scene.id for scene in base.scenes if prompts.get(scene.id) != scene.prompt}


def _ask(llm: LanguageModel, imported: Imported, settled_ids: Collection[str]) -> None:
    is_cast_guessed = imported.kind == "prose" and not imported.cast_is_proposed
    needs_cast = bool(imported.undescribed) or is_cast_guessed
    pages = [
        index
        for index, scene in enumerate(imported.scenes)
        if scene.needs_prompt and scene.id not in settled_ids
    ]
    if needs_cast:
        llm.propose_cast(imported)
    if pages:
        llm.propose_prompts(imported, pages)
    if not needs_cast and not pages:
        warn(
            "The language model was not used: every scene has a prompt, and every character a "
            "description.",
            EditingProblem.LANGUAGE_MODEL_UNUSED,
        )


def _prompts_by_id(data: Data) -> dict[str, str | None]:
    return {scene["id"]: scene.get("prompt") for scene in data.get("scenes", ()) if id_of(scene)}


def _with_defaults(imported: Imported) -> Data:
    """Other tools' prompts already have their style. For the rest it is left to choose."""
    data = imported.story_data()
    head = {key: data.pop(key) for key in imported.head}
    if imported.kind != "prompts":
        head["style"] = _PLAIN_STYLE

    keys = {key for scene in data["scenes"] for key in scene}
    is_book = "caption" in keys and not keys & {"shot", "duration"}
    settings = {}
    if imported.characters:
        settings["method"] = "portraits"
    if imported.kind in ("screenplay", "shots") and not is_book:
        settings["size"] = "16:9"
    settings |= imported.settings
    return head | data | {"settings": settings or {"seed": "42"}}


def _with_marks(text: str, out: Path, data: Data, before: Data, imported: Imported) -> str:
    """Only values that this import wrote are marked, so that a mark the user removed stays away."""
    old_prompts = _prompts_by_id(before)
    imported_scenes = {scene.id: scene for scene in imported.scenes}
    needs_mark: dict[KeyPath, bool] = {}
    for index, scene in enumerate(data["scenes"]):
        if id_of(scene) in imported_scenes and old_prompts.get(scene["id"]) != scene.get("prompt"):
            needs_mark["scenes", index, "prompt"] = imported_scenes[scene["id"]].needs_prompt
    old_characters = before.get("characters") or {}
    for name, description in (data.get("characters") or {}).items():
        if description != old_characters.get(name):
            needs_mark["characters", name] = name in imported.undescribed
    return marked(text, out, needs_mark)


def _checked(text: str, file: Path, out: Path) -> Story:
    label = f"Nothing was written, as {file} gives no valid story"
    if len(text.encode()) > MAX_BYTES:
        sentence = "it would be over 1 MB, the limit for a story file."
        raise StoryloomError(sentence, where=Where(label=label))
    try:
        return Story.parse(with_series(parse_yaml(text, out)).data)
    except StoryloomError as error:
        where = error.problem.where
        labels = ": ".join(filter(None, (label, where.label)))
        raise error.at(replace(where, label=labels)) from None


def _left_to_fill_in(text: str, data: Data, imported: Imported) -> Iterator[Problem]:
    characters = data.get("characters") or {}
    undescribed = [
        name for name in imported.undescribed if characters.get(name) == imported.characters[name]
    ]
    if undescribed:
        yield Problem(f"How these look: {listed(undescribed)}.", EditingProblem.UNDESCRIBED)
    if not characters and not data.get("series"):
        yield Problem("The characters: none was found.", EditingProblem.NO_CHARACTERS)
    excerpts = text.count(MARKS["scenes"])
    if excerpts:
        yield Problem(
            f"{counted(excerpts, 'prompt')}. Each is an excerpt of its page: rewrite it as what "
            "the picture shows.",
            EditingProblem.EXCERPTS_AS_PROMPTS,
        )
    if data.get("style") == _PLAIN_STYLE:
        yield Problem("The style of the pictures.", EditingProblem.NO_STYLE)

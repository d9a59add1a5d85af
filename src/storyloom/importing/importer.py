"""Imports a file: reads it, asks any language model, and writes or updates the story."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from storyloom.errors import KeyPath, StoryloomError, excerpt, listed, suggest, warn
from storyloom.files import atomic
from storyloom.importing.imported import Imported, ImportedScene
from storyloom.importing.language_model import LanguageModel
from storyloom.importing.reading import read_file
from storyloom.importing.revision import Merge, carry_over
from storyloom.importing.story_text import MARKS, marked, new_story_text
from storyloom.story import Story
from storyloom.story.editing.rewriting import rewritten
from storyloom.story.readers.formats import MAX_BYTES, as_typed, read_text
from storyloom.story.readers.other_kinds import KINDS
from storyloom.story.readers.yaml_file import parse_yaml


@dataclass(frozen=True)
class Report:
    summary: str
    sections: dict[str, list[str]]


def import_file(
    file: Path,
    out: Path,
    kind: str | None = None,
    pages: int | None = None,
    llm: LanguageModel | None = None,
) -> Report:
    """Writes nothing unless the result is a valid story."""
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise StoryloomError(f"The story is YAML, so --out should end in .yaml, not {out}.")
    if kind not in (None, *KINDS):
        raise StoryloomError(
            f"There is no --kind {excerpt(str(kind))}. {suggest(str(kind), KINDS)}"
        )
    atomic.check_writable(out.parent)
    record = out.with_suffix(".imported")
    new = read_file(file, kind, pages)
    base = _earlier_import(out, record)
    if (
        base
        and base.kind == "prose"
        and not (kind or pages)
        and (base.pages or new.kind != "prose")
    ):
        new = read_file(file, "prose", base.pages)
    on_disk = read_text(out) if base else ""
    before: Any = parse_yaml(as_typed(on_disk), out).data if base else {"scenes": []}
    if base:
        ids = {scene.id or "" for scene in Story.read(out).scenes}
        try:
            carry_over(base, new, ids)
        except StoryloomError as error:
            raise StoryloomError(f"{error} To keep {out} as it is, give another --out.") from None
    if llm:
        prompts, earlier = _prompts_by_id(before), base.scenes if base else []
        _ask(llm, new, {scene.id for scene in earlier if prompts.get(scene.id) != scene.prompt})

    sections = {"Guessed:": new.guesses}
    if base:
        merge = Merge(base, new, before)
        data, text = merge.data, rewritten(as_typed(on_disk), merge.data, out)
        sections = {"Changed:": merge.changed or ["Nothing."], "Kept:": merge.kept} | sections
    else:
        data = _with_defaults(new)
        text = new_story_text(data, record)
    text = _with_marks(text, out, data, before, new)
    _check(text, file, out)
    if base and read_text(out) != on_disk:
        raise StoryloomError(f"{out} was changed during the import. Import again.")
    if text != as_typed(on_disk):
        atomic.write(out, text.replace("\n", "\r\n" if "\r\n" in on_disk else "\n").encode())
    atomic.write(record, new.model_dump_json(indent=1).encode())
    count, cast = len(data["scenes"]), len(data.get("characters") or ())
    summary = (
        f"Read {file} as {KINDS[new.kind]}. {'Updated' if base else 'Wrote'} {out}: "
        f"{count} scene{'s' * (count != 1)}, {cast} character{'s' * (cast != 1)}."
    )
    return Report(summary, sections | {"Left to fill in:": _left_to_fill_in(text, data, new)})


def _earlier_import(out: Path, record: Path) -> Imported | None:
    if not out.exists():
        return None
    try:
        return Imported.model_validate_json(record.read_bytes())
    except (OSError, ValidationError):
        raise StoryloomError(
            f"{out} exists already, and without {record.name} as an earlier import wrote it, your "
            "edits cannot be told from the file's changes. Give another --out."
        ) from None


def _ask(llm: LanguageModel, story: Imported, settled: set[str]) -> None:
    """`settled` has the ids of the scenes whose prompts the user has rewritten or removed."""
    needs_cast = story.undescribed or (story.kind == "prose" and not story.cast_is_proposed)
    pages = [k for k, own in enumerate(story.scenes) if own.needs_prompt and own.id not in settled]
    if needs_cast:
        llm.propose_cast(story)
    if pages:
        llm.propose_prompts(story, pages)
    if not (needs_cast or pages):
        warn("--llm was not used: every scene has a prompt, and every character a description.")


def _prompts_by_id(data: Any) -> dict[Any, Any]:
    return {own.get("id"): own.get("prompt") for own in data["scenes"] if isinstance(own, dict)}


def _with_defaults(story: Imported) -> dict[str, Any]:
    """Other tools' prompts already have their style. For the rest it is left to choose."""
    data = story.story_data()
    head = {key: data.pop(key) for key in story.head}
    keys = {key for scene in data["scenes"] for key in scene}
    is_book = "caption" in keys and not keys & {"shot", "duration"}
    is_board = story.kind in ("screenplay", "shots") and not is_book
    settings = {"method": "portraits"} if story.characters else {}
    settings |= {"size": "16:9"} if is_board else {}
    style = {} if story.kind == "prompts" else {"style": _PLAIN_STYLE}
    return head | style | data | {"settings": settings | story.settings or {"seed": "42"}}


_PLAIN_STYLE = "a picture of"


def _with_marks(text: str, out: Path, data: Any, before: Any, story: Imported) -> str:
    """Only values that this import wrote are marked, so that a mark the user removed stays away."""
    prompts = _prompts_by_id(before)
    scenes: dict[Any, ImportedScene] = {scene.id: scene for scene in story.scenes}
    new: dict[KeyPath, bool] = {
        ("scenes", index, "prompt"): scenes[own["id"]].needs_prompt
        for index, own in enumerate(data["scenes"])
        if isinstance(own, dict)
        and own.get("id") in scenes
        and prompts.get(own["id"]) != own["prompt"]
    }
    for name, description in (data.get("characters") or {}).items():
        if description != (before.get("characters") or {}).get(name):
            new["characters", name] = name in story.undescribed
    return marked(text, out, new, {location for location, needs in new.items() if needs})


def _check(text: str, file: Path, out: Path) -> None:
    try:
        if len(text.encode()) > MAX_BYTES:
            raise StoryloomError("it would be over 1 MB, the limit for a story file.")
        Story.parse(parse_yaml(text, out).data)
    except StoryloomError as error:
        raise StoryloomError(
            f"Nothing was written, as {file} gives no valid story: {error}"
        ) from None


def _left_to_fill_in(text: str, data: dict[str, Any], story: Imported) -> list[str]:
    characters = data.get("characters") or {}
    bare = [name for name in story.undescribed if characters.get(name) == story.characters[name]]
    left = [f"How these look, each marked TODO: {listed(bare)}."] * bool(bare)
    if not characters:
        left.append("The characters: none was found. Add them under `characters`.")
    if count := text.count(MARKS["scenes"]):
        left.append(
            f"{count} prompt{'s' * (count > 1)}, marked TODO. Each is an excerpt of its page: "
            "rewrite it as what the picture shows, or import again with --llm."
        )
    return left + ["The style of the pictures."] * (data.get("style") == _PLAIN_STYLE)

"""Keeps the page's document on disk: in the story file, and anything half written beside it."""

import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from storyloom.builtin import EXAMPLE_STORY
from storyloom.errors import StoryloomError
from storyloom.files import atomic
from storyloom.story import Story
from storyloom.story.editing.rewriting import dumped, rewritten
from storyloom.story.readers.formats import MAX_BYTES, as_typed, is_yaml, read_text
from storyloom.story.readers.yaml_file import parse_yaml
from storyloom.studio.document import Data, Problem, for_file, for_page, has_picture, whole_part

DRAFT = ".storyloom-draft.json"


class StoryFile:
    def __init__(
        self, folder: Path, file: Path | None, story: Story | None, reserved_ids: Collection[str]
    ) -> None:
        """A story that is not in YAML of its own is copied at the first edit."""
        self.source, self._draft = file, folder / DRAFT
        self._seen = read_text(file) if file else None
        if file and self._seen and _is_own_yaml(file, as_typed(self._seen)):
            self.file, self._text = file, as_typed(self._seen).removesuffix("\n") + "\n"
        else:
            names = (folder / f"story{f'-{n}' * (n > 1)}.yaml" for n in count(1))
            self.file = next(own for own in names if not own.exists())
            self._text = yaml_text(as_written(story)) if story else ""
        data: Any = parse_yaml(self._text, self.file).data if self._text else {}
        self._data: Data = data
        self.saved = self.document = for_page(self._data, reserved_ids)
        self.problems: list[Problem] = []
        with suppress(OSError, ValueError, LookupError, TypeError):
            draft = json.loads(self._draft.read_bytes())
            is_same = for_file(self.saved, {}) == for_file(draft["saved"], {})
            base = self.saved if is_same else draft["saved"]
            self.document = _with_draft(self.saved, base, draft["document"])
            self.problems = whole_part(self.document, self.saved)[1]

    @property
    def revision(self) -> str:
        return hashlib.sha256(json.dumps(self.document).encode()).hexdigest()[:16]

    @property
    def drawn_ids(self) -> list[str]:
        """The ids of the saved scenes that have a picture, in order."""
        return [scene["id"] for scene in self.saved["scenes"] if has_picture(scene)]

    @property
    def is_outdated(self) -> bool:
        """Whether another program has changed the file."""
        file = self.source or self.file
        return (read_text(file) if file.exists() else None) != self._seen

    def write_ids(self) -> None:
        if self.saved["scenes"]:
            self._write(self.saved)

    def save(self, document: Data) -> None:
        if len(json.dumps(document, ensure_ascii=False).encode()) > MAX_BYTES:
            raise StoryloomError("The story is over 1 MB, which is the limit. Shorten it.")
        whole, problems = whole_part(document, self.saved)
        try:
            if whole:
                self._write(whole)
        except StoryloomError as error:
            problems.append(Problem((), str(error)))
        if document == self.saved:
            self._draft.unlink(missing_ok=True)
        else:
            atomic.write(
                self._draft, json.dumps({"saved": self.saved, "document": document}).encode()
            )
        self.document, self.problems = document, problems

    def _write(self, document: Data) -> None:
        if (data := for_file(document, self._data)) != self._data or self.source != self.file:
            text = rewritten(self._text, data, self.file) if self._text else yaml_text(data)
            on_disk = _spaced_like(self._seen or "", text)
            atomic.write(self.file, on_disk.encode())
            self.source, self._seen, self._text, self._data = self.file, on_disk, text, data
        self.saved = document


def yaml_text(data: Data) -> str:
    return "\n".join([*dumped(data, flow=False), ""])


def _with_draft(in_file: Any, saved: Any, draft: Any, is_scenes: bool = False) -> Any:
    """A three-way merge, for a file that was changed after the draft. The file's changes win."""
    if in_file == saved or draft == saved:
        return draft if in_file == saved else in_file
    if all(isinstance(own, dict) for own in (in_file, saved, draft)):
        merged = {
            key: _with_draft(in_file.get(key), saved.get(key), draft.get(key), key == "scenes")
            for key in in_file | draft
        }
        return {key: value for key, value in merged.items() if value is not None}
    if is_scenes and isinstance(draft, list):
        now, was, mine = ({own["id"]: own for own in side} for side in (in_file, saved, draft))
        return list(_with_draft(now, was, mine).values())
    return in_file


def as_written(story: Story) -> Data:
    # As the story reader gives it, with every value as text.
    text = story.model_dump_json(exclude_defaults=True)
    data: Data = json.loads(text, object_hook=_switches_as_text, parse_int=str, parse_float=str)
    if data["scenes"][-1].get("layout") == "cover":
        data["cover"] = {k: own for k, own in data["scenes"].pop().items() if k != "layout"}
    for page in reversed(data.pop("text_pages", ())):
        data["scenes"].insert(int(page.pop("before", 0)), page)
    return data


def _switches_as_text(record: Data) -> Data:
    return {k: str(own).lower() if isinstance(own, bool) else own for k, own in record.items()}


def _spaced_like(original: str, text: str) -> str:
    """Puts back the line endings and non-breaking spaces that reading takes out."""
    typed = {as_typed(line): line for line in original.splitlines() if "\u00a0" in line}
    ending = "\r\n" if "\r\n" in original else "\n"
    return ending.join(typed.get(line, line) for line in text.split("\n"))


def _is_own_yaml(file: Path, text: str) -> bool:
    if file.resolve() == EXAMPLE_STORY.resolve():  # the demo's story belongs to the package
        return False
    data = is_yaml(file, text) and parse_yaml(text, file).data
    return isinstance(data, dict) and isinstance(data.get("scenes"), list)

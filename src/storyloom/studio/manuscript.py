"""One tab's hold on the story file. Each edit is saved if it leaves a whole story."""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

import yaml

from storyloom.errors import StoryloomError
from storyloom.files import atomic
from storyloom.planning.scenes import DEFAULT_SEED
from storyloom.project.matching import Edit
from storyloom.story import Settings, Story
from storyloom.story.readers.formats import MAX_BYTES, as_typed, is_yaml, read_text
from storyloom.story.readers.yaml_file import parse_yaml
from storyloom.story.rewriting import rewritten
from storyloom.studio.desk import Desk
from storyloom.studio.draft import SETTINGS, Draft, Form

_SAVING = Lock()


class Manuscript:
    def __init__(self, desk: Desk) -> None:
        commission, file = desk.commission(), desk.story_file()
        self._desk, self._on_disk = desk, read_text(file) if file else None
        if file and self._on_disk and _is_own_yaml(file, as_typed(self._on_disk)):
            self.file, self._text = file, as_typed(self._on_disk).removesuffix("\n") + "\n"
        else:  # the first edit makes a copy, and leaves the original as it is
            names = (desk.folder / f"story{f'-{n}' * (n > 1)}.yaml" for n in count(1))
            self.file, self._on_disk = next(own for own in names if not own.exists()), None
            whole = commission.story.model_dump(mode="json", exclude_defaults=True)
            self._text = yaml.safe_dump(whole, allow_unicode=True, sort_keys=False)
        data: Any = parse_yaml(self._text, self.file).data
        self.draft, self._saved = Draft(data), self._text
        self._flags, self._settings = commission.flags, _shown(commission.effective_story.settings)
        self._dropped_flags: set[str] = set()
        self.revision = 0
        self.refilled = dict.fromkeys(self.form(), 0)
        """When each box was last refilled. What an older form holds for it is passed over."""

    def form(self) -> Form:
        return self.draft.words() | self._settings

    def previewed(self, form: Form) -> tuple[Story, int]:
        """The story as the boxes would leave it, under the project's flags, and their scene."""
        draft, changed = self._with(form)
        story = _story(draft).with_absolute_paths(self.file.parent)
        flags = self._flags.model_copy(update=dict.fromkeys(changed.keys() & SETTINGS))
        return story.with_settings(
            story.settings.with_flags(flags).with_random_seed(0)
        ), draft.scene

    def edit(self, form: Form, change: Callable[[Draft], None] | None = None) -> None:
        """Take in the boxes, then make a change. If either is refused, the boxes stay as typed."""
        draft, changed = self._with(form)
        typed, names = self.form() | changed, self.draft.names
        self._keep(draft)
        chosen = {key: changed[key] for key in SETTINGS if key in changed}
        self._settings |= chosen
        self._dropped_flags |= {key for key in chosen if getattr(self._flags, key) is not None}
        self._flags = self._flags.model_copy(update=dict.fromkeys(chosen))
        try:
            if change:
                change(draft := draft.copy())
                self._keep(draft)
        finally:
            # No other box, since the user may be typing in it.
            outdated = {key for key, own in self.form().items() if own != typed[key]}
            if outdated := outdated | ({"cast"} if names != self.draft.names else set()):
                self.revision += 1
                self.refilled |= dict.fromkeys(outdated, self.revision)

    def save(self) -> None:
        """Raises why it cannot, yet."""
        with _SAVING:
            if self._text == self._saved and not self._dropped_flags:
                return
            _story(self.draft)
            text = _spaced_like(self._on_disk or "", self._text)
            if len(content := text.encode()) > MAX_BYTES:
                raise StoryloomError("the story is larger than 1 MB, the limit for a story file.")
            if (read_text(self.file) if self.file.exists() else None) != self._on_disk:
                raise StoryloomError(
                    f"{self.file.name} was changed in another tab or program. Copy what you have "
                    "just typed, then load this page again."
                )
            before = self._desk.scene_keys()
            atomic.write(self.file, content)
            self._on_disk = text
            keys = [before[k] if before and k is not None else None for k in self.draft.origins]
            self.draft.note_saved()
            edit = Edit(Story.read(self.file), tuple(keys), frozenset(before) - set(keys))
            self._desk.follow(self.file, self._dropped_flags, edit)
            self._saved, self._dropped_flags = self._text, set()

    def _with(self, form: Form) -> tuple[Draft, Form]:
        draft, before = self.draft.copy(), self.form()
        current = (key for key in before if form["revision"] >= self.refilled[key])
        typed = {key: _tidy(key, form[key]) for key in current}
        changed = {key: value for key, value in typed.items() if value != _tidy(key, before[key])}
        for key in sorted(changed, key="name".__eq__):  # a new name also changes the prompt
            draft.write(key, changed[key])
        return draft, changed

    def _keep(self, draft: Draft) -> None:
        if repr(draft.data) != repr(self.draft.data):
            self._text = rewritten(self._text, draft.data, self.file)
        self.draft = draft


def _story(draft: Draft) -> Story:
    return Story.parse({key: value for key, value in draft.data.items() if key != "$schema"})


def _spaced_like(original: str, text: str) -> str:
    """Put back the line endings and non-breaking spaces that reading takes out."""
    typed = {as_typed(line): line for line in original.splitlines() if "\u00a0" in line}
    ending = "\r\n" if "\r\n" in original else "\n"
    return ending.join(typed.get(line, line) for line in text.split("\n"))


def _is_own_yaml(file: Path, text: str) -> bool:
    data = is_yaml(file, text) and parse_yaml(text, file).data
    return isinstance(data, dict) and "characters" in data


def _shown(settings: Settings) -> Form:
    return {
        "model": settings.model_name,
        "method": settings.method or "",
        "seed": str(DEFAULT_SEED if settings.seed is None else settings.seed),
        "draft": bool(settings.draft),
    }


def _tidy(key: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return value.strip() if key == "caption" else " ".join(value.split())

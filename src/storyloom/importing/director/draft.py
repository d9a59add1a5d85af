"""A story while it is directed: what its scenes say, and which of its values are the user's."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from storyloom.errors import StoryloomError
from storyloom.importing.director.answers import words_of
from storyloom.importing.director.tokens import cut
from storyloom.importing.imported import UNDESCRIBED
from storyloom.story import Story
from storyloom.story.editing.ids import has_picture
from storyloom.story.editing.long_form import SECTIONS, written_out
from storyloom.story.editing.story_yaml import Data
from storyloom.story.guesses import GUESSED, Source, marked_keys, with_marks
from storyloom.story.readers.document import Document
from storyloom.story.series import cast_named_by, names_in, with_series
from storyloom.story.text import MAX_LENGTH

STAND_INS = {"characters": UNDESCRIBED, "places": "a place", "things": "an object"}
_BEFORE_THE_PROMPT = ("id", "heading", "action", "shot")


def with_values(entry: Data, values: Data, source: Source) -> Data:
    """Returns the entry with those values, marked. A value of None removes its key."""
    marks = marked_keys(entry) | dict.fromkeys(values, source)
    removed = [key for key in values if values[key] is None]
    changed = {key: value for key, value in (entry | values).items() if key not in removed}
    if "shot" in values and "shot" not in entry:
        changed = {key: changed[key] for key in _BEFORE_THE_PROMPT if key in changed} | changed
    return with_marks(changed, marks)


class Draft:
    """It is always a valid story. A value that the user deleted has a guess in its place."""

    def __init__(self, document: Document) -> None:
        data: Any = deepcopy(document.data)
        self.data: Data = data
        self._file: Path = document.path
        self.in_series = names_in(cast_named_by(self.data, self._file))
        """In lower case."""
        self._fill_in()
        story_data = {key: value for key, value in self.data.items() if key != "$schema"}
        filled = with_series(Document(self._file, story_data, document.lines))
        self.story = Story.parse(filled.data, filled.where)
        self._joined: Any = filled.data
        self.positions = [index for index, scene in enumerate(self.scenes) if has_picture(scene)]
        """Where each of `story.scenes`, but for a cover, is in `scenes`."""

    @property
    def scenes(self) -> list[Any]:
        """As they are typed, with the pages that have no picture."""
        scenes: list[Any] = self.data["scenes"]
        return scenes

    def scene(self, index: int) -> Data:
        return written_out(self.scenes[self.positions[index]], "prompt")

    def set_scene(self, index: int, scene: Data) -> None:
        self.scenes[self.positions[index]] = scene

    def members(self) -> Iterator[tuple[str, str, Data]]:
        """Yields the section, name and entry of each member that is not from a series."""
        for section in SECTIONS:
            for name, entry in list((self.data.get(section) or {}).items()):
                if name.casefold() not in self.in_series:
                    yield section, name, written_out(entry, "description")

    def set_member(self, section: str, name: str, entry: Data) -> bool:
        """Returns False, and changes nothing, if the story would not be valid with it."""
        members = (self._joined.get(section) or {}) | {name: entry}
        # A scene's own descriptions must not name the member either.
        trials = [
            {"prompt": "a picture", "characters": scene.characters}
            for scene in self.story.scenes
            if scene.characters
        ]
        try:
            Story.parse(
                self._look() | {section: members, "scenes": trials or [{"prompt": "a picture"}]}
            )
        except StoryloomError:
            return False
        self._joined = self._joined | {section: members}
        typed = (self.data.get(section) or {}) | {name: entry}
        if section in self.data:
            self.data[section] = typed
        else:
            keys = list(self.data)
            keys.insert(keys.index("scenes"), section)
            self.data = {key: self.data.get(key, typed) for key in keys}
        return True

    def remove_member(self, section: str, name: str) -> None:
        kept = {key: entry for key, entry in self._joined[section].items() if key != name}
        self._joined = self._joined | {section: kept}
        self.data[section] = {
            key: entry for key, entry in self.data[section].items() if key != name
        }
        if not self.data[section]:
            del self.data[section]

    def with_only(self, scene: Data) -> Story:
        """The story with that one scene. It raises if the scene is not valid."""
        return Story.parse(self._look() | {"scenes": [scene]})

    def read_again(self) -> None:
        self.story = Story.parse(self._joined | {"scenes": self.scenes})

    def _look(self) -> Data:
        return {key: self._joined[key] for key in ("style", *SECTIONS) if self._joined.get(key)}

    def _fill_in(self) -> None:
        for section in SECTIONS:
            if not isinstance(self.data.get(section) or {}, dict):
                return  # reading the story reports it
        for section, name, entry in self.members():
            if not entry.get("description"):
                stand_in = {"description": STAND_INS[section]}
                self.data[section][name] = with_values(entry, stand_in, GUESSED)
        for position, scene in enumerate(self.scenes):
            if isinstance(scene, dict) and has_picture(scene) and not scene.get("prompt"):
                prompt = _stand_in_prompt(scene)
                if prompt:
                    self.scenes[position] = with_values(scene, {"prompt": prompt}, GUESSED)

    def words(self, index: int) -> dict[str, str]:
        """What the author wrote for a scene, by the names that the model is told."""
        scene = self.story.scenes[index]
        speeches = [f"{each.speaker}: {each.text}".lstrip(": ") for each in scene.dialogue or ()]
        is_prompt_marked = "prompt" in marked_keys(self.scene(index))
        has_other_words = scene.action or scene.caption
        words = {
            "heading": scene.heading,
            "picture": None if is_prompt_marked else scene.prompt,
            "action": scene.action if has_other_words or not is_prompt_marked else scene.prompt,
            "text": scene.caption,
            "dialogue": "\n".join(speeches),
            "notes": scene.notes,
        }
        return {key: str(text) for key, text in words.items() if text}

    def passages(self) -> Iterator[tuple[int, str]]:
        """Yields all of the story's text, each passage with the number of its scene."""
        texts: dict[int, list[str]] = {}
        for page in self.story.text_pages:
            texts.setdefault(page.before, []).append(page.caption or "")
        for index in range(len(self.positions) + 1):
            lines = texts.get(index, [])
            if index < len(self.positions):
                lines += [f"{key}: {text}" for key, text in self.words(index).items()]
            if any(lines):
                yield index + 1, "\n".join(lines)


def _stand_in_prompt(scene: Data) -> str:
    words = scene.get("action") or scene.get("caption")
    if isinstance(words, dict):  # it is in several languages
        words = next(iter(words.values()))
    if not isinstance(words, str):
        return ""
    prompt = words_of(cut(words, 300), MAX_LENGTH)
    # A place or thing can have a state only if the prompt names it.
    states = scene.get("states")
    with_states: Sequence[str] = list(states) if isinstance(states, dict) else []
    return ", ".join([prompt, *(name for name in with_states if name not in prompt)])

"""A story as one tab has it: plain data, which need not be a whole story between two edits."""

from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from storyloom.errors import StoryloomError, excerpt
from storyloom.story.cast import Cast

SETTINGS = ("model", "method", "seed", "draft")
NOBODY = ""
"""In the Cast box it stands for `cast: []`, and no tick for no `cast` at all."""

Form = dict[str, Any]
"""What the page's boxes hold, by name."""


@dataclass
class Draft:
    data: dict[str, Any]
    scene: int = 0
    character: int = 0
    """The scene and the character in the boxes, by index."""
    origins: list[int | None] = field(init=False)
    """For each scene, its index when the story was last saved, or None if it is new."""

    def __post_init__(self) -> None:
        self.note_saved()

    def note_saved(self) -> None:
        self.origins = list(range(len(self.data["scenes"])))

    def copy(self) -> "Draft":
        return deepcopy(self)

    @property
    def names(self) -> list[str]:
        return list(self.data["characters"])

    @property
    def prompts(self) -> list[str]:
        return [_fields(scene, "prompt").get("prompt") or "" for scene in self.data["scenes"]]

    def words(self) -> Form:
        name, scene = self.names[self.character], self._scene(self.scene)
        character = _fields(self.data["characters"][name], "description")
        texts = {key: self.data.get(key) for key in ("title", "style")}
        texts |= {key: scene.get(key) for key in ("prompt", "caption")}
        texts |= {"name": name, "description": character.get("description")}
        spelt = {own.casefold(): own for own in self.names}
        cast = [spelt.get(own.casefold(), own) for own in _listed(scene.get("cast"))]
        cast = [NOBODY] if scene.get("cast") == [] else cast
        return {key: text or "" for key, text in texts.items()} | {"cast": cast}

    def write(self, key: str, value: Any) -> None:
        """Put in what a box holds."""
        if key in SETTINGS:
            word = ("on" if value else "off") if isinstance(value, bool) else value
            self.data["settings"] = _with(self.data.get("settings") or {}, "", key, word)
        elif key == "name":
            self._rename(self.names[self.character], value)
        elif key == "description":
            self.describe(self.names[self.character], key, value)
        elif key in ("title", "style"):
            self.data[key] = value
        elif key == "cast":
            just_nobody = NOBODY in value and (value == [NOBODY] or self.words()[key] != [NOBODY])
            names = [name for name in value if name != NOBODY]
            self._set(self.scene, key, [] if just_nobody else names or None)
        else:
            self._set(self.scene, key, value)

    def describe(self, name: str, key: str, value: str) -> None:
        characters = self.data["characters"]
        if name not in characters:
            raise StoryloomError(f"The story has no character {excerpt(name)} any more.")
        characters[name] = _with(characters[name], "description", key, value)

    def add_scene(self) -> None:
        self.scene += 1
        self.data["scenes"].insert(self.scene, {"prompt": ""})
        self.origins.insert(self.scene, None)

    def remove_scene(self) -> None:
        if len(scenes := self.data["scenes"]) == 1:
            raise StoryloomError("A story needs at least one scene.")
        del scenes[self.scene], self.origins[self.scene]
        self.scene = min(self.scene, len(scenes) - 1)

    def move_scene(self, by: int) -> None:
        scenes, place = self.data["scenes"], self.scene + by
        if 0 <= place < len(scenes):
            scenes.insert(place, scenes.pop(self.scene))
            self.origins.insert(place, self.origins.pop(self.scene))
            self.scene = place

    def add_character(self) -> None:
        if len(names := self.names) == 1:  # who was in every scene without being named
            for index, prompt in enumerate(self.prompts):
                if self._scene(index).get("cast") is None and not self._cast().names_in(prompt):
                    self._set(index, "cast", list(names))
        name = next(own for n in count(len(names) + 1) if (own := f"Character {n}") not in names)
        self.data["characters"][name], self.character = "", len(names)

    def remove_character(self) -> None:
        if len(self.names) == 1:
            raise StoryloomError("A story needs at least one character.")
        name = self.names[self.character]
        for index, prompt in enumerate(self.prompts):
            listed = (own for key in _NAMING for own in _listed(self._scene(index).get(key)))
            if name.casefold() in map(str.casefold, (*self._cast().names_in(prompt), *listed)):
                raise StoryloomError(f"{excerpt(name)} is in scene {index + 1}. Change that first.")
        del self.data["characters"][name]
        self.character = min(self.character, len(self.names) - 1)

    def _rename(self, old: str, new: str) -> None:
        """In prompts too, where the old name would become a word for the model to draw."""
        if not new or new.casefold() in (own.casefold() for own in self.names if own != old):
            raise StoryloomError(f"{excerpt(old)} needs a name, and one that nobody else has.")

        def renamed(names: Any) -> Any:
            if isinstance(names, dict):
                return dict(zip(renamed(list(names)), names.values(), strict=True))
            return [new if own.casefold() == old.casefold() else own for own in _listed(names)]

        cast = self._cast()
        for index, prompt in enumerate(self.prompts):
            self._set(index, "prompt", cast.renamed(prompt, old, new))
            for key, names in self._scene(index).items():
                if key in _NAMING and _listed(names) != list(renamed(names)):
                    self._set(index, key, renamed(names))
        self.data["characters"] = renamed(self.data["characters"])

    def _cast(self) -> Cast:
        """For its names alone, since descriptions may be half written."""
        return Cast(dict.fromkeys(self.names, "?"))

    def _scene(self, index: int) -> dict[str, Any]:
        return _fields(self.data["scenes"][index], "prompt")

    def _set(self, index: int, key: str, value: Any) -> None:
        self.data["scenes"][index] = _with(self.data["scenes"][index], "prompt", key, value)


_NAMING = ("cast", "characters", "regions")


def _fields(record: Any, short: str) -> dict[str, Any]:
    """Bare text stands for a record that has only the key `short`."""
    return {short: record} if isinstance(record, str) else dict(record)


def _with(record: Any, short: str, key: str, value: Any) -> Any:
    if isinstance(record, str) and key == short:
        return value
    changed = _fields(record, short) | {key: value}
    blank = value in ("", None) and key != short
    return {k: own for k, own in changed.items() if k != key or not blank}


def _listed(names: Any) -> list[str]:
    return [own.strip() for own in (names.split(",") if isinstance(names, str) else names or ())]

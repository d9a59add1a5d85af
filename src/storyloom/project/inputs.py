"""What the user gave for a picture, and how that differs from what a take was drawn with.

Each input is kept twice: as the user gave it, and as the effect that it had. A take is stale only
where both have changed. So a new wording or default of ours changes nothing, and neither does an
edit with no effect, such as renaming a character.
"""

from dataclasses import dataclass
from typing import Any

from pydantic import Field, JsonValue
from pydantic_core import to_jsonable_python

from storyloom.errors import excerpt
from storyloom.files.record import Record

UNKNOWN = {"unknown": True}
"""A value that the stored data cannot tell. It equals nothing."""

WORDS = ("prompt", "shot", "style", "cast", "others", "noun", "style_picture", "sketch")
"""The inputs from which the model's prompt is made."""

_REASONS = {
    "model": "the model changed",
    "config": "the config changed",
    "vae": "the VAE changed",
    "lora": "the LoRAs changed",
    "embedding": "the embeddings changed",
    "preset": "the preset, prediction or embedding's word changed",
    "reference": "a reference picture, or how it is used, changed",
    "ip_adapter": "a reference picture, or how it is used, changed",
    "control": "the control picture, or how it is used, changed",
    "controlnet": "the control picture, or how it is used, changed",
    "prompt": "the prompt changed",
    "shot": "the shot changed",
    "style": "the style or cast changed",
    "cast": "the style or cast changed",
    "others": "a place or thing changed",
    "seen": "the words for a portrait changed",
    "photo": "the photo changed",
    "noun": "a noun changed",
    "style_picture": "the style picture changed",
    "sketch": "the sketch changed",
    "method": "the method changed",
    "set": "the method changed",
    "regions": "the regions changed",
    "seed": "the seed changed",
    "scene_seed": "the seed changed",
    "steps": "the steps changed",
    "fast": "fast drawing changed",
    "guidance": "the guidance changed",
    "size": "the size changed",
    "layout": "the size changed",
    "quality": "the quality changed",
    "negative": "the negative changed",
    "sampler": "the sampler changed",
    "freeu": "FreeU changed",
    "clip_skip": "the clip skip changed",
}
_WITH_VALUES = ("seed", "scene_seed", "steps", "fast", "guidance", "size", "layout", "negative")


class Input(Record):
    given: JsonValue = None
    """It is None if the user gave nothing."""
    effect: JsonValue = None

    @classmethod
    def of(cls, given: Any, effect: Any) -> "Input":
        return cls(given=to_jsonable_python(given), effect=to_jsonable_python(effect))

    def is_like(self, other: "Input") -> bool:
        same_given = self.given == other.given != UNKNOWN
        same_effect = self.effect == other.effect != UNKNOWN
        return same_given or same_effect


class Inputs(Record):
    opening: str
    words: str
    """The two parts of the model's prompt: what comes before the scene, and the scene."""
    values: dict[str, Input]
    """By name. One that was not given, and so had no effect, is left out."""
    portraits: dict[str, str] = Field(default_factory=dict)
    """The digest of each picture that it is drawn from, by name."""
    own_portraits: tuple[str, ...] = ()
    """The names of those that are the user's own files."""
    other_portraits: dict[str, str] = Field(default_factory=dict, exclude=True)
    """The digests of those that another release might draw it from."""
    leads: tuple["Inputs", ...] = ()
    """Those of the earlier scenes that it attends to."""
    most_leads: int = 0
    is_draft: bool = False

    @property
    def text(self) -> str:
        return f"{self.opening} {self.words}".strip()

    def value(self, name: str) -> Input:
        return self.values.get(name, _NOT_GIVEN)


_NOT_GIVEN = Input()


@dataclass(frozen=True)
class Change:
    reason: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.reason} {self.detail}".rstrip()


def changes(drawn: Inputs, wanted: Inputs) -> list[Change]:
    """Lists why a take that was drawn with those inputs is stale."""
    found = _changes_at_full_steps(drawn, wanted)
    if drawn.is_draft and not wanted.is_draft:  # but a finished take serves for a draft
        return [Change("it is a draft"), *found]
    return found


def changed_names(drawn: Inputs, wanted: Inputs) -> list[str]:
    has_same_prompt = (drawn.opening, drawn.words) == (wanted.opening, wanted.words)
    return [
        name
        for name in _REASONS
        if not (has_same_prompt and name in WORDS)
        and not drawn.value(name).is_like(wanted.value(name))
    ]


def _changes_at_full_steps(drawn: Inputs, wanted: Inputs) -> list[Change]:
    names = changed_names(drawn, wanted)
    by_reason = {_REASONS[name]: _detail(name, drawn, wanted) for name in names}
    found = [Change(reason, detail) for reason, detail in by_reason.items()]
    has_other_sources = {"cast", "others", "style", "method", "photo"} & set(names)
    if not has_other_sources and _portraits_changed(drawn, wanted):
        noun = "a portrait or sketch" if "sketch" in drawn.portraits else "a portrait"
        if "photo" in drawn.portraits:
            noun = "the photo or the style picture" if len(drawn.portraits) > 1 else "the photo"
        found.append(Change(f"{noun} changed"))
    if not found and _leads_changed(drawn, wanted):
        found.append(Change("the first scenes, which it attends to, changed"))
    return found


def _portraits_changed(drawn: Inputs, wanted: Inputs) -> bool:
    """A portrait that has no picture now, and so no digest, is not known to have changed."""
    in_both = [name for name in drawn.portraits if name in wanted.portraits]
    if in_both != [name for name in wanted.portraits if name in drawn.portraits]:
        return True
    current = wanted.other_portraits | wanted.portraits
    for name, digest in drawn.portraits.items():
        candidates = [current[name]] if name in current else list(current.values())
        if candidates and digest not in candidates and "" not in candidates:
            return True
        is_no_longer_given = name in drawn.own_portraits and name not in wanted.own_portraits
        if is_no_longer_given and current.get(name) == "":
            return True
    return False


def _leads_changed(drawn: Inputs, wanted: Inputs) -> bool:
    most = min(drawn.most_leads, wanted.most_leads)
    before = drawn.leads[:most]
    now = wanted.leads[:most]
    return len(before) != len(now) or any(map(_changes_at_full_steps, before, now))


def _detail(name: str, drawn: Inputs, wanted: Inputs) -> str:
    before = drawn.value(name)
    if name == "prompt":
        return f"(was {_shown(drawn.words if before.given == UNKNOWN else before.given)})"
    if name in ("style", "cast") and drawn.opening == wanted.opening:
        return f"(was {_shown(drawn.words)})" if drawn.words != wanted.words else ""
    if name in ("style", "cast") and drawn.opening:
        return f"(was {_shown(drawn.opening)})"
    if name == "shot":
        return f"(was {_shown(before.effect)})"
    if name in _WITH_VALUES:
        return f"from {_shown(before.effect)} to {_shown(wanted.value(name).effect)}"
    return ""


def _shown(value: object) -> str:
    if value is None:
        return "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return "x".join(map(str, value))
    return excerpt(value) if isinstance(value, str) else str(value)

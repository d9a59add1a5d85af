"""Recognises the prompts that formats 1 and 2 made from a story's words.

A project stored the prompts of most methods beside each scene. It did not store those of
`reference`, which are recognised by a pattern: the author's words, with any of the words of a
description wherever a name stood.
"""

import re
from collections.abc import Sequence
from typing import Any

from storyloom.planning.portraits import Portrait
from storyloom.story import Story
from storyloom.story.regions import Box

Data = dict[str, Any]

_PORTRAITS = {
    "character": ("A full-length picture of ", ", alone on a plain white background."),
    "place": ("A wide view of ", ", with nobody in it."),
    "thing": ("A picture of ", ", on its own on a plain white background."),
}
_VARIANT = " It is the same character as in image 1, with the same face and body."
_USES = {
    "style": "use only the art style of image {}, and none of its content",
    "sketch": "follow only the layout and poses of image {}, and not its style",
}
_POSITION = "(?:at the (?:top|bottom) )?on the (?:left|right)|at the (?:top|bottom)|in the centre"


def words_of(shot: Data) -> str:
    return str(shot["prompt"]["scenes"][shot["target"]])


def is_portrait(shot: Data) -> bool:
    if "reference" in shot["method"]:
        return shot["method"]["noise"] == "shared" and description_in(shot) is not None
    return not words_of(shot)


def description_in(shot: Data) -> str | None:
    """What a portrait of `reference` shows."""
    words = words_of(shot).removesuffix(_VARIANT)
    for start, end in _PORTRAITS.values():
        if words.startswith(start) and words.endswith(end):
            return words.removeprefix(start).removesuffix(end)
    return None


def positions_in(words: str) -> list[str]:
    return re.findall(rf" is ({_POSITION})\.(?=(?:[^.]* is (?:{_POSITION})\.)*$)", words)


def position(region: Box) -> str:
    left, top, right, bottom = region
    across = ("on the left", "", "on the right")[int(1.5 * (left + right))]
    down = ("at the top", "", "at the bottom")[int(1.5 * (top + bottom))]
    return f"{down} {across}".strip() or "in the centre"


def has_identity(shot: Data, style: str, descriptions: Sequence[str]) -> bool:
    identity = f"{style} {' and '.join(descriptions)}".strip()
    if "framing" in shot:
        identity = f"{shot['framing']}, {identity}".strip()
    return bool(shot["prompt"]["identity"] == identity)


def has_words(shot: Data, version: int, stored: str, descriptions: Sequence[str]) -> bool:
    """`stored` is the scene's `encoded`: its cast's descriptions, and then its words."""
    drawn = words_of(shot)
    wanted = stored.removeprefix(f"{' and '.join(descriptions)} ")
    identity = shot["prompt"]["identity"]
    if version > 1 or "(" not in identity:
        return drawn == wanted
    # Format 1 did not read weights, so it shortened `a (red fox:1.2)` to `the fox:1.2)`.
    described = set(re.findall(r"\w+", identity))
    return _words_besides(drawn, described) == _words_besides(wanted, described)


def has_opening(shot: Data, style: str, shown: Sequence[Portrait]) -> bool:
    """Whether a prompt of `reference` introduces these pictures, in that style."""
    pattern = _exactly(shot.get("framing", ""))
    for number, portrait in enumerate(shown, 1):
        if portrait.is_named:
            pattern += _exactly(f"image {number} shows") + _description(portrait)
        else:
            pattern += _exactly(_USES[portrait.kind].format(number))
    pattern += f"(?:{_exactly('draw a new picture with exactly the same look')}s?)?"
    style = re.sub(r"\s+of$|[\s,:]+$", "", style)
    if style.lower() not in ("", "a picture", "an image"):
        pattern += _exactly(f"style: {style}")
    return bool(re.fullmatch(pattern, _squashed(shot["prompt"]["identity"])))


def shows(shot: Data, portrait: Portrait) -> bool:
    """Whether a portrait of `reference` is of this."""
    is_of_its_kind = words_of(shot).startswith(_PORTRAITS[portrait.kind][0])
    description = _squashed(description_in(shot) or "")
    return is_of_its_kind and bool(re.fullmatch(_description(portrait), description))


def has_sentence(shot: Data, story: Story, index: int, portraits: Sequence[Portrait]) -> bool:
    """Whether a prompt of `reference` was made from that scene's."""
    named = {portrait.name.lower(): portrait for portrait in portraits if portrait.is_named}
    names = "|".join(map(re.escape, sorted(named, key=len, reverse=True))) or "(?!)"
    pieces = re.split(f"({names})", story.scenes[index].prompt.lower())
    pattern = ""
    for before, name in zip(pieces[::2], pieces[1::2], strict=False):
        pattern += _before(before, named[name]) + _mention(named[name])
    pattern += _exactly(pieces[-1])
    cast = [name.lower() for name in story.resolved_scenes[index].cast]
    if not set(cast) & set(pieces[1::2]):
        pattern = f"(?:{'and'.join(_mention(named[name]) for name in cast)})?{pattern}"
    remark = f"is(?:inthepicture|{_squashed(_POSITION)})"
    for name in (*cast, *cast):
        pattern += f"(?:{_mention(named[name])}{remark})?"
    return bool(re.fullmatch(pattern, _squashed(words_of(shot))))


def _words_besides(text: str, left_out: set[str]) -> list[str]:
    return [word for word in re.findall(r"\w+", text) if word not in left_out]


def _description(portrait: Portrait) -> str:
    """An outfit such as `in pyjamas` followed the start of the main description."""
    if portrait.main is None:
        return _exactly(portrait.description)
    return f"(?:{_mention(portrait.main)})?{_exactly(portrait.outfit)}"


def _vocabulary(portrait: Portrait) -> set[str]:
    main = portrait.main or portrait
    text = f"a an the {portrait.kind} {portrait.name} {main.description} {portrait.outfit}"
    return set(re.findall(r"\w+", text.lower()))


def _mention(portrait: Portrait) -> str:
    words = sorted(_vocabulary(portrait), key=len, reverse=True)
    return rf"(?:\(image\d+\)|fromimage\d+|{'|'.join(words)}|\W)+"


def _before(text: str, portrait: Portrait) -> str:
    """The words just before a place or a thing were dropped if its description had them too."""
    words = text.split()
    pattern = _exactly("".join(words[:-3]))
    for word in words[-3:]:
        may_be_dropped = portrait.kind != "character" and word in _vocabulary(portrait)
        pattern += f"(?:{word})?" if may_be_dropped else _exactly(word)
    return pattern


def _exactly(text: str) -> str:
    return re.escape(_squashed(text))


def _squashed(text: str) -> str:
    """Drops what joining sentences changed: capitals, spaces and full stops."""
    return "".join(text.lower().split()).replace(".", "")

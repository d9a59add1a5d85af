"""Warns where a scene has no `cast`, and its prompt seems to contradict the one inferred."""

import re

from storyloom.errors import Where, excerpt, listed, warn
from storyloom.planning.problems import PlanProblem
from storyloom.story import Story

_NOBODY = r"\b(?:no (?:people|one|humans|characters|figures)|no-one|nobody|without people)\b"
# `holding an empty cup` continues a description, so only a sentence about something else counts.
_EMPTY = r"(?:^|(?<=\. ))(?:(?:the|an?) [^.]{0,60}?)?\b(?:empty|deserted|abandoned)\b[^.,]{0,30}"
_PRONOUN = r"\b(?:he|she|his|her|him)\b"
_AWAY = (
    r"(?:(?:gone|missing|left)(?= *(?:[.,;!]|$))|gone (?:away|home)|absent|vanished|disappeared"
    r"|nowhere|off.?screen|out of (?:sight|frame|shot))\b"
)
# Each is looked for in a prompt that has NUL in the place of one name.
_ABSENT = (
    rf"\0(?:['\u2019]s| is| was| are| has| had)?(?: now| long| already)? {_AWAY}",
    r"\0 ha[sd] left the \w+",
    r"\0(?: is|['\u2019]s)(?: not|n['\u2019]t) (?:here|there|in|visible|shown|seen)\b",
    r"\b(?:without|no sign of|no trace of) \0(?!['\u2019]s)",
    r"\0(?:['\u2019]s?)? (?:p\.?o\.?v|point.of.view)\b",
)
_BODY = (
    r"(?:arm|back|beak|belt|cheek|ear|eye|face|finger|foot|hair|hand|head|knee|lap|leg|mouth|nose"
    r"|paw|shoulder|tail|thumb|wing)s?|feet"
)
# Not `NAME's tired face`, nor `NAME's running`.
_ONLY_OWNER = rf"\0['\u2019]s (?!(?:[\w-]+ )?(?:{_BODY})\b|\w+ing\b)[\w-]+"


def warn_of_doubtful_casts(story: Story) -> None:
    cast = story.cast()
    unnamed = []
    for index, scene in enumerate(story.scenes):
        members = story.resolved_scenes[index].cast
        if scene.cast is not None:
            continue
        if not members:
            unnamed.append(index)
        for name in members:
            # A scene that gives someone an outfit or a region means them to be in it.
            placed = {typed.casefold() for typed in (*scene.characters, *scene.regions)}
            if name.casefold() in placed:
                continue
            marked = cast.renamed(f"{scene.prompt}, {scene.shot or ''}", name, "\0")
            doubt = _doubt(marked)
            if doubt:
                others = [member for member in members if member != name]
                _warn(story, index, name, doubt.replace("\0", name), others)
    if unnamed:
        warn(
            f"No character is named in {listed(map(story.label, unnamed), 3)}, so nobody will be "
            "drawn there.",
            PlanProblem.NOBODY_NAMED,
            Where(scene=unnamed[0] if len(unnamed) == 1 else None),
        )


def _doubt(marked: str) -> str | None:
    """Returns the words which suggest that a character is not in the picture."""
    patterns = list(_ABSENT)
    if "\0" not in marked:
        patterns += [_NOBODY, rf"\b(?:he|she) (?:is|has) {_AWAY}"]
        if not re.search(_PRONOUN, marked, re.IGNORECASE):
            patterns += [_EMPTY]
    elif not re.search(r"\0(?!['\u2019]s\b)", marked):
        patterns += [_ONLY_OWNER]
    else:
        patterns += [r"\bno people\b"]
    hits = (re.search(pattern, marked, re.IGNORECASE) for pattern in patterns)
    return next((hit[0] for hit in hits if hit), None)


def _warn(story: Story, index: int, name: str, doubt: str, others: list[str]) -> None:
    who = "its character" if story.characters[name].description == name else excerpt(name)
    warn(
        f"{story.label(index)} says {excerpt(doubt)}, but {who} will be drawn in it.",
        PlanProblem.DOUBTFUL_CAST,
        Where(scene=index),
        name=name,
        without=", ".join(others),
        whole=", ".join(story.resolved_scenes[index].cast),
    )

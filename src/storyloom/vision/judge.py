"""Checks one picture against its cast and its scene."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL.Image import Image

from storyloom.vision.answers import View, has_phrase, words_in
from storyloom.vision.eyes import Eyes
from storyloom.vision.findings import Findings
from storyloom.vision.likeness import MOST_LIKENESS_QUESTIONS, Figure
from storyloom.vision.scene_checks import (
    MOST_LETTERING_QUESTIONS,
    MOST_SCENE_QUESTIONS,
    check_lettering,
    check_scene,
)
from storyloom.vision.traits import (
    ANYONE,
    MOST_PORTRAIT_QUESTIONS,
    Look,
    PortraitReader,
    described_look,
    is_there,
    kind_of,
    places_named_in,
)

_MOST_PRESENCE_QUESTIONS = 4
_OTHERS = {"another", "other", "others", "crowd", "family", "friends", "mirror", "reflection"}
_PLURALS = {
    "child": "children",
    "mouse": "mice",
    "dormouse": "dormice",
    "goose": "geese",
    "ox": "oxen",
    "person": "people",
}


@dataclass(frozen=True)
class Member:
    """One of a scene's cast."""

    name: str
    description: str
    """As the author wrote it for this scene, with any outfit."""
    portrait: Image | None
    is_as_in_portrait: bool = True
    """It is False if the scene gives an outfit that the portrait does not show."""


@dataclass(frozen=True)
class Verdict:
    reasons: tuple[str, ...] = ()
    """A plain sentence for each doubt."""
    not_judged: tuple[str, ...] = ()
    """What could not be checked, for want of a usable answer."""
    missing: int = 0
    """How many of the cast seem not to be there. Nothing else about those is checked."""

    @property
    def badness(self) -> tuple[int, int]:
        return self.missing, len(self.reasons)


def most_questions(cast_size: int) -> int:
    """The most that `judge` asks about one picture and the portraits of its cast."""
    for_each = MOST_PORTRAIT_QUESTIONS + _MOST_PRESENCE_QUESTIONS + MOST_LIKENESS_QUESTIONS
    return cast_size * for_each + MOST_SCENE_QUESTIONS + MOST_LETTERING_QUESTIONS


def judge(eyes: Eyes, picture: Image, cast: Sequence[Member], scene: str) -> Verdict:
    """`scene` is the scene's prompt, with plain words in place of names."""
    view = View(eyes, picture)
    findings = Findings()
    checks = [_MemberCheck(view, member, cast, scene, findings) for member in cast]
    for check in checks:
        check.run()
    subject = None
    if not cast:
        subject = "scene"
    elif any(check.is_found for check in checks):
        subject = ANYONE if len(cast) == 1 else "scene"
    check_scene(view, scene, subject, findings)
    check_lettering(view, " ".join([scene, *(member.description for member in cast)]), findings)
    return Verdict(tuple(findings.reasons), tuple(findings.not_judged), findings.missing)


class _MemberCheck:
    def __init__(
        self, view: View, member: Member, cast: Sequence[Member], scene: str, findings: Findings
    ) -> None:
        self._view = view
        self._member = member
        self._scene = scene
        self._findings = findings
        self._kind = kind_of(member.description)
        self.is_found = False
        self._is_alone = len(cast) == 1
        self._names_of_kind = [
            other.name for other in cast if kind_of(other.description) == self._kind
        ]

    def run(self) -> None:
        member = self._member
        reader = None
        if member.portrait is not None:
            reader = PortraitReader(View(self._view.eyes, member.portrait), self._kind)
        is_recognisable = reader is None or reader.is_recognised
        subject = self._find() if is_recognisable else self._find_unrecognised()
        if subject:
            figure = Figure(self._view, member.name, subject, self._findings, reader)
            self._compare(figure, reader.look() if reader else None)

    def _find(self) -> str | None:
        """Returns what questions can call the figure, or None if they cannot point at it."""
        is_seen = is_there(self._view, self._kind)
        count = self._view.count(f"How many {_plural(self._kind)} are there?")
        is_denied_twice = is_seen is False and count == 0
        is_denied_once = is_seen is False or count == 0
        if is_denied_twice or (is_denied_once and self._is_named_otherwise()):
            self._findings.miss(self._member.name)
            return None
        if not is_seen or count == 0:
            self._findings.cannot_tell(f"whether {self._member.name} is there")
            return ANYONE if self._is_alone else None
        self.is_found = True
        self._check_count(count)
        return self._kind

    def _is_named_otherwise(self) -> bool:
        """Whether the model, unprompted, names the figure in its portrait and not here."""
        if not self._is_alone or self._member.portrait is None:
            return False
        question = "What kind of creature is this?"
        in_portrait = View(self._view.eyes, self._member.portrait).names(question)
        if not in_portrait or not has_phrase(in_portrait, self._kind):
            return False
        here = self._view.names(question)
        return here is not None and not has_phrase(here, self._kind)

    def _find_unrecognised(self) -> str | None:
        """A model that misses a figure in its own portrait proves nothing by missing it here."""
        self._findings.cannot_tell(f"whether {self._member.name} is there")
        if not self._is_alone:
            return None
        if (
            is_there(self._view, ANYONE) is False
            and self._view.count("How many characters are there?") == 0
        ):
            self._findings.miss(self._member.name)
            return None
        return ANYONE

    def _check_count(self, count: int | None) -> None:
        wanted = len(self._names_of_kind)
        plural = _plural(self._kind)
        names = " and ".join(self._names_of_kind)
        if count == wanted:
            return
        if count is not None and count > wanted:
            if {plural, *_OTHERS}.intersection(words_in(self._scene)):
                return
            more = f"more than one {self._kind}" if wanted == 1 else f"more than {wanted} {plural}"
            if self._view.says(f"Does this picture show {more}?"):
                self._findings.doubt(
                    f"The picture shows {count} {plural}, and should show only {names}."
                )
                return
        elif count and self._view.says(f"Are there at least {wanted} {plural}?") is False:
            self._findings.doubt(f"The picture shows too few {plural} for {names}.")
            return
        self._findings.cannot_tell(f"how many {plural} there are")

    def _compare(self, figure: Figure, portrait: Look | None) -> None:
        member = self._member
        if portrait and not portrait.is_whole:
            self._findings.cannot_tell(f"whether {member.name} looks as in the portrait")
        described = described_look(member.description)
        is_one_of_its_kind = len(self._names_of_kind) == 1
        for place in ("clothes", "body", "head", "accessory"):
            if place in places_named_in(self._scene):
                continue  # The scene may put it on, or take it off.
            source = "description"
            trait = described.at(place)
            is_bare = False
            if portrait and (member.is_as_in_portrait or place == "body"):
                is_bare = place in portrait.bare and trait is None
                if portrait.at(place):
                    source = "portrait"
                    trait = portrait.at(place)
                elif place in portrait.bare:
                    trait = None
            if trait and is_one_of_its_kind:
                figure.check(trait, source)
            elif trait:
                figure.check_among_its_kind(trait, source)
            elif is_bare and is_one_of_its_kind and place == "head":
                figure.check_bare_head()
            elif is_bare and is_one_of_its_kind:
                figure.check_undressed()


def _plural(kind: str) -> str:
    if kind in _PLURALS:
        return _PLURALS[kind]
    if kind.endswith(("sheep", "deer", "fish", "moose", "bison")):
        return kind
    if kind.endswith("man") and kind != "human":
        return kind.removesuffix("man") + "men"
    if kind.endswith(("lf", "arf")):
        return kind.removesuffix("f") + "ves"
    if kind.endswith(("s", "x", "ch", "sh")):
        return kind + "es"
    if kind.endswith("y") and not kind.endswith(("ay", "ey", "oy")):
        return kind.removesuffix("y") + "ies"
    return kind + "s"

"""Has the model choose where each page begins, near where pages of equal length would."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from storyloom.errors import counted, warn
from storyloom.importing.director.answers import WHOLE_NUMBER, list_form, number_of, object_form
from storyloom.importing.director.asking import Asker, Json, NoAnswer, Task, size_of
from storyloom.importing.director.tokens import cut, packed

_MOST_TURNS = 20
_TASK = Task(
    """You are the editor of an illustrated book, and choose where its pages turn. `text` has \
numbered pieces of the story, in order. For each entry of `turns`, choose the piece with which \
that page begins, from `earliest` to `latest`.
A good page holds one moment that can be drawn. Begin a page where the place, the time or the \
action changes, or where a surprise is revealed. Do not part a stanza, a rhyme, a speech, or a \
question and its quick reply. Where the choices are equally good, take one near the middle.""",
    object_form(turns=list_form(object_form(page=WHOLE_NUMBER, begins=WHOLE_NUMBER), _MOST_TURNS)),
    answer_tokens=400,
)
_TURN_TOKENS = 30


@dataclass(frozen=True)
class _Turn:
    page: int
    choices: range
    """The pieces that the page may begin with. No two turns share one, so the starts rise."""


class PageChooser:
    def __init__(self, asker: Asker, pieces: Sequence[str], count: int) -> None:
        self._asker = asker
        self._starts = _even_starts(pieces, count)
        room = asker.room_for(_TASK)
        self._pieces = [cut(piece, room // 6) for piece in pieces]
        turns = [self._turn(page, room) for page in range(1, count)]
        turns = [turn for turn in turns if len(turn.choices) > 1]
        costs = [max(self._cost(turn.choices), room // _MOST_TURNS + 1) for turn in turns]
        self.groups = [turns[run.start : run.stop] for run in packed(costs, room)]
        """The turns that each question asks about."""

    def choose(self) -> list[int]:
        materials = [self._material(group) for group in self.groups]
        answers = self._asker.ask_each("choosing page turns", _TASK, materials, "turns")
        starts = list(self._starts)
        faults = []
        for group, answer in zip(self.groups, answers, strict=True):
            if isinstance(answer, NoAnswer):
                faults += [answer.why for _ in group]
                continue
            chosen = {number_of(item.get("page")): number_of(item.get("begins")) for item in answer}
            for turn in group:
                start = chosen.get(turn.page + 1)
                if start is not None and start in turn.choices:
                    starts[turn.page] = start
                else:
                    faults.append("gave no usable answer")
        if faults:
            warn(
                f"For {counted(len(faults), 'page turn')}, {self._asker.name} {faults[0]}. "
                "There the pages are of about equal length."
            )
        return starts

    def _turn(self, page: int, room: int) -> _Turn:
        before, even, after = [*self._starts, len(self._pieces)][page - 1 : page + 2]
        earliest = (before + even) // 2 + 1
        latest = (even + after) // 2
        choices = range(even, even + 1)
        while True:
            wider = range(max(earliest, choices.start - 1), min(latest, choices.stop) + 1)
            if wider == choices or self._cost(wider) > room:
                return _Turn(page, choices)
            choices = wider

    def _cost(self, choices: range) -> int:
        return size_of(self._text(choices)) + _TURN_TOKENS

    def _text(self, choices: range) -> Json:
        return {str(index): self._pieces[index] for index in (choices.start - 1, *choices)}

    def _material(self, group: list[_Turn]) -> Json:
        text: Json = {}
        turns = []
        for turn in group:
            text |= self._text(turn.choices)
            limits = {"earliest": turn.choices[0], "latest": turn.choices[-1]}
            turns.append({"page": turn.page + 1} | limits)
        return {"text": text, "turns": turns}


def _even_starts(pieces: Sequence[str], count: int) -> list[int]:
    offsets = [0, *accumulate(map(len, pieces))]
    starts = [0]
    for page in range(1, count):
        even = bisect_left(offsets, offsets[-1] * page / count)
        starts.append(min(max(even, starts[-1] + 1), len(pieces) - (count - page)))
    return starts

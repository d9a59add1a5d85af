"""Has the model choose where each page begins, near where pages of equal length would."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from storyloom.errors import counted, warn
from storyloom.importing.director.answers import WHOLE_NUMBER, list_form, number_of, object_form
from storyloom.importing.director.asking import Asker, Json, NoAnswer, Task, size_of
from storyloom.importing.director.tokens import cut, packed

_MOST_TURNS = 20
_TASK = Task(
    """You are the editor of an illustrated book, and choose where its pages turn. `text` has \
numbered pieces of the story, in order. For each entry of `turns`, choose the piece with which \
that page begins, from `earliest` to `latest`, and later than the page before it begins.
A good page holds one moment that can be drawn. Begin a page where the place, the time or the \
action changes, or where a surprise is revealed. Do not part a stanza, a rhyme, a speech, or a \
question and its quick reply. `even` would give pages of equal length, so stay near it unless \
the story gives a reason.""",
    object_form(turns=list_form(object_form(page=WHOLE_NUMBER, begins=WHOLE_NUMBER), _MOST_TURNS)),
    answer_tokens=400,
)
_TURN_TOKENS = 35


class PageChooser:
    """A text that is longer than the context is asked about in runs of pages."""

    def __init__(self, asker: Asker, pieces: Sequence[str], count: int) -> None:
        self._asker = asker
        self._even = _even_starts(pieces, count)
        room = asker.room_for(_TASK)
        self._pieces = [cut(piece, room // 6) for piece in pieces]
        pages = range(1, count if count < len(pieces) else 1)
        self._near = {page: self._pieces_near(page, room) for page in pages}
        """The pieces that are shown for each page's turn. No two pages share one."""
        costs = [max(self._cost(near), room // _MOST_TURNS + 1) for near in self._near.values()]
        self.runs = [pages[run.start : run.stop] for run in packed(costs, room)]
        """The pages whose turns each question asks about."""

    def choose(self) -> list[int]:
        materials = [self._material(run) for run in self.runs]
        answers = self._asker.ask_each("choosing page turns", _TASK, materials, "turns")
        starts = list(self._even)
        faults = []
        for run, answer in zip(self.runs, answers, strict=True):
            if isinstance(answer, NoAnswer):
                faults += [answer.why for _ in run]
                continue
            chosen = {number_of(item.get("page")): number_of(item.get("begins")) for item in answer}
            for page in run:
                start = chosen.get(page + 1)
                if (
                    start is None
                    or start not in self._choices(page, run)
                    or start <= starts[page - 1]
                ):
                    faults.append("gave no usable answer")
                    start = max(self._even[page], starts[page - 1] + 1)
                starts[page] = start
        if faults:
            warn(
                f"For {counted(len(faults), 'page turn')}, {self._asker.name} {faults[0]}. "
                "There the pages are of about equal length."
            )
        return starts

    def _pieces_near(self, page: int, room: int) -> range:
        """Those that are nearer to this page's even start than to another's, as far as they fit."""
        even = self._even[page]
        earliest = 1
        latest = len(self._pieces) - 1
        if page > 1:
            earliest = (self._even[page - 1] + even) // 2 + 1
        if page < len(self._even) - 1:
            latest = (even + self._even[page + 1]) // 2
        near = range(even, even + 1)
        while True:
            wider = range(max(earliest, near.start - 1), min(latest, near.stop) + 1)
            if wider == near or self._cost(wider) > room:
                return near
            near = wider

    def _choices(self, page: int, run: range) -> range:
        """Where the text is shown unbroken, a turn may move as far as leaves each page a piece."""
        near = [self._near[other] for other in run]
        if any(one.stop != following.start for one, following in pairwise(near)):
            return self._near[page]
        return range(near[0].start + (page - run[0]), near[-1].stop - (run[-1] - page))

    def _cost(self, near: range) -> int:
        return size_of(self._text(near)) + _TURN_TOKENS

    def _text(self, near: range) -> Json:
        return {str(index): self._pieces[index] for index in (near.start - 1, *near)}

    def _material(self, run: range) -> Json:
        text: Json = {}
        turns = []
        for page in run:
            text |= self._text(self._near[page])
            choices = self._choices(page, run)
            limits = {"earliest": choices[0], "even": self._even[page], "latest": choices[-1]}
            turns.append({"page": page + 1} | limits)
        return {"text": text, "turns": turns}


def _even_starts(pieces: Sequence[str], count: int) -> list[int]:
    offsets = [0, *accumulate(map(len, pieces))]
    starts = [0]
    for page in range(1, count):
        even = bisect_left(offsets, offsets[-1] * page / count)
        starts.append(min(max(even, starts[-1] + 1), len(pieces) - (count - page)))
    return starts

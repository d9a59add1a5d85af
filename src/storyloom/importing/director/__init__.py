"""Has a language model read a story, and propose its cast and prompts."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from storyloom.errors import Problem, counted, listed
from storyloom.importing.director import casting, reading
from storyloom.importing.director.asking import Asker
from storyloom.importing.director.draft import Draft
from storyloom.importing.director.scenes import SceneDirector, open_keys
from storyloom.importing.director.tokens import tokens_in
from storyloom.importing.director.turns import PageChooser
from storyloom.story.editing.story_yaml import Data
from storyloom.story.guesses import PROPOSED
from storyloom.story.readers.document import Document


@dataclass(frozen=True)
class Directed:
    data: Data
    """The story, with each of the model's values marked as `proposed`."""
    notes: Sequence[str]
    """Sentences for the summary."""
    left: Sequence[Problem] = ()
    """One for each scene that was named, and whose prompt is the user's."""


class Director:
    def __init__(self, asker: Asker) -> None:
        self._asker = asker

    def page_turns(self, pieces: Sequence[str], count: int) -> list[int]:
        """See `ChooseTurns`."""
        chooser = PageChooser(self._asker, pieces, count)
        if chooser.runs:
            # The pages are directed next, and the user is asked about both at once.
            parts = 2 * sum(map(tokens_in, pieces)) // reading.room_for_text(self._asker) + 1
            directing = parts + casting.most_questions(reading.MOST_IN_A_PART, parts) + count
            self._asker.agree_to(len(chooser.runs) + directing)
        return chooser.choose()

    def direct(self, data: Data, file: Path) -> Directed:
        """Proposes values in place of those that are marked as `guessed`."""
        return self.direct_draft(Draft(Document(file, data, {})))

    def direct_draft(self, draft: Draft, named: Collection[int] = ()) -> Directed:
        """If scenes are `named` by their indices, it proposes only those, and afresh."""
        name = self._asker.name
        notes: list[str] = []
        noted: dict[str, reading.Noted] = {}
        if not named and _needs_reading(draft):
            parts = reading.parts_of(draft, self._asker)
            describing = casting.most_questions(len(casting.guessed_members(draft)), len(parts))
            self._asker.agree_to(len(parts) + describing + len(draft.positions))
            noted, unread = reading.read_story(draft, self._asker, parts)
            cast = casting.cast_story(draft, self._asker, noted)
            if cast.described:
                notes.append(f"{name} described {listed(cast.described)}.")
            if cast.dropped:
                notes.append(f"{name} found nothing to draw in: {listed(cast.dropped)}. Removed.")
            notes += self._fault_notes(unread, "part", "of the story")
            notes += self._fault_notes(cast.faults, "member", "of the cast")

        indices = open_scenes(draft, named)
        self._asker.agree_to(len(indices))
        faults = SceneDirector(draft, self._asker, noted, afresh=bool(named)).direct(indices)
        if indices:
            done = len(indices) - len(faults)
            notes.append(f"{name} directed {done} of {counted(len(indices), 'scene')}.")
        for why in dict.fromkeys(faults.values()):
            failed = [index for index in faults if faults[index] == why]
            which = listed((draft.story.scenes[index].id or index + 1 for index in failed), 8)
            notes.append(f"{counted(len(failed), 'scene')} left unchanged, as it {why}: {which}.")
        if not notes and not named:
            notes.append(f"Nothing is marked as guessed, so {name} had nothing to propose.")
        return Directed(draft.data, notes)

    def _fault_notes(self, faults: list[str], noun: str, whole: str) -> Iterator[str]:
        for why, count in Counter(faults).items():
            yield f"For {counted(count, noun)} {whole}, {self._asker.name} {why}."


def open_scenes(draft: Draft, named: Collection[int]) -> list[int]:
    indices = [index for index in range(len(draft.positions)) if not named or index in named]
    return [index for index in indices if open_keys(draft.scene(index), afresh=bool(named))]


def _needs_reading(draft: Draft) -> bool:
    """A story is read when it is first directed, and again only for a guessed description."""
    if casting.guessed_members(draft):
        return True
    entries = [entry for _, _, entry in draft.members()]
    entries += map(draft.scene, range(len(draft.positions)))
    was_directed = any(entry.get(PROPOSED) for entry in entries)
    return not was_directed and bool(open_scenes(draft, ()))

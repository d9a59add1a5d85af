"""Counts a study's votes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from storyloom.errors import StoryloomError, warn
from storyloom.research.study.records import Answers, Key, read

_RESAMPLES = 10_000


@dataclass(frozen=True)
class Share:
    method: str
    votes: int
    share: float
    low: float | None
    high: float | None


def read_answers(key: Key, files: Sequence[Path]) -> list[Answers]:
    """A voter who saved several times counts once, by their latest file."""
    by_voter: dict[str, Answers] = {}
    for file in files:
        if (answers := read(file, Answers)).study != key.study:
            raise StoryloomError(f"{file} answers another study, and not this key's.")
        if not all(
            0 <= s < len(key.sets) and 0 <= r < len(key.sets[s]) for s, r in answers.votes.items()
        ):
            raise StoryloomError(f"{file} has a vote for a set or a row that the study lacks.")
        if earlier := by_voter.get(answers.voter):
            warn(f"{file} is from the same voter as another file, who is counted once.")
        by_voter[answers.voter] = max(answers, earlier or answers, key=lambda own: own.saved)
    if not (voters := [own for own in by_voter.values() if own.votes]):
        raise StoryloomError("There are no votes to count.")
    return voters


def shares(key: Key, voters: Sequence[Answers]) -> list[Share]:
    """The 95% intervals resample both voters and sets, as in Owen's pigeonhole bootstrap (2007).

    One voter's votes are alike, and so are those on one set, so votes are not independent.
    """
    methods = sorted(key.sets[0])
    votes = np.zeros((len(voters), len(key.sets), len(methods)))
    for voter, answers in enumerate(voters):
        for number, row in answers.votes.items():
            votes[voter, number, methods.index(key.sets[number][row])] = 1
    votes = votes[:, votes.any((0, 2))]
    random, totals = np.random.default_rng(0), votes.sum((0, 1))
    ends = [[None] * len(methods)] * 2
    if min(votes.shape[:2]) > 1:
        by_voter, by_set = (random.multinomial(n, [1 / n] * n, _RESAMPLES) for n in votes.shape[:2])
        counts = np.stack(
            [((by_voter @ own) * by_set).sum(1) for own in votes.transpose(2, 0, 1)], 1
        )
        counts = counts[counts.any(1)]
        ends = np.percentile(counts / counts.sum(1, keepdims=True), [2.5, 97.5], axis=0).tolist()
    rows = zip(methods, totals.tolist(), *ends, strict=True)
    found = (Share(name, int(n), n / float(totals.sum()), low, high) for name, n, low, high in rows)
    return sorted(found, key=lambda own: -own.votes)

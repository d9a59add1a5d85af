"""Gives scenes ids that no other scene has had, and that print in order."""

import re
from collections.abc import Collection, Iterator
from itertools import count, product
from string import ascii_lowercase, ascii_uppercase

_NUMBERED = re.compile(r"(.*\d)([A-Za-z]{0,3})")


def unused_id(wanted: str, used: Collection[str]) -> str:
    """Returns `wanted`, or else `3b` after `3a`, `3a` after `3`, and `home-2` after `home`."""
    if wanted not in used:
        return wanted
    numbered = _NUMBERED.fullmatch(wanted)
    if numbered:
        alphabet = ascii_uppercase if numbered[2].isupper() else ascii_lowercase
        candidates = (numbered[1] + letters for letters in _letter_runs(alphabet))
    else:
        candidates = (f"{wanted}-{number}" for number in count(2))
    return next(candidate for candidate in candidates if candidate not in used)


def id_between(wanted: str, before: str, after: str, used: Collection[str]) -> str:
    """An id for a new shot between two others, such as `13c-1` between `13c` and `13d`.

    `before` or `after` is empty at an end of the story.
    """
    usual = unused_id(wanted, used)
    neighbours = [other for other in (before, after) if other]
    if not all(other[0].isdigit() for other in (wanted, *neighbours)):
        return usual
    if before and after and _order(before) >= _order(after):  # the old shots have moved
        return usual

    def fits(candidate: str) -> bool:
        is_late_enough = not before or _order(before) < _order(candidate)
        return is_late_enough and (not after or _order(candidate) < _order(after))

    scene_number = re.sub(r"(?<=\d)[A-Za-z]+$", "", wanted)
    stems = [scene_number, re.sub(r"-\d+$", "", before), before]
    candidates = [usual, *(_with_suffix(stem, used) for stem in stems if stem)]
    candidates.append(unused_id(f"{before}-0" if before else "0", used))
    return next(filter(fits, candidates), usual)


def _with_suffix(stem: str, used: Collection[str]) -> str:
    return next(f"{stem}-{number}" for number in count(1) if f"{stem}-{number}" not in used)


def _order(scene_id: str) -> list[tuple[int, int, str]]:
    """Sorts as shots are numbered: 13, 13-1, 13a, 13a-1, 13z, 13aa, 14."""
    parts = re.findall(r"[0-9]{1,9}|[a-z]+", scene_id.lower())
    return [(0, int(part), "") if part.isdigit() else (1, len(part), part) for part in parts]


def _letter_runs(alphabet: str) -> Iterator[str]:
    """Yields a to z, then aa, ab and so on."""
    for length in count(1):
        for letters in product(alphabet, repeat=length):
            yield "".join(letters)

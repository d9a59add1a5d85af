"""Finds what a prompt names of a built-in world."""

import re
from collections.abc import Mapping, Sequence


def words_of(lower_case_prompt: str) -> list[str]:
    return re.findall("[a-z]+", lower_case_prompt)


def only_named(table: Mapping[str, Sequence[str]], words: Sequence[str]) -> str | None:
    """Returns the entry of a table that the words name, unless they name none or several."""
    named = [
        name
        for name, wordings in table.items()
        if any(wording.split()[-1] in words for wording in wordings)
    ]
    return named[0] if len(named) == 1 else None

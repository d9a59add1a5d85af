"""Tells the non-breaking spaces in a YAML file's text from those that were pasted as spacing."""

import re
from collections.abc import Iterator
from contextlib import suppress

import yaml

from storyloom.story.text import NO_BREAK_SPACE, with_plain_spaces

# The scanner is slow on brackets that never close, and the reader refuses far fewer than this.
_MAX_OPEN_BRACKETS = 100
_FIRST_TO_LAST_WORD_OF_A_LINE = re.compile(r"\S(?:.*\S)?")


def with_plain_spacing(text: str) -> str:
    """Makes each non-breaking space an ordinary one, unless it is between the words of a value.

    Web pages indent with them, and YAML would read that indentation as text.
    """
    if NO_BREAK_SPACE not in text:
        return text
    plain = with_plain_spaces(text)
    if " " not in text:  # every space was replaced on the way here, so none is the author's choice
        return plain
    characters = list(plain)
    for start, stop in _scalar_spans(plain):
        for words in _FIRST_TO_LAST_WORD_OF_A_LINE.finditer(text, start, stop):
            characters[words.start() : words.end()] = words[0]
    return "".join(characters)


def _scalar_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and stop of each key and value, up to any fault. The reader reports that."""
    open_brackets = 0
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text, yaml.CBaseLoader):
            if isinstance(token, yaml.FlowSequenceStartToken | yaml.FlowMappingStartToken):
                open_brackets += 1
            elif isinstance(token, yaml.FlowSequenceEndToken | yaml.FlowMappingEndToken):
                open_brackets = max(0, open_brackets - 1)
            elif isinstance(token, yaml.ScalarToken):
                start = token.start_mark.index
                stop = token.end_mark.index
                if token.style in ("|", ">"):  # its words start on the next line
                    start = stop - len(text[start:stop].partition("\n")[2])
                yield start, stop
            if open_brackets > _MAX_OPEN_BRACKETS:
                return

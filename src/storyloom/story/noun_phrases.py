"""Guesses the noun of an English description. No prompt is made from such a guess."""

import re
from functools import lru_cache

from storyloom.story.emphasis import parse, plain
from storyloom.story.nouns import up_to_sure_noun

_ARTICLE = re.compile(r"(?:a|an|the)\s+", re.IGNORECASE)
# A description's opening noun phrase ends at the first match of this.
_DETAIL = re.compile(
    r"[.;(]|,?\s+(?:in|with|of|on|from|who|that|named|called|dressed|wearing|holding|carrying"
    r"|\w+(?=\s+(?:a|an|the|his|her|its)\s))\b",
    re.IGNORECASE,
)
PREPOSITIONS = (
    *("about", "above", "across", "and", "around", "at", "behind", "below", "beside", "by", "for"),
    *("from", "in", "inside", "into", "near", "of", "on", "outside", "over", "past", "through"),
    *("to", "toward", "towards", "under", "with"),
)
FUNCTION_WORDS = frozenset(
    (*PREPOSITIONS, "a", "an", "the", "his", "her", "its", "their", "is", "are", "as", "or", "s")
)


def without_article(description: str) -> str:
    article = _ARTICLE.match(description)
    return description[article.end() :] if article else description


@lru_cache(maxsize=256)
def noun_phrase(description: str) -> str:
    """Returns `grey otter` for `a grey otter in a hat`."""
    rest = without_article(up_to_sure_noun(description) or plain(description))
    return _DETAIL.split(rest, maxsplit=1)[0].strip(" ,") or rest


def noun_span(description: str) -> tuple[int, int]:
    """Returns the start and stop of the main noun: `otter` in `a grey otter in a hat`."""
    words = parse(description)
    phrase = noun_phrase(description)
    article_length = len(words.text) - len(without_article(words.text))
    stop = words.text.index(phrase, article_length) + len(phrase)
    noun = words.origins[stop - len(_last_word(phrase)) : stop]
    return (noun[0], noun[-1] + 1) if noun else (0, 0)


def up_to_noun(description: str) -> str:
    """Returns `a grey otter` for `a grey otter in a hat`, without weights if that splits one."""
    _, stop = noun_span(description)
    words = parse(description)
    head = words.text[: sum(origin < stop for origin in words.origins)]
    return description[:stop] if plain(description[:stop]) == head else head


def _last_word(phrase: str) -> str:
    return phrase.rpartition(" ")[2]

"""Guesses the names and looks of characters from English text."""

import re
from collections import Counter
from itertools import islice

from storyloom.story.noun_phrases import FUNCTION_WORDS

_TITLE = r"(?:Mr|Mrs|Ms|Dr|St)\.? "
_WORD = r"[A-Z\u00c0-\u00de][^\W\d_]{1,30}(?:-[^\W\d_]{1,30})?"
_NAME = re.compile(rf"(?<![\w'\u2019-])(?:{_TITLE})?{_WORD}(?: {_WORD}){{0,2}}")
_SAID = "said|asked|cried|replied|whispered|shouted|called|answered|says|asks|thought"
_ACTS = re.compile(
    rf"(?:,[^,.]{{1,60}},)? (?:\w+ed|\w+[^s\W]s|{_SAID}|was|is|had|ran|sat|saw|went|came|woke|took"
    r"|felt|knew|found|flew|stood|slept|fell|got|made|put|did|could|would|ate|gave|began"
    r"|and [A-Z][a-z]+)\b| the [a-z]"
)
_COMMON_WORDS = """
    i he she it we they you this that these those there here then when what who why how but so yet
    if now once one no not yes oh all some each every everyone everybody everything nobody nothing
    someone somebody something my our your after before soon just still god chapter page monday
    tuesday wednesday thursday friday saturday sunday mr mrs ms dr
"""
_NOT_NAMES = FUNCTION_WORDS | set(_COMMON_WORDS.split())
UNKNOWN_WITH_DETAILS = "a person, "
_ADJECTIVE = "small|little|big|tall|short|thin|young|old|tiny|large|fat|shy|kind"
_LOOK = rf"an? (?:(?:{_ADJECTIVE}), ){{0,3}}[^,.;:!?()\"\u201c\n]{{2,120}}"
_LOOK_AFTER_NAME = re.compile(rf"(?:, | \(| (?:is|was) (?!a (?:bit|little\W*$)))({_LOOK})")
_LOOK_BEFORE_NAME = re.compile(r"\b([Aa]n? (?:(?!an? )[\w-]+,? ){0,6}?[\w-]+),? (?:named|called) $")
_STORY_GOES_ON = re.compile(
    r" (?:who|that|which|and (?!an? |\w+ \w+$)|--|\u2014).*| ?(?:--|\u2014).*"
)


def names_in_prose(text: str) -> list[str]:
    """Returns the capitalised names that speak or act, in the order in which they appear."""
    lower_case = set(re.findall(r"\b[a-z]+\b", text))
    mentions: Counter[str] = Counter()
    acts: Counter[str] = Counter()
    inside_sentence: set[str] = set()
    for match in _NAME.finditer(text):
        words = match[0].split()
        before = text[max(0, match.start() - 12) : match.start()]
        opens_sentence = not re.search(r"[\w,] $", before)
        while words and _is_no_name(words, opens_sentence):
            words = words[1:]
            opens_sentence = False
        name = " ".join(words)
        if not name or name.isupper():
            continue
        mentions[name] += 1
        is_place = re.search(r"\b(?:in|at|to|from|of) $", before)
        if not is_place and _ACTS.match(text, match.end()):
            acts[name] += 1
        if not is_place and text.startswith((", a ", ", an "), match.end()):
            acts[name] += 1
        if re.search(f"(?:{_SAID}|named) (?:the )?$", before):
            acts[name] += 2
        if len(words) > 1 or not opens_sentence:
            inside_sentence.add(name)
    names = [
        name
        for name, count in mentions.items()
        if acts[name]
        and count + acts[name] >= 3
        and (name in inside_sentence or name.lower() not in lower_case)
    ]
    # `Peter Rabbit` is `Peter`, and `Poor Peter` is too.
    single = {name for name in names if " " not in name}
    distinct = [
        name
        for name in names
        if name in single or re.match(_TITLE, name) or single.isdisjoint(name.split())
    ]
    main = set(sorted(distinct, key=lambda name: -mentions[name])[:12])
    return list({name.casefold(): name for name in distinct if name in main}.values())


def _is_no_name(words: list[str], opens_sentence: bool) -> bool:
    """Whether the first of these capitalised words is like `Then`, or `Slowly` in `Slowly Pip`."""
    first = words[0].lower()
    is_adverb = opens_sentence and len(words) > 1 and first.endswith(("ly", "ing"))
    return is_adverb or first in _NOT_NAMES


def description_of(name: str, text: str) -> str | None:
    """Finds how the text introduces someone, as in `Pip, a red fox,` or `a fox named Pip`."""
    spellings = f"(?:{re.escape(name)}|{re.escape(name.upper())})"
    mentions = re.finditer(rf"(?<!\w){spellings}(?!\w)", text)
    # Looks are given early, and a later `Pip was a bit late` would mislead.
    for mention in islice(mentions, 3):
        start, stop = mention.span()
        before = text[max(0, start - 100) : start]
        after = text[stop : stop + 200]
        after = re.sub(r"^(?: [A-Z][A-Za-z]+){1,2}(?=,| \()", "", after)  # a surname
        after = re.sub(r"^ ?\([^()]{1,30}\)(?=, an? )", "", after)  # an age
        look = _LOOK_AFTER_NAME.match(after) or _LOOK_BEFORE_NAME.search(before)
        if look:
            return _STORY_GOES_ON.sub("", look[1][0].lower() + look[1][1:]).strip()
        species = re.match(rf" the ((?:(?:{_ADJECTIVE}) )?[a-z]+)\b", after)
        if species:
            return with_article(species[1])
        details = re.match(r" ?\(([^()]{1,80})\)|, ((?:early |late |mid-?)?\d\d?'?s?)\b", after)
        if details:
            return f"{UNKNOWN_WITH_DETAILS}{details[1] or details[2]}"
        if re.search(r"(?i)\b(?:an?|the) $", before):
            return with_article(re.sub(r" #?\d+$", "", name.lower()))
    return None


def without_introduction(text: str, name: str, description: str) -> str:
    """Returns `Mara unties a rope` for `Mara, an old pilot, unties a rope`."""
    details = re.escape(description.removeprefix(UNKNOWN_WITH_DETAILS))
    after_age = rf"(?: ?\([^()]{{1,30}}\))?, {details}(?:,|(?=\.))"
    return re.sub(rf"(?<={re.escape(name)})(?:{after_age}| ?\({details}\))", "", text)


def with_article(noun: str) -> str:
    if noun.startswith(("a ", "an ", "the ")) or re.search(r"[^su]s$", noun):
        return noun
    return f"{'an' if noun[:1] in 'aeiou' else 'a'} {noun}"


def as_name(capitals: str) -> str:
    """Returns `Mara's Boat` for `MARA'S BOAT`. A name that has lower-case letters stays."""
    name = " ".join(capitals.split())
    return re.sub(r"(?<=['\u2019])S\b", "s", name.title()) if name.isupper() else name


def as_prompt(text: str) -> str:
    """Removes the signs that a prompt would read as weights, such as the dashes in `then--`."""
    text = re.sub(r"\s*(?:-{2,}|[\u2014\u2026]|\.{3,})\s*", ", ", " ".join(text.split()))
    text = re.sub(r"[][(){}<>|\\*_]|(?<=\w)[-+]+(?!\w)", "", text).replace("BREAK", "break")
    return re.sub(r"(?:, ?)+(?=[,.!?])", "", " ".join(text.split())).strip(" ,")

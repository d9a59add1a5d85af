"""Guesses the characters' names in English text, and finds the author's words for their looks."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

from storyloom.importing.sentences import cut_at, sentence_starts
from storyloom.story.noun_phrases import FUNCTION_WORDS
from storyloom.story.text import single_spaced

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
_STARTS_WITH_NAME = re.compile(
    rf"(?P<name>(?:{_TITLE})?{_WORD}(?: {_WORD}){{0,2}})"
    r"(?: (?:is|has|wears)\b|: |, an? | \(| [-\u2013\u2014] )"
)
_IN_BRACKETS = re.compile(r" ?\(([^()]{1,200})\)")
_INTRODUCES = re.compile(r"(?:,| is| was) an? (?!bit |little\W*$)")
_LONGEST_INTRODUCTION = 300
_VERB_OR_PLURAL = re.compile(r" (?!was\b|says\b|asks\b)([a-z]{2,}[a-rt-z]s)\b")


def cast_of_prose(text: str, note: str) -> dict[str, str | None]:
    """Returns each name with its description, if the author gives one in the note or the text."""
    noted = described_in_note(note)
    found = [name for name in names_in_prose(text) if not _is_among(name, noted)]
    names = list({name.casefold(): name for name in [*noted, *found]}.values())
    sentences = [sentence for part in text.split("\n\n") for sentence in _sentences(part)]
    cast: dict[str, str | None] = {}
    for name in names:
        description = noted.get(name) or _introduction(name, sentences)
        # A description may name nobody else, since a name means nothing to a model.
        others = [other for other in names if other != name]
        if description and not any(_mention(other).search(description) for other in others):
            cast[name] = as_prompt(description)
        else:
            cast[name] = None
    return cast


def described_in_note(note: str) -> dict[str, str]:
    """Returns the sentences that start like `Nora is five` or `Nora: a girl`, by their names."""
    described: dict[str, str] = {}
    for sentence in _sentences(note):
        start = _STARTS_WITH_NAME.match(sentence)
        if start and (re.match(_TITLE, sentence) or sentence.split()[0].lower() not in _NOT_NAMES):
            described.setdefault(as_name(start["name"]), sentence)
    return described


def _is_among(name: str, others: Iterable[str]) -> bool:
    return any(set(name.split()) <= set(other.split()) for other in others)


def _sentences(text: str) -> list[str]:
    line = single_spaced(text)
    return [sentence.strip() for sentence in cut_at(line, sentence_starts(line))]


def _mention(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{re.escape(name)}|{re.escape(name.upper())})(?!\w)")


def _introduction(name: str, sentences: list[str]) -> str | None:
    """What is in brackets right after the name, or else a whole sentence that introduces it."""
    pattern = _mention(name)
    mentions = filter(None, map(pattern.search, sentences))
    # Looks are given early, and a later `Pip was a bit late` would mislead.
    for mention in islice(mentions, 2):
        sentence = mention.string
        in_brackets = _IN_BRACKETS.match(sentence, mention.end())
        if in_brackets:
            return in_brackets[1]
        is_named = sentence[: mention.start()].endswith((" named ", " called "))
        is_introduced = is_named or _INTRODUCES.match(sentence, mention.end())
        if is_introduced and len(sentence) <= _LONGEST_INTRODUCTION:
            return sentence
    return None


def names_in_prose(text: str) -> list[str]:
    """Returns the capitalised names that speak or act, in the order in which they appear."""
    lower_case = set(re.findall(r"\b[a-z]+\b", text))
    mentions: Counter[str] = Counter()
    acts: Counter[str] = Counter()
    inside_sentence: set[str] = set()
    followers: dict[str, set[str]] = defaultdict(set)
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
        # `Rose petals fall` starts like `Rose runs home`. Only a name goes on to do other things.
        doubtful = _VERB_OR_PLURAL.match(text, match.end()) if opens_sentence else None
        if doubtful:
            followers[name].add(doubtful[1])
        if doubtful and len(followers[name]) == 1 and name not in inside_sentence:
            continue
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


def as_name(capitals: str) -> str:
    """Returns `Mara's Boat` for `MARA'S BOAT`. A name that has lower-case letters stays."""
    name = " ".join(capitals.split())
    return re.sub(r"(?<=['\u2019])S\b", "s", name.title()) if name.isupper() else name


def as_prompt(text: str) -> str:
    """Changes no word, but only the signs that a prompt would read as weights, such as `--`."""
    text = re.sub(r" ?(?:-{2,}|[\u2014\u2026]|\.{3,}) ?", ", ", single_spaced(text))
    text = re.sub(r"(?<=\w)[][(){}<>|\\_]+(?=\w)", " ", text)
    text = re.sub(r"[][(){}<>|\\*_]|(?<=\w)[-+]++(?!\w)", "", text)
    text = re.sub(r"\bBREAK\b", "break", text)  # in capitals it divides a prompt
    return re.sub(r"(?:, ?)+(?=[,.!?])", "", single_spaced(text)).strip(" ,")

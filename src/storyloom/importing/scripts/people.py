"""Finds a script's characters by its cues and introductions, and gives each of them one name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from storyloom.importing.characters import as_name, as_prompt
from storyloom.story.noun_phrases import FUNCTION_WORDS
from storyloom.story.nouns import is_adjective, sure_noun
from storyloom.story.story import MAX_CHARACTERS

_MOST_NAMES = 4 * MAX_CHARACTERS
_LONGEST_NAME = 4
_SHORT_TITLE = r"(?:MRS?|MS|DR|ST|PROF|SGT|LT|CAPT|DET|COL|REV)"
_TITLES = {
    *("dr", "doctor", "prof", "professor", "inspector", "detective", "det", "officer", "agent"),
    *("sergeant", "sgt", "lieutenant", "lt", "captain", "capt", "colonel", "col", "general"),
    *("father", "sister", "rev", "aunt", "uncle", "king", "queen", "sir", "lady", "lord", "nurse"),
}
_NO_PART_OF_A_NAME = FUNCTION_WORDS | {"but", "then", "now", "aka", "i", "it", "it's", "this"}
_TELLS_APART = {
    *("mr", "mrs", "ms", "miss", "young", "old", "older", "adult", "little", "teen", "baby"),
    *("first", "second", "third", "one", "two", "three", "jr", "sr", "junior", "senior", "other"),
}
_WORD = re.compile(rf"(?i:{_SHORT_TITLE})\.|\w+(?:-\w+|['\u2019](?![sS]\b)\w+)*")
_AGE = (
    r"(?i:(?:(?:now|aged?|about|early|mid|late|in (?:his|her|their))[ -]){0,2}"
    r"(?:\d{1,3}(?:['\u2019]?s|-?ish)?(?=[,.;)]| and | years?\b| ?-|$)"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ties\b))"
)
_BRACKET = re.compile(r" ?\((?!(?i:V\.?O\b|O\.?[SC]\b|off|cont['\u2019.d]|sfx))([^()]*\w[^()]*)\)")
_AGE_IN_BRACKET = re.compile(
    rf"\b(?:{_AGE}|(?i:teen(?:s|ager?)?|\d+ ?(?:y/?o|yrs|ans|años|anos|anni|jahre|jaar|lat))\b)"
)
_AGE_FOLLOWS = re.compile(rf"(?:,| -+| ?[\u2013\u2014]) ?{_AGE}")
_PHRASE_FOLLOWS = re.compile(r", an? ")
_REST_OF_SENTENCE = re.compile(
    rf"(?:,| ?--| -| ?[\u2013\u2014]) ?((?:\b(?i:{_SHORT_TITLE})\.|[^.!?]|\.(?=\w))+)"
)
# After one of these, a name such as Rose or Olive is the ordinary word.
_MAKES_A_COMPOUND = re.compile(
    r" (?:petals?|bush(?:es)?|buds?|blossoms?|trees?|branches|vines?|thorns?|gardens?|groves?"
    r"|beds?|pads?|oil|tea|light|walls?|wallpaper|perfume|clouds?|sunlight)\b",
    re.IGNORECASE,
)
_CAPITALS_OR_SIGN = re.compile(r'["\u201c][^"\u201c\u201d]{1,80}["\u201d]|\w+')
_ARTICLES = (" a ", " an ", " the ")


class People:
    """`cues` has the speaker of each speech that is seen, and `paragraphs` has the action."""

    def __init__(self, cues: Iterable[str], paragraphs: Sequence[str]) -> None:
        self.descriptions: dict[str, str | None] = {}
        self._names: dict[str, str] = {}
        """The name for each way of writing it, in lower case."""
        self._describing_brackets: set[tuple[str, str]] = set()
        words = [word for paragraph in paragraphs for word in _WORD.findall(paragraph)]
        self._words = set(words)
        self._mixed_case = {word.casefold(): word for word in words if _is_mixed_case(word)}
        self._add_speakers(cues)
        self._add_introduced(paragraphs)
        self._add_short_forms()
        self._mention = self._mention_pattern()
        self._describe(paragraphs)

    def name_of(self, typed: str) -> str | None:
        return self._names.get(_key(typed))

    def spelling(self, typed: str) -> str:
        """Returns a speaker's name as it is printed, whether or not that is a character."""
        return self.name_of(typed) or self._spelt(typed)

    def in_prompt(self, text: str) -> str:
        """Gives each character its one name, and puts other words in capitals in lower case."""
        parts = []
        position = 0
        for mention in self._mention.finditer(text):
            parts.append(_in_lower_case(text, position, mention.start()))
            position = mention.end()
            name = self.name_of(mention[0])
            if not name or _is_ordinary_word(mention):
                parts.append(mention[0].lower())
                continue
            parts.append(name)
            bracket = _BRACKET.match(text, position)
            if bracket and (name, bracket[1]) in self._describing_brackets:
                position = bracket.end()
        parts.append(_in_lower_case(text, position, len(text)))
        return "".join(parts)

    def _spelt(self, typed: str) -> str:
        words = []
        for word in as_name(typed.upper()).split():
            if word[0].isdigit():  # 2nd
                words.append(word.lower())
            else:
                words.append(self._mixed_case.get(word.casefold(), word))
        return re.sub(r"\bMc([a-z])", lambda mc: f"Mc{mc[1].upper()}", " ".join(words))

    def _add(self, typed: str) -> None:
        if len(self.descriptions) < _MOST_NAMES:
            name = self._spelt(typed)
            self._names[_key(typed)] = name
            self.descriptions[name] = None

    def _add_speakers(self, cues: Iterable[str]) -> None:
        counts = Counter(cue.upper() for cue in cues)
        main = {cue for cue, _ in counts.most_common(_MOST_NAMES)}
        full_forms = defaultdict(list)
        for cue in main:
            full_forms[_short_form(cue)].append(cue)
        merged = {
            cues[0]: short for short, cues in full_forms.items() if short in main and len(cues) == 1
        }
        for cue in counts:
            if cue in main and cue not in merged and not self.name_of(cue):
                self._add(cue)
        for cue, short in merged.items():
            self._names[_key(cue)] = self.spelling(short)

    def _add_introduced(self, paragraphs: Sequence[str]) -> None:
        met: set[str] = set()
        for paragraph in paragraphs:
            if paragraph.isupper() and not _BRACKET.search(paragraph):
                continue
            for words, start, end in _capitals(paragraph):
                before = f" {paragraph[max(0, start - 5) : start].lower()}"
                has_article = before.endswith(_ARTICLES)
                bracket = _BRACKET.match(paragraph, end)
                has_age = _has_age(paragraph, end)
                has_looks = bracket or _PHRASE_FOLLOWS.match(paragraph, end)
                typed = " ".join(words)
                name = self.name_of(typed) or self._named_within(words)
                if not name:
                    # A script writes a name as a name later on. It never does so with CRASH.
                    recurs = not has_article and self._is_written_as_a_name(words)
                    is_a_being = bracket and _is_a_being(typed, bracket[1])
                    if has_age or is_a_being or (has_looks and recurs):
                        self._add(typed)
                    continue
                after = paragraph[end : end + 40]
                is_new = name not in met and self._is_whole_name(words, after)
                # In `an EXTREMELY OLD MAN`, the other words are no part of his name.
                if (has_age or has_looks or is_new) and not has_article:
                    self._names.setdefault(_key(typed), name)
                met.add(name)

    def _is_written_as_a_name(self, words: list[str]) -> bool:
        return as_name(words[0]) in self._words or as_name(words[-1]) in self._words

    def _named_within(self, words: list[str]) -> str | None:
        """Returns the character whose name, or a form of it, begins or ends these words."""
        if _key(words[0]) in _TELLS_APART - {"mr", "mrs", "ms", "miss"}:
            return None
        for length in range(len(words) - 1, 0, -1):
            for part in (words[:length], words[-length:]):
                name = self.name_of(" ".join(part))
                if name:
                    return name
        return self.name_of(f"{words[0]} {words[-1]}")

    def _is_whole_name(self, words: list[str], after: str) -> bool:
        """`MARA STONE coils a rope` has a full name, and `MARA SLAMS the door` has none."""
        if self.name_of(words[-1]) or self.name_of(" ".join(words[1:])):
            return not _may_be_a_verb(words[0])
        if not any(map(_may_be_a_verb, words[1:])):
            return True
        next_word = after.split()[0] if after.strip() else ""
        return next_word.endswith("s") and next_word not in _NO_PART_OF_A_NAME | {"across"}

    def _add_short_forms(self) -> None:
        """Adds `Voss` for `MARA VOSS`, unless someone shares it or it is an ordinary word here."""
        owners = defaultdict(set)
        for form, name in self._names.items():
            words = form.split()
            is_a_role = sure_noun(f"a {form}") or words[-1] in self._words
            if len(words) > 1 and not is_a_role and "'s" not in form:
                for word in words:
                    owners[word].add(name)
        no_names = _TITLES | _TELLS_APART | _NO_PART_OF_A_NAME | self._words
        for word, names in owners.items():
            is_a_name = word.isalpha() and len(word) > 2 and not is_adjective(word)
            if len(names) == 1 and is_a_name and word not in no_names:
                self._names.setdefault(word, names.pop())

    def _mention_pattern(self) -> re.Pattern[str]:
        forms = []
        for form in sorted(self._names, key=len, reverse=True):
            first = re.escape(form[0].upper())
            rest = re.escape(form[1:]).replace("'", "['\u2019]").replace(r"\ ", r"\.? ")
            forms.append(f"{first}(?i:{rest})")
        return re.compile(rf"(?<![\w-])(?:{'|'.join(forms) or '(?!)'})(?!\w)")

    def _describe(self, paragraphs: Sequence[str]) -> None:
        mentioned: set[str] = set()
        introduced: set[str] = set()
        for paragraph in paragraphs:
            is_all_capitals = paragraph.isupper()
            for mention in self._mention.finditer(paragraph):
                name = self.name_of(mention[0])
                end = mention.end()
                if (
                    not name
                    or self.descriptions[name]
                    or paragraph[end : end + 1] in ("'", "\u2019")
                ):
                    continue
                bracket = _BRACKET.match(paragraph, end)
                is_in_capitals = mention[0].isupper() and (bool(bracket) or not is_all_capitals)
                has_looks = bracket or _PHRASE_FOLLOWS.match(paragraph, end)
                if (
                    (is_in_capitals and name not in introduced)
                    or (has_looks and name not in mentioned)
                    or _AGE_FOLLOWS.match(paragraph, end)
                ):
                    self._take_description(name, paragraph, end)
                mentioned.add(name)
                if is_in_capitals:
                    introduced.add(name)

    def _take_description(self, name: str, paragraph: str, start: int) -> None:
        bracket = _BRACKET.match(paragraph, start)
        looks = bracket or _REST_OF_SENTENCE.match(paragraph, start)
        if bracket:
            self._describing_brackets.add((name, bracket[1]))
        if looks:
            # The space keeps its first word from being taken for the start of a sentence.
            self.descriptions[name] = as_prompt(self.in_prompt(f" {looks[1]}"))


def _key(typed: str) -> str:
    return " ".join(typed.lower().replace("\u2019", "'").replace(". ", " ").split())


def _is_a_being(typed: str, bracket: str) -> bool:
    """It is for `NURSE (tired)` or `OLIVE (a blue owl)`, and not for `THUNDER (distant)`."""
    says_what_it_is = bracket.lower().startswith(("a ", "an ")) and sure_noun(bracket)
    return bool(says_what_it_is or sure_noun(f"a {typed.lower()}"))


def _has_age(paragraph: str, end_of_name: int) -> bool:
    bracket = _BRACKET.match(paragraph, end_of_name)
    if bracket:
        return bool(_AGE_IN_BRACKET.search(bracket[1]))
    return bool(_AGE_FOLLOWS.match(paragraph, end_of_name))


def _is_mixed_case(word: str) -> bool:
    """Whether it is spelt as DeShawn is."""
    return word[0].isupper() and word[-1].islower() and not word.istitle() and word.isalpha()


def _may_be_a_verb(word: str) -> bool:
    return word.endswith(("S", "ING")) and not word.endswith("SS")


def _short_form(cue: str) -> str:
    """Returns `RUIZ` for `INSPECTOR RUIZ` and `MARA` for `MARA VOSS`, but nothing for `COP 2`."""
    first, _, rest = cue.partition(" ")
    if first.lower().rstrip(".") in _TITLES:
        return rest
    is_surname = rest.replace(" ", "").isalpha() and rest.lower() not in _TELLS_APART
    return first if is_surname and not sure_noun(f"a {cue.lower()}") else ""


def _capitals(paragraph: str) -> Iterator[tuple[list[str], int, int]]:
    """Yields each run of words in capitals that could be a name, with its start and end."""
    runs: list[list[re.Match[str]]] = []
    for word in _WORD.finditer(paragraph):
        is_capitals = re.sub(r"^Ma?c", "", word[0]).isupper() and len(word[0]) > 1
        if not is_capitals or word[0].lower() in _NO_PART_OF_A_NAME:
            continue
        if runs and paragraph[runs[-1][-1].end() : word.start()] == " ":
            runs[-1].append(word)
        else:
            runs.append([word])
    for run in runs:
        is_owned = paragraph.endswith(("'S ", "\u2019S "), 0, run[0].start())
        if len(run) <= _LONGEST_NAME and not is_owned:
            yield [word[0] for word in run], run[0].start(), run[-1].end()


def _is_ordinary_word(mention: re.Match[str]) -> bool:
    return bool(_MAKES_A_COMPOUND.match(mention.string, mention.end()))


def _in_lower_case(text: str, start: int, end: int) -> str:
    """A screenplay puts sounds and props in capitals. A sentence keeps its first capital."""

    def in_sentence(word: re.Match[str]) -> str:
        position = start + word.start()
        if position == 0 or text.endswith((". ", "! ", "? "), 0, position):
            return word[0][0] + _lowered(word)[1:]
        return _lowered(word)

    return _CAPITALS_OR_SIGN.sub(in_sentence, text[start:end])


def _lowered(word: re.Match[str]) -> str:
    """Capitals in quotes are the words of a sign."""
    is_quoted = word[0].startswith(('"', "\u201c"))
    if word[0].isupper() and word[0] != "I" and not is_quoted:
        return word[0].lower()
    return word[0]

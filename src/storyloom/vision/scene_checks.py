"""Checks that a picture shows its scene, and has no stray lettering."""

from storyloom.story.noun_phrases import FUNCTION_WORDS
from storyloom.vision.answers import View, words_in
from storyloom.vision.findings import Findings

_MOST_PHRASES = 3
MOST_SCENE_QUESTIONS = 1 + 2 * _MOST_PHRASES + 1 + 1
"""The whole scene, each phrase twice, the setting, and the action."""
MOST_LETTERING_QUESTIONS = 2

_LONGEST_SCENE = 60  # words
_LONGEST_PHRASE = 6
_OF_A_PLACE = {"in", "at", "by", "on", "inside", "outside", "under", "among", "through", "near"}
_OF_A_THING = {"with", "beside", "holding", "carrying", "over", "behind", "into", "across"}
_ENDS_A_PHRASE = {"and", "while", "as", "when", "who", "that", "which", "to", "from", "but"}
# What a model answers when it cannot tell where a drawing is set.
_NO_PLACE = {"cartoon", "drawing", "illustration", "picture", "image", "painting", "book"}
_LETTERED = """
    banner billboard blackboard book calendar caption card label letter lettering logo map menu
    message newspaper note poster sign signpost text title word writes writing written
"""


def check_scene(view: View, scene: str, subject: str | None, findings: Findings) -> None:
    """A small model often denies a whole scene that is right, so a doubt takes more answers.

    `subject` is None if the model made out none of the cast. Its denials then prove nothing.
    """
    scene = " ".join(scene.replace('"', "").split()[:_LONGEST_SCENE]).rstrip(".")
    if not scene:
        return
    is_shown = view.says(f'Does this picture show "{scene}"?')
    if is_shown:
        return
    if is_shown is False and subject:
        phrases = _phrases(scene)[:_MOST_PHRASES]
        lacking = [phrase for phrase in phrases if _is_denied(view, phrase, subject)]
        if any(phrase[0] in _OF_A_PLACE for phrase in lacking) and not _is_elsewhere(view, scene):
            lacking = [phrase for phrase in lacking if phrase[0] not in _OF_A_PLACE]
        if lacking:
            asked = " or ".join(f'"{" ".join(phrase)}"' for phrase in lacking)
            findings.doubt(f"The picture does not seem to show {asked}.")
            return
        if view.says(f'Is this picture unrelated to "{scene}"?'):
            findings.doubt("The picture does not seem to show what the scene asks for.")
            return
    findings.cannot_tell("whether the scene is what was asked")


def _phrases(scene: str) -> list[list[str]]:
    """Returns `with a cake` and `by the sea`, as lists of words."""
    phrases: list[list[str]] = []
    is_open = False
    for word in words_in(scene.replace(",", " and ").replace(".", " and ")):
        if word in _OF_A_PLACE or word in _OF_A_THING:
            phrases.append([word])
            is_open = True
        elif word in _ENDS_A_PHRASE:
            is_open = False
        elif is_open:
            phrases[-1].append(word)
    return [phrase for phrase in phrases if 2 <= len(phrase) <= _LONGEST_PHRASE]


def _is_denied(view: View, phrase: list[str], subject: str) -> bool:
    if view.says(f"Is the {subject} {' '.join(phrase)}?") is not False:
        return False
    opening = "Is there" if phrase[1] in ("a", "an") else "Can you see"
    return view.says(f"{opening} {' '.join(phrase[1:])} in this picture?") is False


def _is_elsewhere(view: View, scene: str) -> bool:
    """Whether the model names a setting, and it is not the scene's."""
    named = set(view.names("Where is this scene set?") or []) - FUNCTION_WORDS - _NO_PLACE
    return bool(named) and named.isdisjoint(words_in(scene))


def check_lettering(view: View, asked: str, findings: Findings) -> None:
    """`asked` is all the words that the picture was drawn from."""
    if _asks_for_lettering(asked):
        return
    has_words = view.says("Are there any written words in this picture?")
    if has_words is False:
        return
    if has_words:
        written = view.names("What does the writing say?") or []
        if len("".join(written)) > 1:
            findings.doubt("The picture has lettering that the scene does not ask for.")
            return
    findings.cannot_tell("whether there is stray lettering")


def _asks_for_lettering(text: str) -> bool:
    has_quotes = any(mark in text for mark in '"\u201c\u201e\u00ab\u2018') or " '" in f" {text}"
    nouns = _LETTERED.split()
    return has_quotes or any({word, word.removesuffix("s")} & {*nouns} for word in words_in(text))

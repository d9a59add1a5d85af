"""Tells whether the script has changed under a picture of the user's own."""

from storyloom.files.record import Record
from storyloom.story.styled_text import plain_words
from storyloom.story.text import single_spaced


class Script(Record):
    """What the story says of one scene."""

    prompt: str
    action: str = ""
    heading: str = ""
    """The heading that it is under, which may be on an earlier scene."""
    unnamed: str = ""
    """The prompt with descriptions in place of names, which a renaming leaves alone."""

    def changed_in(self, now: "Script") -> list[str]:
        """Quotes each part of this that is now otherwise. Gaining an action or heading is none."""
        parts = []
        if self.heading and now.heading and self.heading.casefold() != now.heading.casefold():
            parts.append(f"its heading was {self.heading!r}")
        if self.action and now.action:
            if _words(self.action) != _words(now.action):
                parts.append(f"its action was {_words(self.action)!r}")
        elif self.prompt != now.prompt and self.unnamed != now.unnamed:
            parts.append(f"its prompt was {self.prompt!r}")
        return parts


def _words(action: str) -> str:
    return single_spaced(plain_words(action))

"""Writes a prompt without its names, so that it can be recognised after one is renamed."""

from storyloom.story import Story


class Names:
    def __init__(self, story: Story) -> None:
        self._cast = story.cast()
        named = story.characters | story.places | story.things
        self.descriptions = {name: entry.description for name, entry in named.items()}

    def as_descriptions(self, prompt: str) -> str:
        """Returns `[a red fox] at home` for `Pip at home`."""
        return self._cast.with_each_name(prompt, lambda name: f"[{self.descriptions[name]}]")

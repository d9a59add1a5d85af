"""The anchor strategy: each character in a scene attends to its portrait."""

from collections.abc import Sequence

from storyloom.builtin import MODEL_FOLDERS
from storyloom.errors import StoryloomError, at_setting
from storyloom.methods import Method
from storyloom.methods.steps import Anchor
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.portraits import Portrait
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot, Subject
from storyloom.planning.strategies.plain import FULL_LENGTH, STANDING, PlainStrategy
from storyloom.story import Story


class AnchorStrategy(PlainStrategy):
    portrait_kinds = ("character",)

    def __init__(self, story: Story, method: Method, model: Capabilities) -> None:
        """A story that names no model may be drawn on any, so its back end settles `auto`."""
        settings = method.strategy
        assert isinstance(settings, Anchor)
        has_seen = any(character.seen is not None for character in story.characters.values())
        self._has_other_words = bool(story.settings.vision) or has_seen
        if settings.words == "auto" and self._has_other_words:
            settings = settings.model_copy(update={"words": False})
        elif settings.words == "auto" and story.settings.model:
            settings = settings.model_copy(update={"words": story.settings.model in MODEL_FOLDERS})
        self._words = settings.words
        super().__init__(story, method.model_copy(update={"strategy": settings}), model)

    def check(self) -> None:
        if self._words is True and self._has_other_words:
            raise StoryloomError(
                "anchor.words cannot be on beside a vision model or `seen`, which give such words.",
                where=at_setting("set"),
            )
        super().check()

    def portraits_in(self, index: int) -> list[Portrait]:
        return [self.main_portrait(name) for name in self.story.resolved_scenes[index].cast]

    def regions_read(self, index: int) -> object:
        return self.regions_of(index)

    def tied(self, shot: Shot, digests: Sequence[str]) -> Shot:
        if shot.is_portrait:
            return shot
        cast = tuple(
            subject.model_copy(update={"portrait": digest})
            for subject, digest in zip(shot.cast, digests, strict=True)
        )
        return shot.model_copy(update={"cast": cast})

    def _portrait_shot(self, portrait: Portrait) -> Shot:
        shot = super()._portrait_shot(portrait)
        method = Method(strategy=Anchor(words=self._words))
        return shot.model_copy(
            update={"prompt": self._alone(shot.prompt.identity), "method": method}
        )

    def _subjects(self, index: int) -> tuple[Subject, ...]:
        return self._subjects_in(index, self.regions_of(index))

    def _warn_of_unkept_looks(self) -> None:
        """It uses every portrait, character's seed and region."""


def for_built_in_model(portrait: Shot) -> Shot:
    """Asks for a whole, upright figure in a word that the built-in models know."""
    if portrait.prompt.scenes != (FULL_LENGTH,):
        return portrait
    [role] = portrait.cast
    prompt = Prompt(identity=portrait.prompt.identity[: role.span[1]], scenes=(STANDING,))
    return portrait.model_copy(update={"prompt": prompt})

"""The anchor strategy: each character in a scene attends to its portrait."""

from collections.abc import Sequence

from storyloom.planning.portraits import Portrait
from storyloom.planning.shot import Shot, Subject
from storyloom.planning.strategies.plain import PlainStrategy


class AnchorStrategy(PlainStrategy):
    portrait_kinds = ("character",)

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

    def _subjects(self, index: int) -> tuple[Subject, ...]:
        return self._subjects_in(index, self.regions_of(index))

    def _warn_of_unkept_looks(self) -> None:
        """It uses every portrait, character's seed and region."""

"""The strategy of ConsiStory and StoryDiffusion: scenes attend to the first of their cast."""

from collections.abc import Sequence
from functools import cached_property

from storyloom.errors import listed, warn
from storyloom.planning.groups import same_cast_groups
from storyloom.planning.problems import PlanProblem
from storyloom.planning.shot import Subject
from storyloom.planning.strategies.plain import PlainStrategy
from storyloom.story.regions import WHOLE


class SharedAttentionStrategy(PlainStrategy):
    def check(self) -> None:
        super().check()
        story = self.story
        alone = [
            story.label(group[0])
            for group in same_cast_groups(story)
            if len(group) == 1 and story.resolved_scenes[group[0]].cast
        ]
        if alone and len(story.scenes) > 1:
            warn(
                f"No other scene has the cast of {listed(alone, 3)}, so this method shares "
                "nothing with it.",
                PlanProblem.NEEDS_METHOD,
                method="anchor",
            )

    def leads_of(self, index: int) -> Sequence[int]:
        return self._leads.get(index, ())

    def drawing_order(self) -> list[int]:
        """Cast by cast, so that no scene that others attend to is drawn twice."""
        return [index for group in same_cast_groups(self.story) for index in group]

    def _subjects(self, index: int) -> tuple[Subject, ...]:
        return self._subjects_in(index, [WHOLE for _ in self.story.resolved_scenes[index].cast])

    @cached_property
    def _leads(self) -> dict[int, list[int]]:
        leads = {}
        for group in same_cast_groups(self.story):
            if self.story.resolved_scenes[group[0]].cast:
                for place, index in enumerate(group):
                    leads[index] = group[: min(place, self.method.strategy.leads)]
        return leads

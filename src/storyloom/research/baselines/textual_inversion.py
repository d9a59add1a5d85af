"""Textual Inversion (Gal et al., 2022): a word's embedding, learnt from a character's portrait."""

from typing import ClassVar

from PIL import ImageOps
from PIL.Image import Image
from pydantic import Field

from storyloom.drawing.runner import Runner
from storyloom.planning.ids import PortraitId
from storyloom.planning.plan import plan_story
from storyloom.planning.portraits import open_given
from storyloom.planning.shot import Shot
from storyloom.research.baselines.baseline import Baseline, backend_of, rendered
from storyloom.research.baselines.learning import new_learner, nouns_of
from storyloom.story import Story


class TextualInversion(Baseline):
    verified: ClassVar[str] = (
        "written from its paper; its effect was measured on builtin-stage only"
    )
    steps: int = Field(500, ge=1, le=100_000)
    batch: int = Field(4, ge=1, le=64)
    rate: float = Field(5e-3, gt=0, le=1)

    def _draw(self, story: Story, runner: Runner) -> list[Image]:
        shots = runner.plan(story).scene_shots
        nouns = nouns_of(story)
        alone = {name: shot_of(name, story, runner) for name in nouns}
        strategy = plan_story(story, runner.backend.capabilities).strategy
        given = open_given(map(strategy.main_portrait, nouns))
        portraits = {which.name: picture.image for which, picture in given.items()}
        for name in nouns:
            if name not in portraits:
                [portraits[name]] = rendered(runner, [alone[name]])
        seed = shots[0].sampling.seed
        learner = new_learner(backend_of(runner).model.backbone, nouns.values(), rank=0, seed=seed)
        with learner.applied():
            for name, shot in alone.items():
                picture = ImageOps.fit(portraits[name], (shot.sampling.width, shot.sampling.height))
                prompt = shot.prompt.words().text
                learner.learn(prompt, [picture], self.steps, self.batch, self.rate)
            return rendered(runner, shots)


def shot_of(name: str, story: Story, runner: Runner) -> Shot:
    """The character's portrait, as `anchor` draws it."""
    plan = plan_story(story, runner.backend.capabilities)
    plan = plan.with_drawn([plan.strategy.main_portrait(name)])
    return runner.backend.prepare(plan).shots[PortraitId(name)]

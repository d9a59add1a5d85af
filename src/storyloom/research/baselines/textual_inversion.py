"""Textual Inversion (Gal et al., 2022): a word's embedding, learnt from a character's portrait."""

from typing import ClassVar

from PIL import ImageOps
from PIL.Image import Image
from pydantic import Field

from storyloom.drawing.runner import LazyRunner
from storyloom.methods import Method
from storyloom.planning.portraits import Portraits, open_given
from storyloom.planning.shot import Shot
from storyloom.research.baselines.baseline import Baseline, rendered
from storyloom.research.baselines.learning import new_learner, nouns_of
from storyloom.story import Story


class TextualInversion(Baseline):
    verified: ClassVar[str] = (
        "written from its paper; its effect was measured on builtin-stage only"
    )
    steps: int = Field(500, ge=1, le=100_000)
    batch: int = Field(4, ge=1, le=64)
    rate: float = Field(5e-3, gt=0, le=1)

    def _draw(self, story: Story, runner: LazyRunner) -> list[Image]:
        shots = runner.plan(story)
        nouns = nouns_of(story)
        alone = {name: shot_of(name, story, runner) for name in nouns}
        given = open_given(map(Portraits(story, Method(), runner.spec.defaults).named, nouns))
        portraits = {name: given.get(name) or rendered(runner, [alone[name]])[0] for name in nouns}
        seed = shots[0].sampling.seed
        learner = new_learner(runner.renderer.backbone, nouns.values(), rank=0, seed=seed)
        with learner.applied():
            for name, shot in alone.items():
                picture = ImageOps.fit(portraits[name], (shot.sampling.width, shot.sampling.height))
                prompt = shot.prompt.words().text
                learner.learn(prompt, [picture], self.steps, self.batch, self.rate)
            return rendered(runner, shots)


def shot_of(name: str, story: Story, runner: LazyRunner) -> Shot:
    """The character's portrait, as `anchor` draws it."""
    portraits = Portraits(story, Method(), runner.spec.defaults)
    return runner.portrait_shot(portraits, portraits.named(name))

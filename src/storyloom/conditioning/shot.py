"""Everything but the model that one picture depends on."""

from pydantic import Field

from storyloom.conditioning.prompt import Prompt
from storyloom.methods import Method
from storyloom.record import Record
from storyloom.story import Story

DEFAULT_SEED = 42


class Defaults(Record):
    """How a model draws when it is not told."""

    size: tuple[int, int]
    steps: int
    guidance: float


class Sampling(Record):
    seed: int
    steps: int
    guidance: float
    width: int
    height: int
    negative: str | None = None


class Variation(Record):
    """A turn of the starting noise towards that of another seed."""

    seed: int
    strength: float = Field(gt=0, le=1)


class Shot(Record):
    prompt: Prompt
    target: int = 0
    """Which of the prompt's scenes to draw."""
    method: Method
    sampling: Sampling
    variation: Variation | None = None

    @property
    def own_prompt(self) -> Prompt:
        """The identity and this scene, without its neighbours."""
        return Prompt(identity=self.prompt.identity, scenes=(self.prompt.scenes[self.target],))

    def seeded(self, seed: int) -> "Shot":
        return self.model_copy(update={"sampling": self.sampling.model_copy(update={"seed": seed})})

    @property
    def own_inputs(self) -> "Shot":
        """What the scene itself asks for: no neighbours, and no retake's variation."""
        return Shot(prompt=self.own_prompt, method=self.method, sampling=self.sampling)


def own_shots(story: Story, defaults: Defaults, method: Method) -> list[Shot]:
    """Each scene's own inputs. Unlike windows, these need no tokenizer."""
    settings = story.settings
    width, height = settings.size or defaults.size
    story_seed = DEFAULT_SEED if settings.seed is None else settings.seed
    return [
        Shot(
            prompt=Prompt(identity=story.identity(index), scenes=(story.stagings[index].words,)),
            method=method,
            sampling=Sampling(
                seed=story_seed if (seed := story.own_seed(index)) is None else seed,
                steps=settings.steps or defaults.steps,
                guidance=defaults.guidance if settings.guidance is None else settings.guidance,
                width=width,
                height=height,
                negative=settings.negative if scene.negative is None else scene.negative,
            ),
        )
        for index, scene in enumerate(story.scenes)
    ]

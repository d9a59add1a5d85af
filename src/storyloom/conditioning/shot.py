"""Everything but the model that one picture depends on."""

import hashlib

from pydantic import Field

from storyloom.conditioning.prompt import Prompt
from storyloom.methods import Method
from storyloom.record import Record
from storyloom.story.regions import WHOLE, Box


class Defaults(Record):
    """How a model draws when it is not told."""

    size: tuple[int, int]
    steps: int
    guidance: float
    guides: dict[str, str] = Field(default_factory=dict)
    """The usual IP-Adapter, and the usual ControlNet for each kind of control."""


class Sampling(Record):
    seed: int
    steps: int
    guidance: float
    width: int
    height: int
    negative: str | None = None
    sampler: str | None = None
    freeu: bool = False
    draft_of: int | None = None
    """For a draft, the steps of the finished picture."""


class Guide(Record):
    """A reference or control picture, and the model that reads it, each by its digest."""

    picture: str
    model: str
    weight: float
    region: Box = WHOLE


class Variation(Record):
    """A turn of the starting noise towards that of another seed."""

    seed: int
    strength: float = Field(gt=0, le=1)


class Role(Record):
    """A character in a scene, for the methods that share attention."""

    description: str
    """As the story gives it, whatever this scene changes."""
    span: tuple[int, int]
    """Where the prompt describes it, in characters."""
    noun: tuple[int, int]
    region: Box = WHOLE
    altered: bool = False
    """Whether this scene describes it otherwise."""
    portrait: str = ""
    """The digest of its picture."""


class Shot(Record):
    prompt: Prompt
    target: int = 0
    """Which of the prompt's scenes to draw."""
    method: Method
    sampling: Sampling
    variation: Variation | None = None
    cast: tuple[Role, ...] = ()
    leads: tuple["Shot", ...] = ()
    """The earlier scenes that it attends to."""
    references: tuple[Guide, ...] = ()
    control: Guide | None = None

    @property
    def own_prompt(self) -> Prompt:
        """The identity and this scene, without its neighbours."""
        return Prompt(identity=self.prompt.identity, scenes=(self.prompt.scenes[self.target],))

    @property
    def is_portrait(self) -> bool:
        return self.prompt.scenes == ("",)

    @property
    def style(self) -> str:
        return self.prompt.identity[: self.cast[0].span[0]].strip()

    def seeded(self, seed: int) -> "Shot":
        """This shot as a story or character with that seed would have it."""
        if self.method.noise == "scene":
            # By its words and not its place, so that scenes can be moved.
            seed = hashed_seed(seed, self.own_prompt.scenes[0])
        return self.model_copy(update={"sampling": self.sampling.model_copy(update={"seed": seed})})

    def retaken(self, take: int, strength: float) -> "Shot":
        variation = Variation(seed=hashed_seed(self.sampling.seed, take), strength=strength)
        return self.model_copy(update={"variation": variation})

    @property
    def is_draft(self) -> bool:
        return self.sampling.draft_of is not None

    @property
    def finished(self) -> "Shot":
        """What it is a draft of, or else itself."""
        if not self.is_draft:
            return self
        steps = {"steps": self.sampling.draft_of, "draft_of": None}
        leads = tuple(lead.finished for lead in self.leads)
        return self.model_copy(
            update={"sampling": self.sampling.model_copy(update=steps), "leads": leads}
        )

    @property
    def own_inputs(self) -> "Shot":
        """What the scene itself asks for: no neighbours in its prompt, and no variation."""
        leads = tuple(lead.own_inputs for lead in self.leads)
        own = {"prompt": self.own_prompt, "target": 0, "variation": None, "leads": leads}
        return self.model_copy(update=own)


def hashed_seed(seed: int, salt: object) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed} {salt}".encode()).digest()[:4])

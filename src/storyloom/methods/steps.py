"""The settings of each step. Their defaults are the published ones."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from storyloom.files.record import Record


class Step(Record):
    """The base class of a step's settings. It rejects a change that would have no effect."""

    def _ineffective_fields(self) -> Iterable[tuple[str, str]]:
        """Returns each field that has no effect with these settings, and what it would need."""
        return ()

    @model_validator(mode="after")
    def _refuse_ineffective_changes(self) -> Self:
        for name, needs in self._ineffective_fields():
            inner, _, field = name.rpartition(".")
            step = getattr(self, inner) if inner else self
            if step and getattr(step, field) != type(step).model_fields[field].default:
                raise ValueError(f"{name} has no effect without {needs}.")
        return self


class GramSchmidt(Step):
    strength: float = Field(1.0, ge=0, le=1)
    """How far scenes move towards orthogonal."""
    min_residual: float = Field(0.5, ge=0, le=1)
    """A scene with less than this share of its length left repeats others, and is left alone."""
    unit_length: bool = False
    """Leave each scene at length 1, as printed."""


class Npr(Step):
    own: float = 2.0
    """Factor on the scene being drawn."""
    others: float = 0.5
    """Factor on the other scenes."""


class Svr(Step):
    alpha: float = 0.01
    """Growth of the drawn scene's gain with its singular value."""
    beta: float = 1.0
    """Gain of the drawn scene."""
    alpha_weaken: float = 0.01
    """Decay of the other scenes' gain with their singular value."""
    beta_weaken: float = 0.05
    """Gain of the other scenes."""
    end_rows: Literal["scale", "stack"] = "scale"
    """Scale the end and padding rows, or stack them with each scene as printed."""
    end_scale: float = 0.9
    """Factor on the end and padding rows, once for each scene in the prompt."""
    order: Literal["weaken-first", "enhance-first"] = "weaken-first"
    """Which pass comes first; enhance-first is as printed."""

    def _ineffective_fields(self) -> Iterable[tuple[str, str]]:
        if self.end_rows == "stack":
            return [("end_scale", "svr.end_rows=scale")]
        return [("order", "svr.end_rows=stack")]


class Sdec(Step):
    steps: int = Field(100, ge=1, le=10_000)
    """Adam steps in all."""
    phase_one_steps: int = Field(25, ge=0)
    """Steps that only pull the identity towards the scene."""
    phase_one_weight: float = Field(100.0, ge=0)
    """Weight of that pull in those steps."""
    identity_weight: float = Field(10.0, ge=0)
    """Weight of the pull back to the identity after them."""
    lr: float = Field(10.0, gt=0)
    """Adam's learning rate."""
    max_amp: float = Field(2.0, gt=0)
    """Gain of the most stable direction."""
    excursion: Literal["absolute", "signed"] = "absolute"
    """Signed is an ablation: a stable direction that shrank is damped."""
    estimate: Literal["soft", "project"] = "soft"
    """Project is an ablation: remove the subspace shared with the scene."""
    shared_cosine: float = Field(0.5, ge=0, le=1)
    """With project, directions at least this close to the scene's count as shared."""

    def _ineffective_fields(self) -> Iterable[tuple[str, str]]:
        if self.estimate == "project":
            soft = [n for n in Sdec.model_fields if n not in ("estimate", "shared_cosine")]
            return [(name, "sdec.estimate=soft") for name in soft]
        fields = [("shared_cosine", "sdec.estimate=project")]
        if self.phase_one_steps > self.steps:
            fields += [(name, "more sdec.steps") for name in ("phase_one_steps", "identity_weight")]
        return fields


class Ipca(Step):
    form: Literal["bias", "concat"] = "bias"
    """Bias the identity's keys, or append a zeroed copy of the prompt as printed."""
    weight: float = Field(2.0, gt=0)
    """How many times the start and identity keys count."""

    def _ineffective_fields(self) -> Iterable[tuple[str, str]]:
        return [("weight", "ipca.form=bias")] if self.form == "concat" else []


class StrategySettings(Step):
    """The base class of the settings of a strategy: a way to keep characters the same."""

    name: str

    @property
    def leads(self) -> int:
        """The number of opening scenes whose self-attention tokens the other scenes attend to."""
        return 0


class Plain(StrategySettings):
    """Each picture is drawn from its words alone."""

    name: Literal["plain"] = "plain"


def _switch_or_auto(value: object) -> object:
    if value == "auto":
        return value
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        raise ValueError("it should be on, off or auto.") from None


class Anchor(StrategySettings):
    name: Literal["anchor"] = "anchor"
    strength: float = Field(1.0, gt=0, le=1)
    """The weight of the attention to the portrait."""
    words: Annotated[Literal["auto", True, False], BeforeValidator(_switch_or_auto)] = "auto"
    """Add words for the portrait's colours and accessory. Auto is on only for built-in models."""


class ReferencePictures(StrategySettings):
    """This strategy has no settings: the model was trained to keep what it is shown."""

    name: Literal["reference"] = "reference"


class SharedAttention(StrategySettings):
    anchors: int = Field(2, ge=1, le=4)
    """How many of the first scenes the others attend to."""

    @property
    def leads(self) -> int:
        return self.anchors


class Consistory(SharedAttention):
    name: Literal["consistory"] = "consistory"
    mask: bool = True
    """Share only the subject's tokens."""
    dropout: float = Field(0.5, ge=0, le=1)
    """The share of them that is left out at each step."""
    query_blending: bool = True
    """In the first steps, mix in the queries of a plain pass."""
    feature_injection: bool = True
    """In a second pass, positions take after their matches in the anchors."""


class StoryDiffusion(SharedAttention):
    name: Literal["storydiffusion"] = "storydiffusion"
    share: float = Field(0.5, gt=0, le=1)
    """The share of their tokens that is attended to."""
    skip_early: float = Field(0.3, ge=0, le=1)
    """The chance that a layer does not share, before step 20 of 50."""
    skip_late: float = Field(0.1, ge=0, le=1)
    """The chance that a layer does not share, from step 20 of 50 on."""

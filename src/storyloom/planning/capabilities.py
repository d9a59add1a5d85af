"""What a model can do, and what it uses for the settings that a story leaves out."""

from storyloom.files.record import Record
from storyloom.methods import DEFAULT_METHOD


class Capabilities(Record):
    """A project keeps a copy, so that it can be planned on a computer that lacks the model."""

    family: str = "this model"
    """What messages call the model."""
    size: tuple[int, int] = (1024, 1024)
    side_multiple: int = 1
    has_any_shape: bool = False
    """Whether the back end can give a picture any shape, by cutting the nearest that it has."""
    methods: tuple[str, ...] = ("plain",)
    """The named methods that it can run."""
    edits_text: bool = False
    """Whether a method can change the model's encoded text."""
    max_references: int = 0
    """How many reference pictures the model itself takes."""
    takes_masks: bool = False
    settings: tuple[str, ...] = ()
    """The settings that it follows, besides the model, the method and the size."""
    steps: int = 0
    """It is 0 for a model that has no steps to set."""
    guidance: float = 0
    clip_skip: int = 0
    """Which of CLIP's layers it reads, where 1 is the last. It is 0 if it reads none."""
    detected_settings: str = ""
    """The preset, prediction type and embeddings' words in effect, whether set or detected."""

    @property
    def default_method(self) -> str:
        if self.max_references:
            return "reference"
        return DEFAULT_METHOD if self.edits_text else "plain"

    @property
    def portrait_method(self) -> str:
        """The method that keeps a look from a portrait, or "" if the model can run none."""
        return next((name for name in ("reference", "anchor") if name in self.methods), "")

"""What planning needs to know of a model. None of it needs weights."""

from collections.abc import Callable
from dataclasses import dataclass

from storyloom.conditioning.shot import Defaults, Sampling
from storyloom.conditioning.tokens import Tokenizer
from storyloom.errors import StoryloomError, warn
from storyloom.methods import PRESETS, Method
from storyloom.story import Story


@dataclass(frozen=True)
class ModelCard:
    family: str
    tokenizers: tuple[Tokenizer, ...]
    """Those that a prompt must fit."""
    brief_tokenizers: tuple[Tokenizer, ...]
    """The CLIPs beside a T5, which get a shorter window."""
    defaults: Defaults
    has_pooled: bool
    has_unet: bool
    guidance_kind: str
    starts_from_pure_noise: bool
    multiple: int
    """Of the picture's sides."""
    check_sampling: Callable[[Sampling], None]
    """Raises if the model cannot use that sampler, or that many steps."""
    flops_per_pixel: float
    """A rough cost of one pass of the denoiser."""


def check_supported(story: Story, card: ModelCard, method: Method) -> None:
    """Refuse what this model cannot do, and warn of what it would pass over."""
    settings = story.settings
    if method.pooled != "joint" and not card.has_pooled:
        raise StoryloomError("pooled has no effect on this model, which has no pooled vector.")
    for side in settings.size or ():
        if side % card.multiple:
            raise StoryloomError(
                f"{card.family} needs sides in multiples of {card.multiple}, not {side}."
            )
    if card.guidance_kind == "none" and settings.guidance:
        warn("This model has no guidance, so --guidance has no effect.")
    if card.has_unet:
        return
    if lacking := _needs_a_unet(method):
        name = next((name for name, (preset, _) in PRESETS.items() if preset == method), lacking)
        able = ", ".join(name for name, (preset, _) in PRESETS.items() if not _needs_a_unet(preset))
        raise StoryloomError(f"{name} cannot run on {card.family}. --method can be: {able}.")
    for name, used in (
        ("FreeU", settings.freeu),
        ("A reference picture", any(own.reference for own in story.characters.values())),
        ("A control picture", any(scene.control for scene in story.scenes)),
    ):
        if used:
            raise StoryloomError(f"{name} works on SDXL and SD 1.5, and not on {card.family}.")


def _needs_a_unet(method: Method) -> str | None:
    ipca = method.ipca
    wants = {name: getattr(method, name) for name in ("consistory", "storydiffusion", "anchor")}
    # In joint attention a zero row is no null key, and rows can be repeated only whole.
    wants["ipca.form=concat"] = ipca and ipca.form == "concat"
    wants["An ipca.weight that is not a whole number up to 8"] = ipca and ipca.weight not in range(
        1, 9
    )
    return next((name for name, wanted in wants.items() if wanted), None)

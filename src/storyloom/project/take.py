"""A take is one drawn picture, stored as a PNG with the recipe for drawing it again."""

import io
import json
import re
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from storyloom.errors import first_line, warn
from storyloom.files.record import Record
from storyloom.methods.plugin import PluginInfo
from storyloom.planning.shot import Shot
from storyloom.story.samplers import SAMPLERS

# The names that A1111 gives to diffusers' schedulers.
_SAMPLERS = {SAMPLERS[name][0]: name for name in ("Euler a", "PLMS", "DPM++ 2M", "UniPC")}


class Recipe(Record):
    format: int = 1
    shot: Shot
    model: str
    fingerprint: dict[str, str]
    scheduler: str
    device: str
    dtype: str
    memory: str = "full"
    compile: bool = False
    versions: dict[str, str]
    plugin: PluginInfo | None = None


@dataclass(frozen=True)
class Take:
    number: int
    file: Path
    recipe: Recipe


def encode(image: Image.Image, recipe: Recipe) -> bytes:
    chunks, stream = PngInfo(), io.BytesIO()
    chunks.add_text("parameters", parameters(recipe))
    chunks.add_text("storyloom", recipe.model_dump_json(exclude_none=True))
    image.save(stream, "PNG", pnginfo=chunks)
    return stream.getvalue()


def takes_in(folder: Path) -> list[Take]:
    """Reads the takes in a scene's folder, oldest first, and skips damaged files with a warning."""
    takes = []
    for number in take_numbers(folder):
        file = folder / f"{number}.png"
        try:
            with Image.open(file) as image:
                recipe = Recipe.parse(json.loads(image.info.get("storyloom", "null")))
                image.verify()
        except (OSError, SyntaxError, ValueError) as error:
            warn(f"{file} is damaged or was edited, and is passed over: {first_line(error)}.")
        else:
            takes.append(Take(number, file, recipe))
    return takes


def parameters(recipe: Recipe) -> str:
    """Returns the PNG `parameters` text that A1111, ComfyUI and Civitai read."""
    shot, sampling = recipe.shot, recipe.shot.sampling
    scheduler = recipe.scheduler.removesuffix("Scheduler")
    fields: dict[str, object] = {
        "Steps": sampling.steps,
        "Sampler": sampling.sampler or _SAMPLERS.get(scheduler, scheduler.removesuffix("Discrete")),
        "CFG scale": f"{sampling.guidance:g}",
        "Seed": sampling.seed,
        "Size": f"{sampling.width}x{sampling.height}",
        "Model": recipe.model,
    }
    if recipe.model.endswith(".safetensors") and "@" not in recipe.fingerprint["model"]:
        fields["Model hash"] = recipe.fingerprint["model"][:10]
    if shot.variation:
        fields["Variation seed"] = shot.variation.seed
        fields["Variation seed strength"] = shot.variation.strength
    last = ", ".join(f"{key}: {_quoted(str(value))}" for key, value in fields.items())
    return f"{shot.scene_prompt.text}\nNegative prompt: {sampling.negative or ''}\n{last}, RNG: CPU"


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False) if re.search('[,:\n"]', value) else value


def take_numbers(folder: Path) -> list[int]:
    return sorted(int(f.stem) for f in folder.glob("*.png") if re.fullmatch("[1-9][0-9]*", f.stem))

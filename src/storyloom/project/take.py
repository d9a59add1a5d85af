"""A take is one picture of a scene. It is stored as a PNG that says how it was made."""

import io
import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from storyloom.errors import first_line, warn
from storyloom.files.pictures import pixel_digest
from storyloom.files.png import PngDigests, png_digests
from storyloom.files.record import Record
from storyloom.methods.plugin import PluginInfo
from storyloom.planning.shot import Shot
from storyloom.story.samplers import SAMPLERS

# The names that A1111 gives to diffusers' schedulers.
_SAMPLERS = {SAMPLERS[name][0]: name for name in ("Euler a", "PLMS", "DPM++ 2M", "UniPC")}

Result = TypeVar("Result")


class Parent(Record):
    """The take that a fix was made from."""

    take: int
    picture: str
    """The digest of its pixels."""
    recipe: "Recipe | None" = None
    """How the picture was first drawn, before any fix. It is None for the user's own picture."""


class Recipe(Record):
    format: int = 2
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
    parent: Parent | None = None


class OwnPicture(Record):
    """Stands in place of a recipe in a picture that the user added."""

    format: int = 2
    added: str
    """The digest of its pixels."""


class Enlargement(Record):
    """Stands in place of a recipe in a print-size copy of another take."""

    format: int = 2
    enlarged: Parent
    """Its `picture` is the digest of that take's PNG, which can be read without its pixels."""
    width: int
    """That take's width in pixels."""
    by: str
    """The name of the model or the upscaler."""
    strength: float | None = None


@dataclass(frozen=True)
class Take:
    number: int
    file: Path
    digests: PngDigests
    recipe: Recipe | None
    """How it was drawn, before any fix. It is None for the user's own, which is never stale."""
    parent: int | None = None
    """The number of the take that it is a fix or an enlargement of."""
    is_edited: bool = False
    """Whether another program saved the file again, which drops its recipe."""
    enlargement: Enlargement | None = None

    @property
    def is_own(self) -> bool:
        """Whether it is the user's own picture, or a fix of one."""
        return self.recipe is None


def encode(image: Image.Image, recipe: Recipe | Enlargement | None) -> bytes:
    """Returns a take's PNG. With no recipe, it is marked as the user's own picture."""
    chunks, stream = PngInfo(), io.BytesIO()
    if drawn := recipe.enlarged.recipe if isinstance(recipe, Enlargement) else recipe:
        chunks.add_text("parameters", parameters(drawn))
    record = recipe or OwnPicture(added=pixel_digest(image))
    chunks.add_text("storyloom", record.model_dump_json(exclude_none=True))
    image.save(stream, "PNG", pnginfo=chunks)
    return stream.getvalue()


def read_take(file: Path) -> Take:
    """Reads all but the pixels. `is_intact` checks those."""
    number, digests = int(file.stem), png_digests(file)
    with Image.open(file) as image:
        data = json.loads(image.info.get("storyloom", "null"))
    if data is None or (isinstance(data, dict) and "added" in data):
        return Take(number, file, digests, None, is_edited=data is None)
    if isinstance(data, dict) and "enlarged" in data:
        original = (enlargement := Enlargement.parse(data)).enlarged
        return Take(number, file, digests, original.recipe, original.take, enlargement=enlargement)
    recipe = Recipe.parse(data)
    if parent := recipe.parent:
        return Take(number, file, digests, parent.recipe, parent.take)
    return Take(number, file, digests, recipe)


def is_intact(take: Take) -> bool:
    """Reads the whole file, and warns if it does not match its checksums."""
    with _warning_of_damage(take.file):
        _once(_verify, take.file)
        return True
    return False


def _verify(file: Path) -> None:
    with Image.open(file) as image:
        image.verify()


def _once(read: Callable[[Path], Result], file: Path) -> Result:
    """Reads an unchanged file only once, since the studio opens its project after every edit."""
    stat = file.stat()
    if time.time() - stat.st_mtime < 2:  # it could change again within one tick of its clock
        return read(file)
    return cast(Result, _remembered(read, file, (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)))


@lru_cache(20_000)
def _remembered(read: Callable[[Path], object], file: Path, _: object) -> object:
    return read(file)


@contextmanager
def _warning_of_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SyntaxError, ValueError, RecursionError) as error:
        warn(f"{file} is damaged, and is not used: {first_line(error)}.")


def takes_in(folder: Path) -> list[Take]:
    """Reads the takes in a scene's folder, oldest first, and skips damaged files with a warning."""
    takes = []
    for number in take_numbers(folder):
        with _warning_of_damage(file := folder / f"{number}.png"):
            takes.append(_once(read_take, file))
    return takes


def own_take(folder: Path, image: Image.Image, after: int | None) -> tuple[Path, bytes]:
    """Returns the file and PNG for the user's picture: a new take, unless it is one already."""
    png, files = encode(image, None), [folder / f"{n}.png" for n in take_numbers(folder)]
    same = (file for file in files if file.stat().st_size == len(png) and file.read_bytes() == png)
    return next(same, folder / f"{next_number(folder, after)}.png"), png


def next_number(folder: Path, after: int | None) -> int:
    """`after` is the picked take, whose number stays free in case its lost file is put back."""
    return max([*take_numbers(folder), after or 0]) + 1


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
    if sampling.clip_skip:
        fields["Clip skip"] = sampling.clip_skip
    if shot.variation:
        fields["Variation seed"] = shot.variation.seed
        fields["Variation seed strength"] = shot.variation.strength
    last = ", ".join(f"{key}: {_quoted(str(value))}" for key, value in fields.items())
    return f"{shot.scene_prompt.text}\nNegative prompt: {sampling.negative or ''}\n{last}, RNG: CPU"


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False) if re.search('[,:\n"]', value) else value


def take_numbers(folder: Path) -> list[int]:
    return sorted(int(f.stem) for f in folder.glob("*.png") if re.fullmatch("[1-9][0-9]*", f.stem))

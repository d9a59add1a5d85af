"""The command that says what is installed, and what storyloom would choose on this machine."""

import platform
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

from storyloom.builtin import MODEL_FOLDERS
from storyloom.cli import console, options
from storyloom.cli.flags import DRAWING_ONLY, Flags, takes_settings
from storyloom.cli.remedies import explained
from storyloom.errors import Problem, StoryloomError, warnings_to

if TYPE_CHECKING:
    from storyloom.backends.diffusers.families import Family
    from storyloom.backends.diffusers.loading.budget import Budget

_PACKAGES = ("storyloom", "torch", "diffusers", "transformers", "accelerate", "peft")
_EXTRAS = ("fastapi", "matplotlib", "ray", "dreamsim", "torchao")


@takes_settings(without=("method", "set", "clip_skip", *DRAWING_ONLY))
def doctor(device: options.Device = None, dtype: options.Dtype = None, *, flags: Flags) -> None:
    """Show versions, the device and its memory, and how a model would be run. Loads no weights."""
    console.say(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    console.say(", ".join(map(_installed, _PACKAGES)))
    console.say(f"Extras: {', '.join(map(_installed, _EXTRAS))}")

    import torch

    from storyloom.backends.diffusers.hardware import choose_device, choose_dtype, read_hardware
    from storyloom.backends.diffusers.loading.adapters import RequiredAdapters
    from storyloom.backends.diffusers.loading.budget import Budget
    from storyloom.backends.diffusers.loading.downloads import download_folder, free_disk
    from storyloom.backends.diffusers.loading.known_models import KNOWN_MODELS
    from storyloom.backends.diffusers.loading.pipeline import empty_components, sizes_of
    from storyloom.backends.diffusers.loading.shortages import gigabytes
    from storyloom.backends.diffusers.loading.source import locate
    from storyloom.backends.diffusers.schedulers import with_sampler
    from storyloom.story.settings import KLEIN
    from storyloom.story.sizes import in_pixels

    with warnings_to(_say_problem):  # Why a GPU is not used belongs in the report.
        chosen = choose_device(device)
    name = f" ({torch.cuda.get_device_name(chosen)})" if chosen.type == "cuda" else ""
    hardware = read_hardware(chosen)
    console.say(f"Device: {chosen}{name}, with {gigabytes(hardware.free)} free")
    if hardware.has_own_memory:
        console.say(f"The computer's own memory: {gigabytes(hardware.free_ram)} free")
    console.say(f"Downloads go to {download_folder()}, with {gigabytes(free_disk())} free")

    def report_known(model: str) -> None:
        family, sizes = KNOWN_MODELS[model]
        width, height = in_pixels(flags.size, (1024, 1024))
        precision = choose_dtype(dtype, chosen, family.half_precision)
        _report(family, Budget(sizes(width * height, precision), hardware, flags.memory))

    try:
        source = locate(flags)
    except StoryloomError as error:
        given = flags.model_dump(exclude_defaults=True, exclude={"model", "memory", "size"})
        if given or flags.model_name not in KNOWN_MODELS:
            raise
        _say_problem(error.problem)
        report_known(flags.model_name)
    else:
        precision = choose_dtype(dtype, chosen, source.family.half_precision)
        defaults = source.spec.capabilities
        width, height = in_pixels(flags.size, defaults.size)
        guidance = defaults.guidance if flags.guidance is None else flags.guidance
        scheduler = with_sampler(source.scheduler, flags.sampler)
        preset = source.preset or "none"
        console.say(f"Model: {flags.model_name} ({source.family.name}, preset {preset})")
        console.say(
            f"Sampling: {type(scheduler).__name__}, {flags.steps or defaults.steps} steps, "
            f"guidance {guidance:g}, {width}x{height}"
        )
        sizes = sizes_of(source, empty_components(source), precision, RequiredAdapters())
        family = None if flags.model in MODEL_FOLDERS else source.family
        _report(family, Budget(sizes, hardware, flags.memory))
    if flags.model is None:
        console.say(f"With --model klein ({KLEIN}):")
        report_known(KLEIN)


def _report(family: "Family | None", budget: "Budget") -> None:
    """`family` is None for the built-in model, which is not under its family's licence."""
    from storyloom.backends.diffusers.loading.shortages import gigabytes, problems_of

    if family:
        console.say(f"Licence of the makers' {family.name} weights: {family.licence}")
    else:
        console.say("Licence of the built-in model: MIT, like the rest of storyloom")
    dtype = str(budget.sizes.dtype).removeprefix("torch.")
    console.say(
        f"It would use --dtype {dtype} and --memory {budget.mode_name}, "
        f"for {gigabytes(budget.all_weights)} of weights."
    )
    if budget.needs_tiles:
        console.say("Pictures would be decoded in tiles.")
    for problem in problems_of(budget):
        _say_problem(problem)


def _say_problem(problem: Problem) -> None:
    console.say(explained(problem))


def _installed(package: str) -> str:
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        return f"no {package}"

"""The command that says what is installed, and what storyloom would choose on this machine."""

import platform
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

from storyloom.builtin import MODEL_FOLDERS
from storyloom.cli import console
from storyloom.cli.flags import DRAWING_ONLY, Flags, takes_settings
from storyloom.cli.machine import Machine, takes_machine
from storyloom.cli.remedies import explained
from storyloom.errors import Problem, StoryloomError, listed, warnings_to

if TYPE_CHECKING:
    from storyloom.backends.diffusers.families import Family
    from storyloom.backends.diffusers.loading.budget import Budget

_PACKAGES = ("storyloom", "torch", "diffusers", "transformers", "accelerate", "peft")
_EXTRAS = ("fastapi", "matplotlib", "ray", "dreamsim", "torchao")


@takes_settings(without=("method", "set", "clip_skip", *DRAWING_ONLY))
@takes_machine(without=("jobs", "yes"))
def doctor(*, machine: Machine, flags: Flags) -> None:
    """Show which ways to a picture fit this computer, and how a model would be run."""
    console.say(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    console.say(", ".join(map(_installed, _PACKAGES)))
    console.say(f"Extras: {', '.join(map(_installed, _EXTRAS))}")

    from storyloom.backends.registry import is_remote

    if is_remote(flags, machine):
        _report_remote(flags, machine)
    else:
        _report_local(flags, machine.device, machine.dtype)


def _report_remote(flags: Flags, machine: Machine) -> None:
    """It asks the service about the model, which is free."""
    from storyloom.drawing.runner import Runner
    from storyloom.services.bill import dollars

    backend = Runner.open(flags, machine).remote
    assert backend
    model = backend.capabilities
    console.say(f"Model: {flags.public_model_name}, through {backend.client.server.name}")
    console.say(f"Methods: {listed(model.methods)}")
    console.say(f"Reference pictures: up to {model.max_references}")
    console.say(f"Settings that it follows: {listed(('size', *model.settings))}")
    if backend.is_paid:
        price = backend.price(backend.nearest_size(model.size), 0)
        console.say(f"Price of a picture: {'not known' if price is None else dollars(price)}")
    backend.start((), ())


def _report_ways(gpu_fits: str) -> None:
    from storyloom.services.keys import OPENAI_KEY, OPENROUTER_KEY

    console.say("\nWays to a picture on this computer:", "bold")
    console.say("  The demo: fits. `storyloom demo` draws tiny cartoons, with no download.")
    for key_name, model in ((OPENROUTER_KEY, "AUTHOR/MODEL"), (OPENAI_KEY, "MODEL")):
        service = key_name.service
        if key_name.read():
            state = "fits, and there is one"
        else:
            state = f"fits, once you give one to `storyloom key {service}`"
        console.say(f"  A key for {service}: {state}. Draw with --model {service}:{model}.")
    console.say(f"  A GPU: {gpu_fits}")
    console.say("  If you run ComfyUI or another server, see docs/services.md.")


def _gpu_advice(budgets: "dict[str, Budget]") -> str:
    """`budgets` are by what --model takes, with the best model first."""
    from storyloom.backends.diffusers.loading.shortages import obstacle

    for model, budget in budgets.items():
        if budget.hardware.kind == "cpu":
            return "does not fit, since there is none that storyloom can use."
        if not obstacle(budget):
            return f"fits, by our estimate of its memory. Draw with --model {model}."
    return "does not fit, since it has too little free memory."


def _report_local(flags: Flags, device: str | None, dtype: str | None) -> None:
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
    from storyloom.story.settings import DEFAULT_MODEL, KLEIN
    from storyloom.story.sizes import in_pixels

    with warnings_to(_say_problem):  # Why a GPU is not used belongs in the report.
        chosen = choose_device(device)
    name = f" ({torch.cuda.get_device_name(chosen)})" if chosen.type == "cuda" else ""
    hardware = read_hardware(chosen)
    console.say(f"Device: {chosen}{name}, with {gigabytes(hardware.free)} free")
    if hardware.has_own_memory:
        console.say(f"The computer's own memory: {gigabytes(hardware.free_ram)} free")
    console.say(f"Downloads go to {download_folder()}, with {gigabytes(free_disk())} free")

    def known_budget(model: str) -> Budget:
        family, sizes = KNOWN_MODELS[model]
        width, height = in_pixels(flags.size, (1024, 1024))
        precision = choose_dtype(dtype, chosen, family.half_precision)
        return Budget(sizes(width * height, precision), hardware, flags.memory)

    def report_known(model: str) -> None:
        _report(KNOWN_MODELS[model][0], known_budget(model))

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
        budgets = {"klein": known_budget(KLEIN), DEFAULT_MODEL: known_budget(DEFAULT_MODEL)}
        _report_ways(_gpu_advice(budgets))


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

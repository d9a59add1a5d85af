"""The command that says what is installed, and what storyloom would choose on this machine."""

import platform
from importlib.metadata import PackageNotFoundError, version

from storyloom.cli import console, options
from storyloom.cli.flags import DRAWING_ONLY, Flags, takes_settings
from storyloom.errors import StoryloomError

_PACKAGES = ("storyloom", "torch", "diffusers", "transformers", "accelerate", "peft")
_EXTRAS = ("gradio", "matplotlib", "ray", "dreamsim")
_SDXL_PARAMETERS = {"unet": 2567e6, "text_encoder": 123e6, "text_encoder_2": 695e6, "vae": 84e6}


@takes_settings(without=("method", "set", *DRAWING_ONLY))
def doctor(device: options.Device = None, dtype: options.Dtype = None, *, flags: Flags) -> None:
    """Show versions, the device and its memory, and how a model would be run. Loads no weights."""
    console.say(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    console.say(", ".join(map(_installed, _PACKAGES)))
    console.say(f"Extras: {', '.join(map(_installed, _EXTRAS))}")

    import torch

    from storyloom.backbones.hardware import choose_device, choose_dtype
    from storyloom.backbones.loading.adapters import RequiredAdapters
    from storyloom.backbones.loading.memory import choose_memory, free_bytes
    from storyloom.backbones.loading.pipeline import memory_for, planned_weights
    from storyloom.backbones.loading.source import locate
    from storyloom.backbones.schedulers import with_sampler

    chosen = choose_device(device)
    name = f" ({torch.cuda.get_device_name(chosen)})" if chosen.type == "cuda" else ""
    console.say(f"Device: {chosen}{name}, with {(free := free_bytes(chosen)) / 1e9:.1f} GB free")
    try:
        source = locate(flags)
    except StoryloomError as error:
        if flags.model_dump(exclude_defaults=True):
            raise
        console.say(str(error))
        precision = choose_dtype(dtype, chosen)
        sizes = {part: int(n * precision.itemsize) for part, n in _SDXL_PARAMETERS.items()}
        memory = choose_memory(sizes, 1024**2, precision, chosen, free)
    else:
        precision = choose_dtype(dtype, chosen, source.family.half_precision)
        defaults = source.spec.defaults
        sizes = planned_weights(source, precision)
        memory = memory_for(source, sizes, chosen, precision, free, RequiredAdapters())
        width, height = flags.size or defaults.size
        guidance = defaults.guidance if flags.guidance is None else flags.guidance
        scheduler = with_sampler(source.scheduler, flags.sampler)
        preset = source.preset or "none"
        console.say(f"Model: {flags.model_name} ({source.family.name}, preset {preset})")
        console.say(
            f"Sampling: {type(scheduler).__name__}, {flags.steps or defaults.steps} steps, "
            f"guidance {guidance:g}, {width}x{height}"
        )
    console.say(
        f"It would use --dtype {str(precision).removeprefix('torch.')} and --memory {memory}, "
        f"for {sum(sizes.values()) / 1e9:.1f} GB of weights."
    )
    if chosen.type != "cuda" and sum(sizes.values()) > free:
        console.say("That is more than is free. Choose a smaller model, or --dtype bfloat16.")


def _installed(package: str) -> str:
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        return f"no {package}"

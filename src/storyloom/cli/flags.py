"""The flags that set how a story is drawn, shared by every command that takes them."""

import secrets
from collections.abc import Callable, Collection
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Option

from storyloom.cli import console
from storyloom.errors import StoryloomError, excerpt

if TYPE_CHECKING:
    from storyloom.story import Settings

Command = Callable[..., None]
Flags: TypeAlias = "Settings"  # lets commands name the type without importing pydantic

_MODEL_HELP = (
    "openrouter:AUTHOR/MODEL, openai:MODEL, comfyui:WORKFLOW.json, "
    "klein (FLUX.2 klein 4B, Apache-2.0), builtin-stage, builtin, a hub id, a folder or a "
    ".safetensors file. Default: SDXL (Open RAIL++-M). klein 9B, FLUX.1 dev and Kontext are "
    "non-commercial; `storyloom doctor --model M` gives a model's licence."
)
_PRESET_HELP = (
    "Such as turbo, lightning, lcm, hyper or none; on klein, distilled or base. Default: found."
)
_FLAGS: dict[str, tuple[Any, str, str]] = {
    "model": (str, "M", _MODEL_HELP),
    "method": (str, "NAME", "See `storyloom methods`. Default: reference, or else decorstory."),
    "set": (list[str], "FIELD=VALUE", "Switch or tune a step, such as svr=off."),
    "seed": (int, "N", "The starting noise; -1 for a random one. Default: 42."),
    "steps": (int, "N", "Denoising steps. Default: the model's."),
    "guidance": (float, "G", "Guidance scale. Default: the model's."),
    "size": (str, "WxH", "In pixels, a shape such as 16:9, or print. Default: the model's."),
    "quality": (str, "LEVEL", "On a service, such as low, medium or high. It sets the price."),
    "negative": (str, "TEXT", "What not to draw."),
    "sampler": (str, "NAME", "Such as 'Euler a' or 'DPM++ 2M Karras'. Default: the model's."),
    "freeu": (bool, "", "Use FreeU."),
    "lora": (list[str], "PATH_OR_ID[:WEIGHT]", "A LoRA. Repeat it for several."),
    "embedding": (list[str], "PATH_OR_ID[:WORD]", "A textual inversion. Repeat it for several."),
    "vae": (str, "PATH_OR_ID", "Another VAE."),
    "preset": (str, "NAME", _PRESET_HELP),
    "prediction": (str, "KIND", "epsilon, v or v-zsnr. Default: what the model says."),
    "config": (str, "DIR", "For a single file: a diffusers folder of its family."),
    "revision": (str, "REV", "For a model on the hub: a branch, tag or commit."),
    "ip_adapter": (str, "FILE", "The IP-Adapter for reference pictures."),
    "controlnet": (str, "PATH_OR_ID", "The ControlNet for control pictures."),
    "memory": (str, "HOW", "auto (the default), full, tiled, offload, sequential or int8."),
    "compile": (bool, "", "Compile the model: a slow start, meant to speed up a GPU."),
    "fast": (bool, "", "Finished pictures for less work: about a third, on SDXL."),
    "draft": (bool, "", "Rough pictures in a sixth of the steps, for trying ideas."),
    "vision": (
        str,
        "MODEL",
        "A model that looks at portraits and pictures: a hub id, openrouter:A/M or openai:M.",
    ),
    "clip_skip": (
        int,
        "N",
        "As in A1111: 2 reads CLIP's last layer but one. Default: the model's.",
    ),
}
# These flags are of no use to the commands that inspect a model without drawing.
DRAWING_ONLY = {
    "quality",
    "vision",
    "seed",
    "negative",
    "freeu",
    "ip_adapter",
    "controlnet",
    "compile",
    "draft",
    "fast",
}


def takes_settings(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Adds the settings flags to a command, and passes their values to it as `flags`."""
    flags = {name: _annotation(name) for name in _FLAGS if name not in without}
    return adding_flags(flags, "flags", _settings)


def adding_flags(
    flags: dict[str, Any], argument: str, combine: Callable[[dict[str, Any]], object]
) -> Callable[[Command], Command]:
    """Gives a command these annotated flags, which reach it combined as one `argument`."""
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in flags.items()
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(*positional: Any, **keywords: Any) -> None:
            values = {name: keywords.pop(name, None) for name in flags}
            command(*positional, **keywords, **{argument: combine(values)})

        declared = signature(command).parameters.values()
        parameters = [*(parameter for parameter in declared if parameter.name != argument), *added]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _annotation(name: str) -> Any:
    kind, metavar, help = _FLAGS[name]
    flag = f"--{name}/--no-{name}" if kind is bool else f"--{name.replace('_', '-')}"
    option = Option(flag, metavar=metavar or None, help=help, show_default=False)
    return Annotated[kind | None, option]


def _settings(values: dict[str, Any]) -> "Settings":
    from storyloom.story import Settings

    if values.get("seed") == -1:
        values["seed"] = secrets.randbits(32)
        console.note(f"Seed: {values['seed']}")
    lists = {name: value or None for name, value in values.items() if isinstance(value, list)}
    changes = {"set": dict(map(_change, values.get("set") or ()))}
    return Settings.parse(values | lists | changes).with_absolute_paths(Path())


def _change(text: str) -> tuple[str, str]:
    field, equals, value = text.partition("=")
    if not equals:
        raise StoryloomError(f"--set takes FIELD=VALUE, such as svr=off, not {excerpt(text)}.")
    return field.strip(), value.strip()

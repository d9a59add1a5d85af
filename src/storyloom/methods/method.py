"""Defines `Method`, a choice of steps and their settings, and the named presets of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import Field, create_model, model_validator

from storyloom.errors import StoryloomError, excerpt, suggest
from storyloom.files.record import Record
from storyloom.methods import steps
from storyloom.methods.plugin import PluginChoice, installed_plugins

DEFAULT_METHOD = "decorstory"
PORTRAITS = "portraits"
"""A name for `reference` on a model whose default that is, and for `anchor` on the others."""
STEPS: dict[str, type[steps.Step]] = {
    "gram_schmidt": steps.GramSchmidt,
    "npr": steps.Npr,
    "svr": steps.Svr,
    "sdec": steps.Sdec,
    "ipca": steps.Ipca,
    "consistory": steps.Consistory,
    "storydiffusion": steps.StoryDiffusion,
    "anchor": steps.Anchor,
    "reference": steps.ReferencePictures,
}
SHARING_STEPS = ("consistory", "storydiffusion", "anchor")
_SWITCH = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}


class Method(steps.Step):
    """Optional steps, which run in the order of their fields."""

    window: int = Field(1, ge=1, le=100)
    """The most scenes that share one prompt."""
    pooled: Literal["joint", "scene"] = "joint"
    """Take SDXL's pooled vector from the shared prompt, or from the identity and scene alone."""
    noise: Literal["shared", "scene"] = "shared"
    """Start every scene from the same noise, or each from its own."""
    gram_schmidt: steps.GramSchmidt | None = None
    """Make the scenes of a prompt orthogonal."""
    npr: steps.Npr | None = None
    """Scale the scenes' rows."""
    svr: steps.Svr | None = None
    """Reweight the scenes' singular values."""
    sdec: steps.Sdec | None = None
    """Amplify the identity's directions that the scene moves least."""
    ipca: steps.Ipca | None = None
    """Give the identity more of the cross-attention."""

    consistory: steps.Consistory | None = None
    """Attend to the subject of the first scenes."""
    storydiffusion: steps.StoryDiffusion | None = None
    """Attend to a random part of the first scenes."""
    anchor: steps.Anchor | None = None
    """Attend to each character's portrait, and take its look."""
    reference: steps.ReferencePictures | None = None
    """Give the model the portraits as reference pictures."""

    plugin: PluginChoice | None = None
    """A method that another package adds. It is chosen by name, and not with `set`."""

    @property
    def leads(self) -> int:
        """The number of opening scenes whose self-attention tokens the other scenes attend to."""
        step = self.consistory or self.storydiffusion
        return step.anchors if step else 0

    @model_validator(mode="after")
    def _shares_in_one_way(self) -> Self:
        if len(on := list(filter(self.uses, SHARING_STEPS))) > 1:
            raise ValueError(f"{on[0]} and {on[1]} both share attention. Set one of them off.")
        if self.reference and (on or self.window > 1):
            other = on[0] if on else "a window of several scenes"
            raise ValueError(f"reference cannot be combined with {other}.")
        return self

    @staticmethod
    def named(name: str) -> "Method":
        """Returns the preset or installed plugin called `name`."""
        if name.lower() not in PRESETS and name.lower() not in (names := method_names()):
            advice = f"{suggest(name, names)} If it is from another package, install that."
            raise StoryloomError(f"there is no method {excerpt(name)}. {advice}")
        return preset_or_plugin(name.lower())

    def uses(self, name: str) -> bool:
        """Returns whether the step or plugin of that name is on."""
        if name in STEPS:
            return getattr(self, name) is not None
        return self.plugin is not None and _as_key(self.plugin.name) == name

    def set(self, changes: Mapping[str, object]) -> Self:
        """Returns a copy with changes such as `{"svr": "off", "ipca.weight": 3}`."""
        data = self.model_dump()
        checked = checked_changes(changes, lambda name: self.uses(name) or is_installed(name))
        # On/off switches are applied first, so that the order of the changes does not matter.
        for key, value in sorted(checked.items(), key=lambda change: "." in change[0]):
            name, _, field = key.partition(".")
            if key not in FIELDS:
                if not self.uses(name):
                    raise StoryloomError(f"{key} has no effect unless the method is {name}.")
                merged = dict(data["plugin"]["changes"]) | {field: str(value)}
                data["plugin"]["changes"] = sorted(merged.items())
            elif field and data[name] is None:
                raise StoryloomError(f"{key} has no effect while {name} is off. Set {name}=on too.")
            elif field:
                data[name][field] = value
            elif name not in STEPS:
                data[name] = value
            elif (on := _SWITCH.get(str(value).lower())) is None:
                raise StoryloomError(f"{name} should be on or off, not {excerpt(str(value))}.")
            else:
                data[name] = (data[name] or {}) if on else None
        return self.parse(data)

    def _ineffective_fields(self) -> Iterable[tuple[str, str]]:
        names = ("gram_schmidt", "pooled", "npr.others", "svr.alpha_weaken", "svr.beta_weaken")
        return [(name, "a window of 2 or more") for name in names if self.window == 1]


def method_names() -> list[str]:
    """Returns the names that `--method` accepts: the presets, then the installed plugins."""
    return list(dict.fromkeys([*PRESETS, *installed_plugins()]))


def name_on_model(name: str | None, default: str) -> str:
    """Returns the method that a story's `method` means on a model with this default method."""
    if name == PORTRAITS:
        return "reference" if default == "reference" else "anchor"
    return name or default


def preset_or_plugin(name: str) -> Method:
    """Returns the named preset, or else a method for that plugin, even if it is not installed."""
    return PRESETS[name][0] if name in PRESETS else Method(plugin=PluginChoice(name=name))


def is_installed(plugin: str) -> bool:
    return plugin in map(_as_key, installed_plugins())


def checked_changes(changes: Mapping[str, Any], is_plugin: Callable[[str], bool]) -> dict[str, Any]:
    """Flattens nested changes to normalised dotted keys, and rejects unknown or repeated keys.

    The fields of a plugin are checked later, when it is loaded.
    """
    checked: dict[str, object] = {}
    for typed, value in _flattened(changes):
        key = _as_key(typed)
        name, _, field = key.partition(".")
        if key not in FIELDS and not (field and name not in FIELDS and is_plugin(name)):
            raise StoryloomError(f"there is no field {excerpt(key)}. {suggest(key, FIELDS)}")
        if key in checked:
            raise StoryloomError(f"{key} is set twice. Keep one.")
        if value is None:
            raise StoryloomError(f"{key} has no value.")
        checked[key] = value
    return checked


def check_values(changes: Mapping[str, object]) -> None:
    """Raises if a value has the wrong type or is out of range for its field."""
    for key, value in changes.items():
        if key in FIELDS and key not in STEPS:
            definition: Any = {key: (FIELDS[key].annotation, FIELDS[key])}
            create_model("Change", __base__=Record, **definition).parse({key: value})


def _as_key(typed: str) -> str:
    return typed.strip().lower().replace("-", "_")


def _flattened(changes: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    for key, value in changes.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{field}", inner) for field, inner in value.items())
        else:
            yield key, value


FIELDS = {
    key: field
    for name, method_field in Method.model_fields.items()
    if name != "plugin"
    for key, field in [
        (name, method_field),
        *((f"{name}.{k}", f) for k, f in STEPS.get(name, steps.Step).model_fields.items()),
    ]
}

PRESETS: dict[str, tuple[Method, str]] = {
    "plain": (Method(), "The character and one scene, unedited: the stock pipeline."),
    "npr": (Method(window=10, npr=steps.Npr()), "One prompt for all scenes, naively reweighted."),
    "1p1s": (
        Method(window=10, svr=steps.Svr(), ipca=steps.Ipca()),
        "One-Prompt-One-Story: SVR and IPCA.",
    ),
    "decorstory": (
        Method(window=10, gram_schmidt=steps.GramSchmidt(), svr=steps.Svr(), ipca=steps.Ipca()),
        "DeCorStory: Gram-Schmidt, then SVR and IPCA.",
    ),
    "decorstory-literal": (
        Method(
            window=10,
            gram_schmidt=steps.GramSchmidt(min_residual=0, unit_length=True),
            svr=steps.Svr(end_rows="stack", order="enhance-first"),
            ipca=steps.Ipca(form="concat"),
        ),
        "DeCorStory's equations as printed. For study: it loses the scenes.",
    ),
    "sdec": (Method(sdec=steps.Sdec()), "Scene De-Contextualization: each scene on its own."),
    "consistory": (
        Method(noise="scene", consistory=steps.Consistory()),
        "ConsiStory: scenes attend to the subject of the first two.",
    ),
    "sdec+consistory": (
        Method(noise="scene", sdec=steps.Sdec(), consistory=steps.Consistory()),
        "SDeC's prompts with ConsiStory's attention.",
    ),
    "storydiffusion": (
        Method(noise="scene", storydiffusion=steps.StoryDiffusion()),
        "StoryDiffusion: scenes attend to a random half of the first two.",
    ),
    "anchor": (
        Method(noise="scene", anchor=steps.Anchor()),
        "Ours: each character takes its look from a portrait, and its pose from the scene.",
    ),
    "reference": (
        Method(noise="scene", reference=steps.ReferencePictures()),
        "The model is shown the portraits. The default on klein and Kontext.",
    ),
}

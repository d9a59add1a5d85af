"""The methods as formats 1 and 2 defined them. `methods.json` holds their presets and defaults."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

Data = dict[str, Any]
_PLAIN = {"window": 1, "pooled": "joint", "noise": "shared"}


def method_of(shot: Data) -> Data:
    """A take's method, with the fields that its release did not have yet."""
    return _with_defaults(shot["method"])


def without_tracing(method: Data) -> Data:
    """Today's `anchor` has no such field. If it was on, it stays, so that nothing equals it."""
    if "anchor" not in method or method["anchor"]["tracing"]:
        return method
    fields = {key: value for key, value in method["anchor"].items() if key != "tracing"}
    return method | {"anchor": fields}


def is_method(shot: Data, version: int, name: str, changes: Data) -> bool:
    """Whether the take was drawn with the method of that name, and those changes to it."""
    drawn = method_of(shot)
    wanted = _method(name, changes)
    if version == 1 and "anchor" in wanted:  # it always traced, and had no field for that
        wanted["anchor"]["tracing"] = False
    return drawn == wanted


def _method(name: str, changes: Data) -> Data:
    presets = _definitions()["presets"]
    defaults = _definitions()["defaults"]
    method = _with_defaults(presets.get(name, {}))
    of_plugin = []
    for key in sorted(changes, key=lambda key: "." in key):
        step, _, field = key.partition(".")
        value = changes[key]
        if step in _PLAIN:
            method[step] = _like(_PLAIN[step], value)
        elif step not in defaults:
            of_plugin.append([field, str(value)])
        elif field:
            if step in method:
                method[step][field] = _like(defaults[step][field], value)
        elif _like(True, value):
            method.setdefault(step, dict(defaults[step]))
        else:
            method.pop(step, None)
    if name not in presets:
        method["plugin"] = {"name": name, "changes": sorted(of_plugin)}
    return method


def _with_defaults(method: Data) -> Data:
    defaults = _definitions()["defaults"]
    steps = {name: defaults[name] | fields for name, fields in method.items() if name in defaults}
    return _PLAIN | method | steps


def _like(example: object, value: object) -> Any:
    return TypeAdapter(type(example)).validate_python(value)


@cache
def _definitions() -> Data:
    return dict(json.loads(Path(__file__).with_name("methods.json").read_bytes()))

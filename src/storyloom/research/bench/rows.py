"""Parses `--methods`, which names presets, presets with changes, and the papers' groups."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from storyloom.errors import StoryloomError, excerpt, suggest
from storyloom.methods import PRESETS, Method
from storyloom.methods.method import method_names
from storyloom.research.baselines import BASELINES, baseline_named
from storyloom.research.bench.papers import TABLES
from storyloom.story import Settings

if TYPE_CHECKING:
    from storyloom.research.baselines.baseline import Baseline

__all__ = ["BASELINES", "GROUPS", "PLAIN", "VISTORYBENCH", "Row", "chosen_rows"]

PLAIN = "plain"
VISTORYBENCH = "vistorybench"
"""The folder, beside the rows' folders, for that benchmark's own tools."""
GROUPS = {name: [PLAIN, *(row[0] for row in table.rows)] for name, table in TABLES.items()}
# No model can run both `reference` and the methods that share attention.
_ON_SDXL = [name for name, (method, _) in PRESETS.items() if not method.reference]
GROUPS["all"] = [*_ON_SDXL, *(n for group in GROUPS.values() for n in group if n not in BASELINES)]


@dataclass(frozen=True)
class Row:
    """One method in the results table, such as `decorstory:svr=off`."""

    name: str
    settings: Settings
    best_of: int = 1
    trained: "Baseline | None" = None
    outside: Path | None = None
    """The folder of another tool's pictures, for a row that storyloom does not draw."""

    @classmethod
    def of_pictures(cls, typed: str) -> "Row":
        name, _, folder = typed.partition("=")
        name = name.strip().lower()
        if not (re.fullmatch(r"\w[\w+-]{0,40}", name) and folder):
            raise StoryloomError(
                f"Write --pictures as NAME=FOLDER, as in photomaker=runs/pm, not {excerpt(typed)}."
            )
        if name in (*method_names(), *BASELINES, *GROUPS, VISTORYBENCH, "none"):
            raise StoryloomError(f"storyloom uses the name {name}. Give --pictures another.")
        return cls(name, Settings(method="plain"), outside=Path(folder).expanduser())

    @classmethod
    def named(cls, name: str) -> "Row":
        preset, *changes = (part.strip() for part in name.split(":"))
        if preset not in (*PRESETS, *BASELINES) and preset not in method_names():
            advice = suggest(preset, [*method_names(), *BASELINES, *GROUPS])
            raise StoryloomError(f"There is no method or group {excerpt(preset)}. {advice}")
        pairs = [[side.strip() for side in change.split("=")] for change in changes]
        if any(len(pair) != 2 for pair in pairs) or len(dict(pairs)) < len(pairs):
            raise StoryloomError(
                f"Write each change once, as in decorstory:svr=off, not {excerpt(name)}."
            )
        fields, name = dict(pairs), ":".join([preset, *map("=".join, pairs)])
        if preset in BASELINES:
            return cls(name, Settings(method="plain"), trained=baseline_named(preset, fields))
        if (takes := fields.pop("best-of", "1")) not in map(str, range(1, 17)):
            raise StoryloomError(f"best-of should be from 1 to 16, not {excerpt(takes)}.")
        settings = Settings.parse({"method": preset, "set": fields})
        if plugin := settings.chosen_method().plugin:
            plugin.load()
        return cls(name, settings, int(takes))

    @property
    def method(self) -> Method:
        return self.settings.chosen_method()

    def is_same_method(self, other: "Row") -> bool:
        alike = (self.method, self.best_of, self.trained) == (
            other.method,
            other.best_of,
            other.trained,
        )
        return alike and not (self.outside or other.outside)

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w.+=-]", "_", self.name)


def chosen_rows(names: Iterable[str]) -> list[Row]:
    """Expands groups into rows, listing a method only once even if two groups share it."""
    named = (Row.named(each) for name in names for each in GROUPS.get(name, [name]))
    return list({row.name: row for row in named}.values())

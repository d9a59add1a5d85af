"""Parses the names of a table's rows: presets, presets with changes, and the papers' groups."""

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
from storyloom.research.problems import ResearchProblem
from storyloom.story import Settings

if TYPE_CHECKING:
    from storyloom.research.baselines.baseline import Baseline

__all__ = ["BASELINES", "GROUPS", "PLAIN", "VISTORYBENCH", "Row", "chosen_rows"]

PLAIN = "plain"
VISTORYBENCH = "vistorybench"
"""The folder, beside the rows' folders, for that benchmark's own tools."""
_MOST_TAKES = 16


def _groups() -> dict[str, list[str]]:
    # No model can run both `reference` and the methods that share attention.
    training_free = [name for name in PRESETS if name != "reference"]
    groups = {}
    for group, table in TABLES.items():
        names = [name for name, _, _ in table.rows]
        groups[group] = [PLAIN, *names]
        training_free += [name for name in groups[group] if name not in BASELINES]
    return groups | {"all": training_free}


GROUPS = _groups()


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
                f"Write another tool's pictures as NAME=FOLDER, not {excerpt(typed)}.",
                ResearchProblem.PICTURES_SPELLING,
            )
        if name in (*method_names(), *BASELINES, *GROUPS, VISTORYBENCH, "none"):
            raise StoryloomError(
                f"storyloom uses the name {name}.", ResearchProblem.PICTURES_NAME_TAKEN
            )
        return cls(name, Settings(method="plain"), outside=Path(folder).expanduser())

    @classmethod
    def named(cls, name: str) -> "Row":
        preset, *changes = (part.strip() for part in name.split(":"))
        if preset not in (*PRESETS, *BASELINES) and preset not in method_names():
            advice = suggest(preset, [*method_names(), *BASELINES, *GROUPS])
            raise StoryloomError(f"There is no method or group {excerpt(preset)}. {advice}")
        fields = {}
        for change in changes:
            field, _, value = change.partition("=")
            if change.count("=") != 1 or field.strip() in fields:
                raise StoryloomError(
                    f"Write each change once, as in decorstory:svr=off, not {excerpt(name)}."
                )
            fields[field.strip()] = value.strip()
        name = preset + "".join(f":{field}={value}" for field, value in fields.items())
        if preset in BASELINES:
            return cls(name, Settings(method="plain"), trained=baseline_named(preset, fields))
        takes = fields.pop("best-of", "1")
        if takes not in [str(number) for number in range(1, _MOST_TAKES + 1)]:
            raise StoryloomError(
                f"best-of should be from 1 to {_MOST_TAKES}, not {excerpt(takes)}."
            )
        settings = Settings.parse({"method": preset, "set": fields})
        plugin = settings.chosen_method().plugin
        if plugin:
            plugin.load()
        return cls(name, settings, int(takes))

    @property
    def method(self) -> Method:
        return self.settings.chosen_method()

    def is_same_method(self, other: "Row") -> bool:
        if self.outside or other.outside:
            return False
        return (
            self.method == other.method
            and self.best_of == other.best_of
            and self.trained == other.trained
        )

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w.+=-]", "_", self.name)


def chosen_rows(names: Iterable[str]) -> list[Row]:
    """Expands groups into rows, listing a method only once even if two groups share it."""
    rows = {}
    for name in names:
        for member in GROUPS.get(name, [name]):
            row = Row.named(member)
            rows[row.name] = row
    return list(rows.values())

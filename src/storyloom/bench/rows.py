"""Parses `--methods`, which names presets, presets with changes, and the papers' groups."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from storyloom.bench.papers import TABLES
from storyloom.errors import StoryloomError, excerpt, suggest
from storyloom.methods import PRESETS, Method
from storyloom.methods.method import method_names
from storyloom.story import Settings

BASELINE = "plain"
GROUPS = {name: [BASELINE, *(row[0] for row in table.rows)] for name, table in TABLES.items()}
GROUPS["all"] = [*PRESETS, *(name for group in GROUPS.values() for name in group)]


@dataclass(frozen=True)
class Row:
    """One method in the results table, such as `decorstory:svr=off`."""

    name: str
    settings: Settings
    best_of: int = 1

    @classmethod
    def named(cls, name: str) -> "Row":
        preset, *changes = (part.strip() for part in name.split(":"))
        if preset not in PRESETS and preset not in method_names():
            advice = suggest(preset, [*method_names(), *GROUPS])
            raise StoryloomError(f"There is no method or group {excerpt(preset)}. {advice}")
        pairs = [[side.strip() for side in change.split("=")] for change in changes]
        if any(len(pair) != 2 for pair in pairs) or len(dict(pairs)) < len(pairs):
            raise StoryloomError(
                f"Write each change once, as in decorstory:svr=off, not {excerpt(name)}."
            )
        fields = dict(pairs)
        if (takes := fields.pop("best-of", "1")) not in map(str, range(1, 17)):
            raise StoryloomError(f"best-of should be from 1 to 16, not {excerpt(takes)}.")
        settings = Settings.parse({"method": preset, "set": fields})
        if plugin := settings.chosen_method().plugin:
            plugin.load()
        return cls(":".join([preset, *map("=".join, pairs)]), settings, int(takes))

    @property
    def method(self) -> Method:
        return self.settings.chosen_method()

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w.+=-]", "_", self.name)


def chosen_rows(names: Iterable[str]) -> list[Row]:
    """Expands groups into rows, listing a method only once even if two groups share it."""
    named = (Row.named(each) for name in names for each in GROUPS.get(name, [name]))
    return list({row.name: row for row in named}.values())

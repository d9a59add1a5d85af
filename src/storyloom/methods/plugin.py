"""Methods that other packages add, through the entry point group `storyloom.methods`."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any

from storyloom.errors import StoryloomError, Where, at_setting, excerpt, first_line, listed
from storyloom.files.record import Record
from storyloom.methods.problems import MethodProblem
from storyloom.methods.spans import Spans

if TYPE_CHECKING:
    from torch import Tensor, nn

__all__ = ["Plugin", "Spans"]


class Plugin(Record):
    """The base class of a plugin method. Its fields are its settings, and each needs a default."""

    def edit_rows(self, rows: "Tensor", spans: Spans, target: int) -> "Tensor":
        """Returns one text encoder's rows, edited for drawing scene `spans.scenes[target]`."""
        return rows

    def patch_denoiser(
        self, denoiser: "nn.Module", spans: Spans, target: int
    ) -> AbstractContextManager[object]:
        """Returns a context that is open while one picture is drawn, and then undoes its patch."""
        return nullcontext()


class PluginInfo(Record):
    """What a take records of the plugin that drew it."""

    name: str
    package: str
    version: str
    settings: dict[str, Any]


class PluginChoice(Record):
    """A plugin's name and the user's changes to its settings.

    Only these decide whether a take is stale, so a project opens without the plugin installed.
    """

    name: str
    changes: tuple[tuple[str, str], ...] = ()

    def load(self) -> Plugin:
        plugin_class, _ = _imported(self.name)
        return plugin_class.parse(
            dict(self.changes), lambda _: Where(label=f"The method {self.name}")
        )

    def patch(self, denoiser: Any, spans: Spans, target: int) -> AbstractContextManager[object]:
        context = self.load().patch_denoiser(denoiser, spans, target)
        if not isinstance(context, AbstractContextManager):
            raise StoryloomError(f"patch_denoiser of {self.name} must return a context manager.")
        return context

    def info(self) -> PluginInfo:
        _, entry = _imported(self.name)
        dist = entry.dist
        assert dist
        values = self.load().model_dump(mode="json")
        return PluginInfo(name=self.name, package=dist.name, version=dist.version, settings=values)


def installed_plugins() -> list[str]:
    """Returns the names of the installed plugins, without importing them."""
    return sorted({name.lower() for name in entry_points(group="storyloom.methods").names})


@cache
def _imported(name: str) -> tuple[type[Plugin], EntryPoint]:
    from storyloom.methods.method import STEPS  # that module imports this one

    installed = entry_points(group="storyloom.methods")
    entries = [entry for entry in installed if entry.name.lower() == name]
    if not entries:
        raise StoryloomError(
            f"The method {excerpt(name)} is not installed. Install the package that adds it.",
            MethodProblem.PLUGIN_NOT_INSTALLED,
            at_setting("method"),
        )
    if len(entries) > 1:
        modules = listed(entry.module for entry in entries)
        raise StoryloomError(f"Several packages add the method {name} ({modules}). Keep one.")
    try:
        plugin_class = entries[0].load()
    except Exception as error:  # importing another package can fail in any way
        raise StoryloomError(f"Cannot import the method {name}: {first_line(error)}.") from error
    if not (isinstance(plugin_class, type) and issubclass(plugin_class, Plugin)):
        raise StoryloomError(f"{entries[0].value} should be a subclass of {__name__}.Plugin.")
    if name in STEPS or any(field != field.lower() for field in plugin_class.model_fields):
        raise StoryloomError(f"The method {name} needs lower-case fields, and no step's name.")
    hooks = ("edit_rows", "patch_denoiser")
    if all(getattr(plugin_class, hook) is getattr(Plugin, hook) for hook in hooks):
        raise StoryloomError(f"The method {name} defines neither edit_rows nor patch_denoiser.")
    return plugin_class, entries[0]

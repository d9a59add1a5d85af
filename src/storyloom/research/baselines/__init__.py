"""The trained methods that the papers compare with. Only `bench` uses them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from storyloom.errors import Where

if TYPE_CHECKING:
    from storyloom.research.baselines.baseline import Baseline

BASELINES = {
    "ip-adapter": "ip_adapter:IpAdapter",
    "textual-inversion": "textual_inversion:TextualInversion",
    "chosen-one": "chosen_one:ChosenOne",
}


def baseline_named(name: str, changes: dict[str, str]) -> "Baseline":
    kind: type[Baseline] = resolve_name(f"{__name__}.{BASELINES[name]}")
    return kind.parse(changes, lambda _: Where(label=f"The method {name}"))

"""Identity against diversity, a point for each method."""

from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure

from storyloom.bench.summary import Estimate
from storyloom.bench.tables import Summary
from storyloom.evaluate.choices import BESIDE, LOWER_IS_BETTER
from storyloom.files import atomic

_MARKERS = "osD^vP"


def save_plot(file: Path, summary: Summary) -> bool:
    """False if no identity was measured, so that there is nothing to plot."""
    metrics, rows = summary["metrics"], summary["methods"]
    both = (
        (identity, other, points)
        for identity, others in BESIDE.items()
        for other in others
        if identity in metrics and other in metrics
        if (points := [row for row in rows if row["scores"][identity] and row["scores"][other]])
    )
    if (found := next(both, None)) is None:
        file.unlink(missing_ok=True)
        return False
    identity, other, points = found
    figure = Figure((9, 5), layout="constrained")
    axes = figure.subplots()
    for k, row in enumerate(points):
        x, y = row["scores"][other], row["scores"][identity]
        style: dict[str, Any] = {
            "marker": _MARKERS[k % len(_MARKERS)],
            "color": colormaps["tab10"](k % 10),
        }
        axes.errorbar(
            x["mean"], y["mean"], _arms(y), _arms(x), label=row["method"], lw=0.8, **style
        )
    better = "lower" if identity in LOWER_IS_BETTER else "higher"
    axes.set(xlabel=f"{other} (higher is better)", ylabel=f"{identity} ({better} is better)")
    axes.set_title(f"{summary['suite']} on {summary['model']}", parse_math=False)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    with atomic.writing(file) as stream:
        figure.savefig(stream, format="png", dpi=100)
    return True


def _arms(figure: Estimate) -> list[list[float]] | None:
    if figure["low"] is None or figure["high"] is None:
        return None
    return [[max(0, figure["mean"] - figure["low"])], [max(0, figure["high"] - figure["mean"])]]

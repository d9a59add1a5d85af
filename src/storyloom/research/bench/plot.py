"""Plots identity against diversity, with a point for each method."""

from pathlib import Path

from matplotlib import colormaps
from matplotlib.figure import Figure

from storyloom.files import atomic
from storyloom.research.bench.summary import Estimate
from storyloom.research.bench.tables import Summary
from storyloom.research.evaluate.choices import COMPANIONS, LOWER_IS_BETTER

_MARKERS = "osD^vP"


def save_plot(file: Path, summary: Summary) -> bool:
    """Saves the plot, or returns False if no identity metric was measured."""
    metrics, rows = summary["metrics"], summary["methods"]
    candidates = (
        (identity, other, points)
        for identity, others in COMPANIONS.items()
        for other in others
        if identity in metrics and other in metrics
        if (points := [row for row in rows if row["scores"][identity] and row["scores"][other]])
    )
    if (found := next(candidates, None)) is None:
        file.unlink(missing_ok=True)
        return False
    identity, other, points = found
    figure = Figure((9, 5), layout="constrained")
    axes = figure.subplots()
    for k, row in enumerate(points):
        x, y = row["scores"][other], row["scores"][identity]
        marker, colour = _MARKERS[k % len(_MARKERS)], colormaps["tab10"](k % 10)
        style = {"label": row["method"], "lw": 0.8, "marker": marker, "color": colour}
        axes.errorbar(x["mean"], y["mean"], _error_bar(y), _error_bar(x), **style)
    better = "lower" if identity in LOWER_IS_BETTER else "higher"
    axes.set(xlabel=f"{other} (higher is better)", ylabel=f"{identity} ({better} is better)")
    axes.set_title(f"{summary['suite']} on {summary['model']}", parse_math=False)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    with atomic.writing(file) as stream:
        figure.savefig(stream, format="png", dpi=100)
    return True


def _error_bar(value: Estimate) -> list[list[float]] | None:
    if value["low"] is None or value["high"] is None:
        return None
    return [[max(0, value["mean"] - value["low"])], [max(0, value["high"] - value["mean"])]]

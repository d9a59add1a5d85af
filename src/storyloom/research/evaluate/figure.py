"""Plots an analysis. Labels hold only numbers, so no user's text is parsed as markup."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from storyloom.files import outputs
from storyloom.research.evaluate.analysis import Analysis


def save_figure(file: Path, analysis: Analysis, scenes: Sequence[int], drawn: int) -> None:
    """Saves the plot. `scenes` numbers the scenes in the prompt, and `drawn` is the one drawn."""
    figure = Figure((13, 3.7 * (len(analysis.encoders) + 1)), layout="constrained")
    *tops, bottom = figure.subfigures(len(analysis.encoders) + 1, squeeze=False)[:, 0]
    places = range(len(scenes))
    labels = [str(number) for number in scenes]
    for number, (row, encoder) in enumerate(zip(tops, analysis.encoders, strict=True), 1):
        row.suptitle(f"Text encoder {number}", fontweight="bold")
        before, after, gains = row.subplots(1, 3)
        for axes, cosines, title in (
            (before, encoder.cosines_before, "Cosines between scenes"),
            (after, encoder.cosines_after, "After Gram-Schmidt"),
        ):
            shades = axes.imshow(cosines.numpy(), vmin=-1, vmax=1, cmap="RdBu_r")
            axes.set_xticks(places, labels)
            axes.set_yticks(places, labels)
            axes.set(title=title, xlabel="scene")
        row.colorbar(shades, ax=after)
        colours = ["tab:orange" if scene == drawn else "tab:grey" for scene in scenes]
        gains.bar_label(gains.bar(labels, encoder.gains.numpy(), color=colours), fmt="%.2g")
        gains.margins(y=0.1)
        gains.set(title=f"SVR's gain, drawing scene {drawn}", xlabel="scene")
    bottom.suptitle(f"SDeC on scene {drawn}", fontweight="bold")
    directions = [str(number) for number in range(1, len(analysis.weights) + 1)]
    left, right = bottom.subplots(1, 2)
    for axes, values, title in (
        (left, analysis.excursions, "Excursion of each singular value"),
        (right, analysis.weights, "Its weight"),
    ):
        axes.bar(directions, values.numpy())
        axes.set(title=title, xlabel="direction of the identity, largest first")
    with outputs.writing(file) as stream:
        figure.savefig(stream, format="png", dpi=100)

"""Writes a summary as Markdown, CSV and JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from storyloom.files import atomic
from storyloom.research.bench.summary import Estimate
from storyloom.research.evaluate.choices import LOWER_IS_BETTER

Summary = Mapping[str, Any]


def save_tables(out: Path, summary: Summary) -> None:
    atomic.write(out / "results.md", markdown(summary).encode())
    atomic.write(out / "results.json", json.dumps(summary, indent=1).encode())
    atomic.write(out / "results.csv", _csv([*_flat_rows(summary)]))
    atomic.write(out / "stories.csv", _csv(summary["stories"]))


def markdown(summary: Summary) -> str:
    metrics, rows = summary["metrics"], summary["methods"]
    names = [f"{name} {'↓' if name in LOWER_IS_BETTER else '↑'}" for name in metrics]
    means = []
    for row in rows:
        peak = row["peak_bytes"] and row["peak_bytes"] / 1e9
        cells = [_interval(row["scores"][name], "") for name in metrics]
        costs = [_number(row["seconds"], ".2f"), _number(peak, ".2f")]
        means.append([f"`{row['method']}`", str(row["stories"]), *cells, *costs])
        for paper in row["published"]:
            cells = [_number(paper["scores"].get(name), ".4f") for name in metrics]
            means.append([f"*published: {paper['source']}*", "", *cells, "", ""])
    differences = [
        [
            f"`{row['method']}`",
            *(_interval(row["difference_from_baseline"][n], "+") for n in metrics),
        ]
        for row in rows
        if any(row["difference_from_baseline"].values())
    ]
    parts = [
        f"# {_escape(summary['suite'])} on {_escape(summary['model'])}",
        "Means over stories, with 95% bootstrap intervals.",
        _table(["Method", "Stories", *names, "s a picture", "Peak GB"], means),
    ]
    if differences:
        parts += [
            f"Less `{summary['baseline']}`, story by story:",
            _table(["Method", *names], differences),
        ]
    return "\n\n".join([*parts, "\n".join(f"- {_escape(note)}" for note in _notes(summary))]) + "\n"


def _notes(summary: Summary) -> Iterable[str]:
    scoring = summary["scoring"]
    for pairs in (summary["size"], summary["addons"], summary["sampling"], scoring["models"]):
        shown = {name: v for name, v in pairs.items() if v is not None and v is not False}
        if shown:
            yield "; ".join(f"{name}: {value}" for name, value in shown.items())
    if summary["drawn_on"]:
        yield f"drawn on: {'; '.join(summary['drawn_on'])}"
    if scoring["masks"]:
        yield f"masks: {scoring['masks']}"
    for row in summary["methods"]:
        if row["verified"]:
            yield f"{row['method']}: {row['verified']}."
        for name, figure in row["scores"].items():
            if figure and figure["stories"] < row["stories"]:
                yield f"{name} of {row['method']} can be measured in {figure['stories']} stories."
    if all(row["method"] != summary["baseline"] for row in summary["methods"]):
        yield "Add plain to --methods, or give --baseline, for paired differences."
    if scoring["protocol"] and (unlike := summary["unlike_the_papers"]):
        yield f"The published figures are left out: {'; '.join(unlike)}."
    for name, why in scoring["missing"].items():
        yield f"Missing {name}: {why}."
    for story in summary["stories"]:
        if story["error"]:
            yield f"Failed: story {story['story']} of {story['method']}: {story['error']}"


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))


def _interval(figure: Estimate | None, sign: str) -> str:
    if figure is None:
        return "-"
    ends = "" if figure["low"] is None else f" [{figure['low']:.3f}, {figure['high']:.3f}]"
    return f"{figure['mean']:{sign}.3f}{ends}"


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def _flat_rows(summary: Summary) -> Iterable[dict[str, Any]]:
    for row in summary["methods"]:
        flat = {"method": row["method"], "source": "measured", "stories": row["stories"]}
        for kind, ending in (
            ("scores", ""),
            ("difference_from_baseline", f" less {summary['baseline']}"),
        ):
            for name, figure in row[kind].items():
                for part, label in (("mean", ""), ("low", " low"), ("high", " high")):
                    flat[f"{name}{ending}{label}"] = figure and figure[part]
        yield flat | {"seconds": row["seconds"], "peak_bytes": row["peak_bytes"]}
        for paper in row["published"]:
            source = f"published: {paper['source']}"
            yield {"method": row["method"], "source": source, **paper["scores"]}


def _csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    stream = io.StringIO()
    writer = csv.DictWriter(stream, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: _escape_formula(value) for key, value in row.items()} for row in rows)
    return stream.getvalue().encode()


def _escape_formula(value: object) -> object:
    """Quotes text that a spreadsheet would run as a formula, even after a semicolon."""
    return re.sub(r"(^|;)(?=\s*[=+@-])", r"\1'", value) if isinstance(value, str) else value

"""The command that draws a suite with several methods and tabulates the scores."""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.machine import Machine, takes_machine
from storyloom.cli.options import option
from storyloom.cli.remedies import explained
from storyloom.errors import General, StoryloomError, listed, warn, warn_of

if TYPE_CHECKING:
    from storyloom.research.bench.jobs import Outcome
    from storyloom.research.bench.rows import Row


@takes_settings(without=("method", "set"))
@takes_machine(vision=True)
def bench(
    suite: Annotated[
        str,
        Argument(
            metavar="SUITE", help="stage, builtin, consistory+, a file, or ViStoryBench's folder."
        ),
    ],
    out: Annotated[Path, option("DIR", "The folder to draw into.")],
    methods: Annotated[
        str | None,
        option(
            "A,B",
            f"Methods or groups, as `storyloom methods` lists, or none. {options.USUAL_METHODS}",
        ),
    ] = None,
    pictures: Annotated[
        list[str] | None, option("NAME=FOLDER", "Another tool's pictures, as a row. Repeat it.")
    ] = None,
    baseline: Annotated[
        str | None, option("NAME", "The row to compare with. Default: plain.")
    ] = None,
    limit: Annotated[int | None, option("N", "The first N stories.", min=1)] = None,
    metrics: options.Metrics = None,
    masks: options.Masks = None,
    protocol: options.Protocol = None,
    ray: Annotated[str | None, option("ADDRESS", "Run on Ray: local, auto or HOST:PORT.")] = None,
    workers: Annotated[
        int | None, option("N", "With --ray. Default: one a GPU, else a CPU.", min=1)
    ] = None,
    *,
    machine: Machine,
    flags: Flags,
) -> None:
    """Draw a suite of stories with several methods, and tabulate their scores."""
    from storyloom.builtin.world import SIZE
    from storyloom.research.bench.rows import VISTORYBENCH
    from storyloom.research.bench.run import Benchmark, Machines, run
    from storyloom.research.bench.suites import load_suite
    from storyloom.research.bench.summary import summarise
    from storyloom.research.bench.tables import markdown, save_tables
    from storyloom.research.evaluate.choices import choose_scoring

    if workers and ray is None:
        raise StoryloomError("--workers needs --ray. To use this machine: --ray local.")
    loaded_suite = load_suite(suite).first(limit)
    first_story = loaded_suite.stories[0]
    if first_story.settings.with_flags(flags).seed == -1:
        raise StoryloomError(
            "A benchmark must be repeatable, and the story's seed is -1. Give --seed."
        )
    settings = options.story_with_flags(first_story, flags).settings
    if settings.scheme and ray is not None:
        raise StoryloomError(
            "--ray is not for a service or server. Give --jobs to draw more at once."
        )
    rows = _rows(options.methods_for(settings, methods), pictures or [])
    baseline = _baseline(baseline, rows)
    # A built-in model's reader gives the default metrics, but it reads only one size.
    model_to_read = settings.model if settings.size in (None, (SIZE, SIZE), "1:1") else None
    metric_names = None if metrics is None else options.names(metrics)
    scoring = choose_scoring(metric_names, masks, protocol, seed=0, model=model_to_read)
    benchmark = Benchmark(loaded_suite, rows, flags, scoring, baseline)
    can_plot = find_spec("matplotlib") is not None
    if not can_plot:
        warn("There will be no plot without matplotlib.", General.NEEDS_EXTRA, extra="plots")
    numbers = count(1)
    total = len(rows) * len(loaded_suite.stories)

    def report(outcome: "Outcome") -> None:
        for problem in outcome.warnings:
            warn_of(problem)
        line = f"{next(numbers)}/{total}  {_label(outcome)}"
        if outcome.error:
            line += f" failed: {explained(outcome.error)}"
        console.note(line)

    try:
        description, outcomes = run(benchmark, out, Machines(machine, ray, workers), report)
    except KeyboardInterrupt:
        console.note("Stopped. Finished pictures are kept: run the same command to go on.")
        raise
    summary = summarise(benchmark, description, outcomes)
    save_tables(out, summary)
    console.say(markdown(summary))
    console.say(f"Tables: {out / 'results.md'}, .csv and .json")
    if all(row.name != baseline for row in rows):
        console.say("Add plain to --methods, or give --baseline, for paired differences.")
    if loaded_suite.names:
        console.say(f"For ViStoryBench's tools: {out / VISTORYBENCH}")
    if can_plot:
        from storyloom.research.bench.plot import save_plot

        if save_plot(out / "results.png", summary):
            console.say(f"Plot: {out / 'results.png'}")
    failed = [_label(outcome) for outcome in outcomes if outcome.error]
    if failed:
        raise StoryloomError(f"{len(failed)} of {total} failed: {listed(failed, 5)}.")
    options.refuse_missing(summary["scoring"]["missing"])


def _rows(methods: str, pictures: Sequence[str]) -> list["Row"]:
    from storyloom.research.bench.rows import Row, chosen_rows

    rows = chosen_rows(name for name in options.names(methods) if name != "none")
    rows += [Row.of_pictures(typed) for typed in pictures]
    names = {row.name for row in rows}
    if not rows or len(names) < len(rows):
        raise StoryloomError("Give some --methods or --pictures, each with a name of its own.")
    return rows


def _baseline(typed: str | None, rows: Sequence["Row"]) -> str:
    from storyloom.research.bench.rows import PLAIN

    if not typed:
        return PLAIN
    name = typed.replace(" ", "").lower()
    names = sorted(row.name for row in rows)
    if name not in names:
        raise StoryloomError(f"--baseline must be one of the rows: {listed(names)}.")
    return name


def _label(outcome: "Outcome") -> str:
    return f"story {outcome.number} of {outcome.row}"

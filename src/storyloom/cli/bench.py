"""The command that draws a suite with several methods and tabulates the scores."""

from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.cli.options import option
from storyloom.errors import StoryloomError, listed, warn

if TYPE_CHECKING:
    from storyloom.research.bench.jobs import Outcome


@takes_settings(without=("method", "set"))
def bench(
    suite: Annotated[
        str,
        Argument(
            metavar="SUITE", help="stage, builtin, consistory+, a file, or ViStoryBench's folder."
        ),
    ],
    out: Annotated[Path, option("DIR", "The folder to draw into.")],
    methods: Annotated[
        str, option("A,B", "Methods or groups, as `storyloom methods` lists, or none.")
    ] = "plain,decorstory,sdec",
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
    device: options.Device = None,
    dtype: options.Dtype = None,
    *,
    flags: Flags,
) -> None:
    """Draw a suite of stories with several methods, and tabulate their scores."""
    from storyloom.builtin.world import SIZE
    from storyloom.research.bench.rows import PLAIN, VISTORYBENCH, Row, chosen_rows
    from storyloom.research.bench.run import Benchmark, Machines, run
    from storyloom.research.bench.suites import load_suite
    from storyloom.research.bench.summary import summarise
    from storyloom.research.bench.tables import markdown, save_tables
    from storyloom.research.evaluate.choices import choose_scoring

    if workers and ray is None:
        raise StoryloomError("--workers needs --ray. To use this machine: --ray local.")
    rows = chosen_rows(name for name in options.names(methods) if name != "none")
    rows += map(Row.of_pictures, pictures or ())
    if len(names := {row.name for row in rows}) < max(1, len(rows)):
        raise StoryloomError("Give some --methods or --pictures, each with a name of its own.")
    if baseline and (baseline := baseline.replace(" ", "").lower()) not in names:
        raise StoryloomError(f"--baseline must be one of the rows: {listed(sorted(names))}.")
    stories = load_suite(suite).first(limit)
    if stories.stories[0].settings.with_flags(flags).seed == -1:
        message = "A benchmark must be repeatable, and the story's seed is -1. Give --seed."
        raise StoryloomError(message)
    settings = options.story_with_flags(stories.stories[0], flags).settings
    readable = settings.size in (None, (SIZE, SIZE), "1:1")
    metric_names = None if metrics is None else options.names(metrics)
    scoring = choose_scoring(metric_names, masks, protocol, 0, settings.model if readable else None)
    benchmark = Benchmark(stories, rows, flags, scoring, baseline or PLAIN)
    if not (can_plot := find_spec("matplotlib")):
        warn('There will be no plot without matplotlib. In a clone, run: pip install ".[plots]"')
    numbers, total = count(1), len(rows) * len(stories.stories)

    def report(outcome: "Outcome") -> None:
        for message in outcome.warnings:
            warn(message)
        ending = f" failed: {outcome.error}" if outcome.error else ""
        console.note(f"{next(numbers)}/{total}  story {outcome.number} of {outcome.row}{ending}")

    try:
        description, outcomes = run(benchmark, out, Machines(device, dtype, ray, workers), report)
    except KeyboardInterrupt:
        console.note("Stopped. Finished pictures are kept: run the same command to go on.")
        raise
    summary = summarise(benchmark, description, outcomes)
    save_tables(out, summary)
    console.say(markdown(summary))
    console.say(f"Tables: {out / 'results.md'}, .csv and .json")
    if stories.names:
        console.say(f"For ViStoryBench's tools: {out / VISTORYBENCH}")
    if can_plot:
        from storyloom.research.bench.plot import save_plot

        if save_plot(out / "results.png", summary):
            console.say(f"Plot: {out / 'results.png'}")
    if failed := [f"story {o.number} of {o.row}" for o in outcomes if o.error]:
        raise StoryloomError(f"{len(failed)} of {total} failed: {listed(failed, 5)}.")
    options.refuse_missing(summary["scoring"]["missing"])

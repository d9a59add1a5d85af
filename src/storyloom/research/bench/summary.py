"""Summarises outcomes as means over stories, intervals, and differences from the baseline."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, TypedDict

import numpy as np

from storyloom.errors import listed
from storyloom.methods import Method
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.plan import plan_story
from storyloom.planning.shot import Sampling
from storyloom.research.bench import papers
from storyloom.research.bench.jobs import Outcome
from storyloom.research.bench.rows import Row
from storyloom.research.bench.run import Benchmark
from storyloom.story import Settings, Story
from storyloom.story.locations import public_name
from storyloom.story.settings import DEFAULT_MODEL

_RESAMPLES = 10_000
_BATCHES = 20  # so that a large suite's resamples need not all be in memory


class Estimate(TypedDict):
    mean: float
    low: float | None
    high: float | None
    stories: int


def estimate(values: Sequence[float]) -> Estimate | None:
    """Returns the mean and its 95% percentile bootstrap interval. One value has no interval."""
    if not values:
        return None
    low = high = None
    if len(values) > 1:
        rng = np.random.default_rng(0)
        sample = np.array(values)
        shape = (_RESAMPLES // _BATCHES, len(sample))
        means = [rng.choice(sample, shape).mean(1) for _ in range(_BATCHES)]
        low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return {"mean": fmean(values), "low": low, "high": high, "stories": len(values)}


def summarise(
    benchmark: Benchmark, workers: Mapping[str, Any], outcomes: Sequence[Outcome]
) -> dict[str, Any]:
    """Returns everything that the tables show, as plain data."""
    by_row: dict[str, list[Outcome]] = {row.name: [] for row in benchmark.rows}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.number):
        by_row[outcome.row].append(outcome)
    missing = workers["scoring"]["missing"]
    metrics = [name for name in benchmark.scoring.metrics if name not in missing]
    if "clip-t" in metrics:
        metrics.append("clip-t-raw")
    model = "other tools"
    samplings: set[Sampling] = set()
    sampling = {}
    if workers["capabilities"]:
        model = benchmark.settings.public_model_name
        samplings = _samplings(benchmark, workers["capabilities"])
        sampling = _common_sampling(samplings, workers["capabilities"])
    unlike = _unlike_the_papers(benchmark, samplings)
    stories = benchmark.suite.stories
    method_rows = []
    story_rows = []
    for row in benchmark.rows:
        published = [] if unlike else _published(row, benchmark.scoring.protocol)
        measured = _method_row(row, by_row, metrics, benchmark.baseline)
        method_rows.append(measured | {"published": published})
        for outcome in by_row[row.name]:
            story_rows.append(_story_row(row, outcome, stories[outcome.number - 1], metrics))
    return {
        "suite": benchmark.suite.name,
        "size": {"stories": len(stories), "pictures": sum(len(story.scenes) for story in stories)},
        "model": model,
        "addons": _addons(benchmark.settings),
        "sampling": sampling,
        "drawn_on": _drawn_on(outcomes),
        "scoring": workers["scoring"],
        "metrics": metrics,
        "baseline": benchmark.baseline,
        "methods": method_rows,
        "unlike_the_papers": unlike,
        "prompts": [_prompts(story) for story in stories],
        "stories": story_rows,
    }


def _method_row(
    row: Row, by_row: Mapping[str, list[Outcome]], metrics: Sequence[str], baseline: str
) -> dict[str, Any]:
    outcomes = by_row[row.name]
    baseline_outcomes = [] if row.name == baseline else by_row.get(baseline, [])
    scores = {}
    differences = {}
    for metric in metrics:
        values = _by_story(outcomes, metric)
        bases = _by_story(baseline_outcomes, metric)
        paired = [values[number] - bases[number] for number in values if number in bases]
        scores[metric] = estimate(list(values.values()))
        differences[metric] = estimate(paired)
    seconds = [outcome.seconds for outcome in outcomes if outcome.seconds is not None]
    peaks = [outcome.peak_bytes for outcome in outcomes if outcome.peak_bytes is not None]
    return {
        "method": row.name,
        "stories": sum(outcome.error is None for outcome in outcomes),
        "verified": _verified(row),
        "scores": scores,
        "difference_from_baseline": differences,
        "seconds": float(np.median(seconds)) if seconds else None,
        "peak_bytes": max(peaks, default=None),
    }


def _story_row(row: Row, outcome: Outcome, story: Story, metrics: Sequence[str]) -> dict[str, Any]:
    return {
        "method": row.name,
        "story": outcome.number,
        "identity": story.identity(0),
        "folder": f"{row.folder}/{outcome.number:03}",
        **{name: outcome.scores.get(name) for name in metrics},
        "seconds": outcome.seconds,
        "peak_bytes": outcome.peak_bytes,
        "error": str(outcome.error) if outcome.error else None,
    }


def _common_sampling(samplings: set[Sampling], model: Capabilities) -> dict[str, Any]:
    """Returns each setting's value, or `varies` if the pictures differ in it."""
    common = {}
    for name in Sampling.model_fields:
        values = {getattr(sampling, name) for sampling in samplings}
        if len(values) == 1:
            common[name] = values.pop()
        elif values:
            common[name] = "varies"
    if "seed" not in model.settings:
        del common["seed"]
    if not common["steps"]:  # the server chooses these
        del common["steps"], common["guidance"]
    return common


def _drawn_on(outcomes: Sequence[Outcome]) -> list[str]:
    names: set[str] = set()
    for outcome in outcomes:
        names |= outcome.drawn_on
        if outcome.gpu:
            names.add(outcome.gpu)
    return sorted(names)


def _prompts(story: Story) -> list[str]:
    prompts = []
    for index, scene in enumerate(story.resolved_scenes):
        parts = (scene.framing, story.scene_text(index))
        prompts.append(", ".join(part for part in parts if part))
    return prompts


def _verified(row: Row) -> str | None:
    if row.outside:
        return "another tool's pictures, matched to the scenes by their order alone"
    return row.trained.verified if row.trained else None


def _by_story(outcomes: Sequence[Outcome], metric: str) -> dict[int, float]:
    values = {}
    for outcome in outcomes:
        value = outcome.scores.get(metric)
        if value is not None:
            values[outcome.number] = value
    return values


def _addons(settings: Settings) -> dict[str, str]:
    loras = settings.lora or ()
    embeddings = settings.embedding or ()
    addons = {
        "lora": listed(f"{public_name(lora.source)}:{lora.weight:g}" for lora in loras),
        "embedding": listed(public_name(embedding.source) for embedding in embeddings),
    }
    for name in ("vae", "preset", "prediction", "revision", "quality", "vision"):
        addons[name] = public_name(getattr(settings, name) or "")
    return {name: value for name, value in addons.items() if value}


def _samplings(benchmark: Benchmark, model: Capabilities) -> set[Sampling]:
    samplings = set[Sampling]()
    for story in benchmark.suite.stories:
        flagged = story.with_settings(story.settings.with_flags(benchmark.flags))
        samplings |= {shot.sampling for shot in plan_story(flagged, model, Method()).scene_shots}
    return samplings


def _unlike_the_papers(benchmark: Benchmark, samplings: set[Sampling]) -> list[str]:
    """Lists the reasons why the published figures are not comparable with this run's."""
    conditions = {
        "the model is not SDXL base from the hub": benchmark.settings.model_name == DEFAULT_MODEL,
        "the model has add-ons": not _addons(benchmark.settings),
        "the suite is not the whole of ConsiStory+": benchmark.suite.is_consistory,
        "the sampling is not the published run's": samplings == {papers.SAMPLING},
        "no paper's protocol was chosen": benchmark.scoring.protocol is not None,
    }
    return [reason for reason, holds in conditions.items() if not holds]


def _published(row: Row, protocol: str | None) -> list[dict[str, Any]]:
    published = []
    for table in papers.TABLES.values():
        for name, label, figures in table.rows:
            if table.protocol == protocol and Row.named(name).is_same_method(row):
                scores = dict(zip(table.metrics, figures, strict=True))
                published.append({"source": f"{table.title}, {label}", "scores": scores})
    return published

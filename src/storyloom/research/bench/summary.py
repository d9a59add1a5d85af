"""Summarises outcomes as means over stories, intervals, and differences from the baseline."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, TypedDict

import numpy as np

from storyloom.errors import listed
from storyloom.files.digests import Digests
from storyloom.methods import Method
from storyloom.planning.scenes import scene_shots
from storyloom.planning.shot import ModelDefaults, Sampling
from storyloom.project.model_info import public_name
from storyloom.research.bench import papers
from storyloom.research.bench.jobs import Outcome
from storyloom.research.bench.rows import PLAIN, Row
from storyloom.research.bench.run import Benchmark
from storyloom.story import Settings, Story
from storyloom.story.settings import DEFAULT_MODEL

_RESAMPLES = 10_000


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
        rng, sample = np.random.default_rng(0), np.array(values)
        shape = (_RESAMPLES // 20, len(sample))
        means = [rng.choice(sample, shape).mean(1) for _ in range(20)]
        low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return {"mean": fmean(values), "low": low, "high": high, "stories": len(values)}


def summarise(
    benchmark: Benchmark, workers: Mapping[str, Any], outcomes: Sequence[Outcome]
) -> dict[str, Any]:
    """Returns everything that the tables show, as plain data."""
    by_row: dict[str, list[Outcome]] = {row.name: [] for row in benchmark.rows}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.number):
        by_row[outcome.row].append(outcome)
    metrics = [n for n in benchmark.scoring.metrics if n not in workers["scoring"]["missing"]]
    metrics += ["clip-t-raw"] * ("clip-t" in metrics)
    samplings = _samplings(benchmark, workers["defaults"]) if workers["defaults"] else set()
    unlike = _unlike_the_papers(benchmark, samplings)
    stories = benchmark.suite.stories
    values = {name: {getattr(s, name) for s in samplings} for name in Sampling.model_fields}
    return {
        "suite": benchmark.suite.name,
        "size": {"stories": len(stories), "pictures": sum(len(s.scenes) for s in stories)},
        "model": public_name(benchmark.settings.model_name) if samplings else "other tools",
        "addons": _addons(benchmark.settings),
        "sampling": {name: v.pop() if len(v) == 1 else "varies" for name, v in values.items() if v},
        "drawn_on": sorted({name for o in outcomes for name in (*o.drawn_on, o.gpu) if name}),
        "scoring": workers["scoring"],
        "metrics": metrics,
        "baseline": benchmark.baseline,
        "methods": [
            _row(row, by_row, metrics, benchmark.baseline)
            | {"published": [] if unlike else _published(row, benchmark.scoring.protocol)}
            for row in benchmark.rows
        ],
        "unlike_the_papers": unlike,
        "prompts": list(map(_prompts, stories)),
        "stories": [
            {
                "method": row.name,
                "story": outcome.number,
                "identity": stories[outcome.number - 1].identity(0),
                "folder": f"{row.folder}/{outcome.number:03}",
                **{name: outcome.scores.get(name) for name in metrics},
                "seconds": outcome.seconds,
                "peak_bytes": outcome.peak_bytes,
                "error": outcome.error,
            }
            for row in benchmark.rows
            for outcome in by_row[row.name]
        ],
    }


def _row(
    row: Row, by_row: Mapping[str, list[Outcome]], metrics: Sequence[str], baseline: str
) -> dict[str, Any]:
    outcomes = by_row[row.name]
    values = {name: _by_story(outcomes, name) for name in metrics}

    def difference_from(other: str) -> dict[str, Estimate | None]:
        bases = {n: _by_story(by_row.get(other, []) * (other != row.name), n) for n in metrics}
        return {
            name: estimate([v - bases[name][n] for n, v in own.items() if n in bases[name]])
            for name, own in values.items()
        }

    seconds = [outcome.seconds for outcome in outcomes if outcome.seconds is not None]
    peaks = [outcome.peak_bytes for outcome in outcomes if outcome.peak_bytes is not None]
    return {
        "method": row.name,
        "stories": sum(outcome.error is None for outcome in outcomes),
        "verified": _verified(row),
        "scores": {name: estimate(list(own.values())) for name, own in values.items()},
        "difference_from_plain": difference_from(PLAIN),
        "difference_from_baseline": difference_from(baseline),
        "seconds": float(np.median(seconds)) if seconds else None,
        "peak_bytes": max(peaks, default=None),
    }


def _prompts(story: Story) -> list[str]:
    scenes = enumerate(story.resolved_scenes)
    return [", ".join(filter(None, (own.framing, story.scene_text(k)))) for k, own in scenes]


def _verified(row: Row) -> str | None:
    if row.outside:
        return "another tool's pictures, matched to the scenes by their order alone"
    return row.trained.verified if row.trained else None


def _by_story(outcomes: Sequence[Outcome], metric: str) -> dict[int, float]:
    return {o.number: value for o in outcomes if (value := o.scores.get(metric)) is not None}


def _addons(settings: Settings) -> dict[str, str]:
    loras, embeddings = settings.lora or (), settings.embedding or ()
    addons = {
        "lora": listed(f"{public_name(lora.source)}:{lora.weight:g}" for lora in loras),
        "embedding": listed(public_name(embedding.source) for embedding in embeddings),
    }
    for name in ("vae", "preset", "prediction", "revision"):
        addons[name] = public_name(getattr(settings, name) or "")
    return {name: value for name, value in addons.items() if value}


def _samplings(benchmark: Benchmark, defaults: ModelDefaults) -> set[Sampling]:
    samplings = set[Sampling]()
    for story in benchmark.suite.stories:
        flagged = story.with_settings(story.settings.with_flags(benchmark.flags))
        samplings |= {shot.sampling for shot in scene_shots(flagged, defaults, Method(), Digests())}
    return samplings


def _unlike_the_papers(benchmark: Benchmark, samplings: set[Sampling]) -> list[str]:
    """Lists the reasons why the published figures are not comparable with this run's."""
    conditions = {
        "the model is not SDXL base from the hub": benchmark.settings.model_name == DEFAULT_MODEL,
        "the model has add-ons": not _addons(benchmark.settings),
        "the suite is not the whole of ConsiStory+": benchmark.suite.is_consistory,
        "the sampling is not the published run's": samplings == {papers.SAMPLING},
        "no --protocol was given": benchmark.scoring.protocol is not None,
    }
    return [reason for reason, holds in conditions.items() if not holds]


def _published(row: Row, protocol: str | None) -> list[dict[str, Any]]:
    return [
        {
            "source": f"{table.title}, {label}",
            "scores": dict(zip(table.metrics, figures, strict=True)),
        }
        for table in papers.TABLES.values()
        for name, label, figures in table.rows
        if table.protocol == protocol and Row.named(name).is_same_method(row)
    ]

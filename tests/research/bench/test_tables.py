import csv
from dataclasses import replace

import numpy as np
import pytest

from storyloom import Story
from storyloom.errors import Problem
from storyloom.planning.capabilities import Capabilities
from storyloom.research.bench.jobs import Outcome
from storyloom.research.bench.rows import chosen_rows
from storyloom.research.bench.run import Benchmark
from storyloom.research.bench.suites import Suite
from storyloom.research.bench.summary import estimate, summarise
from storyloom.research.bench.tables import markdown, save_tables
from storyloom.research.evaluate.choices import Scoring, choose_scoring
from storyloom.story import Settings

SUITE = Suite("consistory+", [Story.of("=1+1", ["at home"])] * 3, is_consistory=True)
PAPER = choose_scoring(None, None, "decorstory", 0, None)
BENCHMARK = Benchmark(SUITE, chosen_rows(["plain", "decorstory"]), Settings(), PAPER)
WORKERS = {
    "capabilities": Capabilities(size=(1024, 1024), steps=50, guidance=5),
    "scoring": {"protocol": "decorstory", "models": {}, "masks": None, "missing": {}},
}
OUTCOMES = [
    *(Outcome("plain", n, {"clip-i": score}) for n, score in enumerate([0.1, 0.5, 0.9], 1)),
    Outcome("decorstory", 3, {"clip-i": 0.65}, seconds=2, peak_bytes=5),
    Outcome("decorstory", 1, error=Problem("<b>broken</b>")),
    Outcome("decorstory", 2, {"clip-i": 0.25}, seconds=4, peak_bytes=7),
]


def test_the_interval_is_that_of_the_mean():
    values = np.random.default_rng(1).normal(3, 2, 400)
    found, arm = estimate(values.tolist()), 1.96 * values.std() / 20
    assert found["low"] == pytest.approx(values.mean() - arm, abs=0.01)
    assert found["high"] == pytest.approx(values.mean() + arm, abs=0.01)
    assert estimate([0.5]) == {"mean": 0.5, "low": None, "high": None, "stories": 1}


def test_differences_pair_each_story_with_its_own_baseline():
    row = summarise(BENCHMARK, WORKERS, OUTCOMES)["methods"][1]
    expected = {"mean": -0.25, "low": -0.25, "high": -0.25, "stories": 2}
    assert row["difference_from_baseline"]["clip-i"] == pytest.approx(expected)
    assert (row["stories"], row["seconds"], row["peak_bytes"]) == (2, 3, 7)


def test_published_figures_are_labelled():
    text = markdown(summarise(BENCHMARK, WORKERS, OUTCOMES))
    assert "| *published: DeCorStory's Table 1, DeCorStory* |  | 0.9001 | 0.9134 | 0.1922 |" in text
    assert "SDeC" not in text


@pytest.mark.parametrize(
    "change",
    [
        {"flags": Settings(model="builtin")},
        {"flags": Settings(steps=30)},
        {"flags": Settings(negative="blurry")},
        {"suite": SUITE.first(2)},
        {"scoring": Scoring(PAPER.metrics)},
    ],
)
def test_published_figures_need_the_same_model_and_protocol(change):
    summary = summarise(replace(BENCHMARK, **change), WORKERS, OUTCOMES[:2])
    assert len(summary["unlike_the_papers"]) == 1
    assert "*published" not in markdown(summary)


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    save_tables(tmp_path, summarise(BENCHMARK, WORKERS, OUTCOMES))
    results, stories = (
        list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        for name in ("results.csv", "stories.csv")
    )
    assert stories[0]["identity"] == "'=1+1"
    assert (results[2]["source"], results[2]["clip-i less plain"]) == ("measured", "-0.25")
    assert r"story 1 of decorstory: \<b\>broken\</b\>" in (tmp_path / "results.md").read_text(
        "utf-8"
    )

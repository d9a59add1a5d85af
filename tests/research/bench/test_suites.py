import hashlib
import json
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from storyloom import Method, StoryloomError, StoryloomWarning
from storyloom.methods import PRESETS
from storyloom.research.bench import suites
from storyloom.research.bench.rows import GROUPS, chosen_rows
from storyloom.research.bench.suites import load_suite
from tests.shots import plan

ENTRY = "- {subject: a fox, settings: [at home]}\n"


def test_the_built_in_suite_is_its_two_splits_and_never_changes():
    whole, reporting, tuning = (
        load_suite(f"builtin{split}").stories for split in ("", ":reporting", ":tuning")
    )
    assert whole == reporting + tuning
    assert len({story.settings.seed for story in whole}) == 100
    stories = whole + load_suite("builtin:pairs").stories
    words = [(s.identity(0), [scene.prompt for scene in s.scenes]) for s in stories]
    assert hashlib.sha256(json.dumps(words).encode()).hexdigest()[:8] == "cccf2c68"


def test_all_of_consistory_is_read_and_fits_sdxl(shared, sdxl_spec):
    suite = load_suite(str(shared / "benchmarks/consistory+.yaml"))
    assert (len(suite.stories), suite.is_consistory) == (192, True)
    assert suite.stories[0].identity(0).startswith("A fiery and majestic illustration of A phoenix")
    with pytest.warns(StoryloomWarning, match="accented"):
        assert sum(len(plan(story, sdxl_spec, Method())) for story in suite.stories) == 1100
    assert (suite.first(192).is_consistory, suite.first(191).is_consistory) == (True, False)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that stands where ConsiStory+ is published."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setattr(suites, "CONSISTORY_URL", f"http://127.0.0.1:{server.server_port}/c.yaml")
    monkeypatch.setattr(suites, "user_cache_path", lambda _: tmp_path / "cache")
    yield tmp_path / "c.yaml"
    server.shutdown()
    server.server_close()


def test_consistory_is_downloaded_once(served, shared):
    served.write_bytes((shared / "benchmarks/consistory+.yaml").read_bytes())
    first = load_suite("consistory+")
    served.unlink()
    assert load_suite("consistory+") == first
    assert len(first.stories) == 192


def test_a_failed_or_altered_download_is_refused(served):
    with pytest.raises(StoryloomError, match=r"Cannot download.*404.*give that file"):
        load_suite("consistory+")
    served.write_text(f"animals:\n{ENTRY}")
    with pytest.raises(StoryloomError, match="hash differs"):
        load_suite("consistory+")
    assert not (served.parent / "cache").exists()


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("- an owl at home", "line 3: a story needs subject and settings"),
        ("birds: {subject: an owl}", "line 3: .*should be a list of stories"),
        ("- subject: an owl\n  settings: [at home, '']", "line 4: scene 2"),
    ],
)
def test_no_story_of_a_file_is_passed_over(tmp_path, rest, message):
    file = tmp_path / "s.yaml"
    file.write_text(f"animals:\n{ENTRY}{rest}")
    with pytest.raises(StoryloomError, match=message):
        load_suite(str(file))


def test_groups():
    table3 = {row.name: row.method for row in chosen_rows(["decorstory-table3", "decorstory"])}
    switched = {(bool(m.gram_schmidt), bool(m.svr), bool(m.ipca)) for m in table3.values()}
    assert (len(table3), len(switched)) == (7, 7)
    every, on_sdxl = chosen_rows(["all"]), PRESETS.keys() - {"reference"}
    grouped = {name for group in GROUPS.values() for name in group}
    assert {row.name for row in every} == on_sdxl | grouped - {"chosen-one", "ip-adapter"}
    assert len({row.folder for row in every}) == len({row.method for row in every}) == len(every)

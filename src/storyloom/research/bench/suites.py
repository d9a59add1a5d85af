"""The stories that a benchmark draws."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import exists
from pathlib import Path
from urllib.request import urlopen

from platformdirs import user_cache_path

from storyloom.builtin.stage import stories as stage
from storyloom.builtin.stories import pair_story, solo_story
from storyloom.errors import StoryloomError, first_line, suggest
from storyloom.files import atomic
from storyloom.research.bench import vistorybench
from storyloom.story import Story
from storyloom.story.readers.formats import MAX_BYTES
from storyloom.story.story import read_stories

CONSISTORY_URL = (
    "https://raw.githubusercontent.com/byliutao/1Prompt1Story/"
    "34e22ac9f52e6b215c51bf4dd362177824c2bc11/resource/consistory%2B.yaml"
)
CONSISTORY_SHA256 = "1ad7f5f539403cd8c118d27dacb07b973918212bb23d2045c0caf310db63cc1b"

# The seed decides a story's words and its noise. Methods are tuned on the tuning splits only.
_BUILT_IN = {
    "stage": (stage.solo_story, range(100)),
    "stage:reporting": (stage.solo_story, range(60)),
    "stage:tuning": (stage.solo_story, range(60, 100)),
    "stage:pairs": (stage.pair_story, range(2000, 2040)),
    "stage:pairs-tuning": (stage.pair_story, range(3000, 3020)),
    "builtin": (solo_story, range(100)),
    "builtin:reporting": (solo_story, range(60)),
    "builtin:tuning": (solo_story, range(60, 100)),
    "builtin:pairs": (pair_story, range(2000, 2040)),
    "builtin:pairs-tuning": (pair_story, range(3000, 3020)),
}


@dataclass(frozen=True)
class Suite:
    name: str
    stories: list[Story]
    is_consistory: bool = False
    """Whether these are all the stories of ConsiStory+, as published."""
    names: Sequence[str] = ()
    """For ViStoryBench, the name of each story's folder."""
    full_size: int | None = None
    """How many stories the suite has, if these are only its first."""

    def first(self, limit: int | None) -> "Suite":
        if limit is None or limit >= len(self.stories):
            return self
        return Suite(
            self.name, self.stories[:limit], names=self.names[:limit], full_size=len(self.stories)
        )


def load_suite(name: str) -> Suite:
    if name in _BUILT_IN:
        make, seeds = _BUILT_IN[name]
        return Suite(name, [make(seed) for seed in seeds])
    if name == "consistory+":
        return Suite(name, read_stories(_consistory_file()), is_consistory=True)
    if not exists(name):  # noqa: PTH110 - unlike Path.exists, it takes any name without raising
        advice = suggest(name, [*_BUILT_IN, "consistory+"])
        raise StoryloomError(f"There is no suite or file {name}. {advice}")
    path = Path(name)
    folders = vistorybench.story_folders(path)
    if folders:
        stories = [vistorybench.read_story(folder) for folder in folders]
        return Suite(path.resolve().name, stories, names=[folder.name for folder in folders])
    stories = read_stories(path)
    is_consistory = path.is_file() and _is_consistory(path.read_bytes())
    return Suite(path.name, stories, is_consistory)


def _consistory_file() -> Path:
    file = user_cache_path("storyloom") / "consistory+.yaml"
    if file.is_file() and _is_consistory(file.read_bytes()):
        return file
    by_hand = f"Get {CONSISTORY_URL} some other way, and give that file as the suite."
    try:
        with urlopen(CONSISTORY_URL, timeout=30) as response:
            data = response.read(MAX_BYTES)
    except OSError as error:
        why = first_line(error)
        raise StoryloomError(f"Cannot download ConsiStory+: {why}. {by_hand}") from None
    if not _is_consistory(data):
        raise StoryloomError(f"What was downloaded is not ConsiStory+: its hash differs. {by_hand}")
    atomic.write(file, data)
    return file


def _is_consistory(data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == CONSISTORY_SHA256

"""Works out which weights must be fetched from the hub, and says so before they are."""

import shutil
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from huggingface_hub import constants, errors, get_cached_repo_tree
from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]

from storyloom.backends.problems import ModelProblem
from storyloom.errors import Problem, StoryloomError


@dataclass(frozen=True)
class Download:
    repo: str
    size: int
    """In bytes."""
    folder: Path
    """The hub's cache."""
    free_disk: int

    def notice(self) -> Problem:
        """Says what will be fetched. Raises if the disk has no room for it."""
        what = f"{_amount(self.size)} of {self.repo}"
        if self.size > self.free_disk:
            raise StoryloomError(
                f"Cannot download {what} to {self.folder}: that disk has "
                f"{_amount(self.free_disk)} free. Free some space.",
                ModelProblem.DISK_FULL,
            )
        sentence = f"Downloading {what} to {self.folder}. It is needed only once."
        return Problem(sentence, ModelProblem.DOWNLOADING)


def print_download(note: Problem) -> None:
    """A listener for a Python program. The hub's progress bars go to the same stream."""
    if note.kind is ModelProblem.DOWNLOADING:
        print(note, file=sys.stderr)


def missing_weights(
    repo: str, snapshot: Path, components: Iterable[str], variant: str | None
) -> Download | None:
    """What the cache's `snapshot` of a diffusers repository lacks of these components' weights."""
    sizes = _sizes(repo, snapshot)
    wanted = [name for part in components for name in weight_files(sizes, part, variant)]
    return _missing(repo, snapshot, {name: sizes[name] for name in wanted})


def missing_files(repo: str, snapshot: Path, patterns: Sequence[str]) -> Download | None:
    """What the cache's `snapshot` lacks of the files that match."""
    sizes = _sizes(repo, snapshot)
    wanted = filter_repo_objects(sizes, allow_patterns=list(patterns))
    return _missing(repo, snapshot, {name: sizes[name] for name in wanted})


def _sizes(repo: str, snapshot: Path) -> dict[str, int]:
    """It is empty if nothing can be downloaded."""
    if constants.HF_HUB_OFFLINE:
        return {}
    try:
        tree = get_cached_repo_tree(repo, revision=snapshot.name)
    except errors.CachedRepoTreeNotFoundError:  # then the hub could not be reached
        return {}
    return {file.path: file.size for file in tree}


def _missing(repo: str, snapshot: Path, sizes: dict[str, int]) -> Download | None:
    missing = sum(size for name, size in sizes.items() if not (snapshot / name).exists())
    if not missing:
        return None
    return Download(repo, missing, download_folder(), free_disk())


def download_folder() -> Path:
    return Path(constants.HF_HUB_CACHE).absolute()


def free_disk() -> int:
    """The bytes that are free for downloads, whose folder may not exist yet."""
    folder = download_folder()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return shutil.disk_usage(existing).free


def weight_files(listing: Collection[str], component: str, variant: str | None) -> list[str]:
    """The files that diffusers takes: safetensors if there are any, and the variant if it can."""
    paths = [PurePosixPath(name) for name in listing if name.startswith(f"{component}/")]
    for ending in (".safetensors", ".bin"):
        for wanted in (variant, None):
            files = [path for path in paths if path.suffix == ending and _variant(path) == wanted]
            if files:
                return [str(file) for file in files]
    return []


def _variant(file: PurePosixPath) -> str | None:
    """It is `fp16` in both `model.fp16.bin` and `model.fp16-00001-of-00002.bin`."""
    after_name = file.stem.partition(".")[2]
    return after_name.partition("-")[0] or None


def _amount(size: int) -> str:
    if size < 1e9:
        return f"{size / 1e6:.1f} MB"
    return f"{size / 1e9:.1f} GB"

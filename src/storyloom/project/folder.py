"""Checks that a folder is safe to draw into, and locks it against other storyloom processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from storyloom.errors import StoryloomError, listed
from storyloom.files import atomic
from storyloom.project.problems import ProjectProblem

SHEET = "story.png"
TAKES_SHEET = "takes.png"
REVIEW_SHEET = "review.png"
ANSWERS = "answers.jsonl"
PROJECT_FILES = ("takes", "frames", "edited", SHEET, TAKES_SHEET, REVIEW_SHEET, ANSWERS)
_HARMLESS = ("Thumbs.db", "desktop.ini", "uploads")


def check_usable(folder: Path, story_file: Path | None) -> None:
    """Raises unless a project can start in the folder: it is empty, or it holds the story."""
    names = sorted(file.name for file in folder.glob("[!.]*"))
    if story_file and story_file.parent.resolve() == folder.resolve():
        in_the_way = [name for name in names if name in PROJECT_FILES]
    else:
        in_the_way = [name for name in names if name not in _HARMLESS]
    if in_the_way:
        sentence = f"{folder} holds other files ({listed(in_the_way, 3)})."
        raise StoryloomError(sentence, ProjectProblem.NOT_EMPTY)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Locks the folder. The operating system releases the lock if the process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".storyloom.lock", timeout=0).acquire()
    except Timeout:
        raise StoryloomError(
            f"Another storyloom is working on {folder}. Wait for it to finish, or stop it."
        ) from None
    with lock:
        atomic.remove_unfinished(folder)
        yield

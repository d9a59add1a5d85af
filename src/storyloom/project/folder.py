"""Keep a project from other people's files, and from a second storyloom."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from storyloom.errors import StoryloomError, listed
from storyloom.files import atomic
from storyloom.project import manifest

_SHEETS = ("audition", "compare", "explain")
_LITTER = ("Thumbs.db", "desktop.ini")


def check_usable(folder: Path, story_file: Path | None) -> None:
    """Refuse a folder unless it is a project, or holds nothing but the story and its sheets."""
    atomic.check_writable(folder)
    if (folder / manifest.NAME).exists():
        manifest.load(folder)
        return
    ours = (
        [story_file.name, *(f"{story_file.stem}-{kind}.png" for kind in _SHEETS)]
        if story_file
        else []
    )
    others = sorted(f.name for f in folder.glob("[!.]*") if f.name not in (*ours, *_LITTER))
    if others:
        raise StoryloomError(
            f"{folder} holds other files ({listed(others, 3)}). Choose a new or empty --out folder."
        )


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """The system drops this lock when the process dies, so none is ever left behind."""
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

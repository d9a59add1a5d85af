"""Resolves a location on disk or on the hub. A hub location stays pinned to one commit."""

from collections.abc import Sequence
from glob import escape
from pathlib import Path

from storyloom.backends.diffusers.loading import hub
from storyloom.backends.diffusers.loading.downloads import print_download
from storyloom.errors import Listener, StoryloomError, listed
from storyloom.files.digests import Digests
from storyloom.story.locations import on_hub


class FileResolver:
    """It looks in the hub's cache first, so that what is downloaded needs no network."""

    def __init__(self, digests: Digests, note: Listener = print_download) -> None:
        """`note` hears of each download of weights before it starts."""
        self.digests = digests
        self._note = note

    def folder(self, location: str, patterns: Sequence[str], revision: str | None = None) -> Path:
        """Returns a location's local path. From the hub, only files that match are downloaded."""
        remote = on_hub(location)
        if remote is None:
            if not Path(location).exists():
                raise StoryloomError(
                    "there is no such file or folder, and it is not a hub id like owner/name"
                )
            self.digests.digest(location)
            return Path(location)
        repo, file_name = remote
        key = f"{location}@{revision}" if revision else location
        revision = self.digests.commit(key) or revision
        use_cache = _cache_can_answer(repo, revision, file_name)
        path = hub.snapshot(repo, revision, patterns, use_cache, self._note)
        self.digests.pin(key, f"{location}@{path.name}")
        return path

    def file(self, location: str, revision: str | None = None) -> Path:
        """Returns the weights file that `location` names, or the only one in its folder or repo."""
        repo, name = on_hub(location) or (None, None)
        if repo and not name:
            names = hub.listing(repo, self.digests.commit(location))
            if names:
                name = _only_weights_file(names, f"hf://{repo}/")
        pattern = escape(name) if name else "*.safetensors"
        path = self.folder(location, [pattern], revision)
        if path.is_file():
            return path
        if not name:
            name = _only_weights_file([file.name for file in path.glob("*")], f"{location}/")
        if not (path / name).is_file():
            raise StoryloomError(f"the repository has no file {name}")
        return path / name


def _cache_can_answer(repo: str, revision: str | None, file_name: str | None) -> bool:
    if hub.is_branch_or_tag(revision):  # It means the latest commit, which only the hub knows.
        return False
    known = hub.cached_files(repo, revision)
    if file_name:  # It may be newer than the cache.
        return file_name in known
    return bool(known)  # Only with that list can a missing file be noticed.


def _only_weights_file(names: Sequence[str], prefix: str) -> str:
    for ending in hub.WEIGHT_ENDINGS:
        matches = sorted(name for name in names if name.endswith(ending) and "/" not in name)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise StoryloomError(
                f"it holds several: {listed(matches, 6)}. Name one, as in {prefix}{matches[0]}"
            )
    raise StoryloomError("it holds no file of weights")

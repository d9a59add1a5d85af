"""Resolves a location on disk or on the hub. A hub location stays pinned to one commit."""

from collections.abc import Sequence
from glob import escape
from pathlib import Path

from huggingface_hub import snapshot_download

from storyloom.backends.diffusers.loading import hub
from storyloom.errors import StoryloomError, listed
from storyloom.files.digests import Digests
from storyloom.story.locations import on_hub

_WEIGHTS = (".safetensors", ".bin", ".pt")


class FileResolver:
    """It looks in the hub's cache first, so that what is downloaded needs no network."""

    def __init__(self, digests: Digests) -> None:
        self.digests = digests
        self._hub_is_down = False

    def folder(self, location: str, patterns: Sequence[str], revision: str | None = None) -> Path:
        """Returns a location's local path. From the hub, only files that match are downloaded."""
        if (remote := on_hub(location)) is None:
            if not Path(location).exists():
                raise StoryloomError(
                    "there is no such file or folder, and it is not a hub id like owner/name"
                )
            self.digests.digest(location)
            return Path(location)
        (repo, name), key = remote, f"{location}@{revision}" if revision else location
        commit = self.digests.commit(key) or revision
        cached = hub.cached_files(repo, commit)
        # A new --revision asks for its latest commit, and a file may be newer than the cache.
        must_ask = not cached or (name and name not in cached) or not hub.is_fixed(commit)
        path = None if must_ask else hub.cached_snapshot(repo, commit, patterns)
        if path is None:
            offline = not self.can_reach(repo, commit)
            with hub.download_bars(any(pattern.endswith(("*", *_WEIGHTS)) for pattern in patterns)):
                found = snapshot_download(
                    repo, revision=commit, allow_patterns=[*patterns], local_files_only=offline
                )
            path = Path(found)
        self.digests.pin(key, f"{location}@{path.name}")
        return path

    def file(self, location: str, revision: str | None = None) -> Path:
        """Returns the weights file that `location` names, or the only one in its folder or repo."""
        repo, name = on_hub(location) or (None, None)
        if repo and not name and (names := self.listing(repo, self.digests.commit(location))):
            name = _only_weights_file(names, f"hf://{repo}/")
        path = self.folder(location, [escape(name)] if name else ["*.safetensors"], revision)
        if path.is_file():
            return path
        file = path / (name or _only_weights_file([f.name for f in path.glob("*")], f"{location}/"))
        if not file.is_file():
            raise StoryloomError(f"the repository has no file {name}")
        return file

    def listing(self, repo: str, commit: str | None) -> list[str]:
        """Lists a repository's files. It is empty if neither the cache nor the hub can say."""
        return hub.cached_files(repo, commit) or self._ask(repo, commit)

    def can_reach(self, repo: str, commit: str | None) -> bool:
        """Asks with a time limit, since a download would wait for ever on a stalled connection."""
        self._ask(repo, commit)
        return not self._hub_is_down

    def _ask(self, repo: str, commit: str | None) -> list[str]:
        if self._hub_is_down and hub.cached_snapshot(repo, commit, []):
            return []  # One wait is enough for all that may be in the cache.
        names = hub.remote_files(repo, commit)
        self._hub_is_down = names is None
        return names or []


def _only_weights_file(names: Sequence[str], prefix: str) -> str:
    for ending in _WEIGHTS:
        if len(matches := sorted(n for n in names if n.endswith(ending) and "/" not in n)) == 1:
            return matches[0]
        if matches:
            raise StoryloomError(
                f"it holds several: {listed(matches, 6)}. Name one, as in {prefix}{matches[0]}"
            )
    raise StoryloomError("it holds no file of weights")

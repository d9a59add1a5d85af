"""Resolves a location on disk or on the hub. A hub location stays pinned to one commit."""

from collections.abc import Sequence
from glob import escape
from pathlib import Path

from huggingface_hub import snapshot_download

from storyloom.backbones.loading import hub
from storyloom.errors import StoryloomError, listed
from storyloom.files.digests import Digests
from storyloom.story.locations import on_hub

_WEIGHTS = (".safetensors", ".bin", ".pt")


class FileResolver:
    def __init__(self, digests: Digests) -> None:
        self.digests = digests

    def folder(self, location: str, patterns: Sequence[str], revision: str | None = None) -> Path:
        """Returns a location's local path. From the hub, only files that match are downloaded."""
        if (remote := on_hub(location)) is None:
            if not Path(location).exists():
                raise StoryloomError(
                    "there is no such file or folder, and it is not a hub id like owner/name"
                )
            self.digests.digest(location)
            return Path(location)
        key = f"{location}@{revision}" if revision else location
        commit = self.digests.commit(key) or revision
        with hub.download_bars(any(pattern.endswith(("*", *_WEIGHTS)) for pattern in patterns)):
            path = Path(snapshot_download(remote[0], revision=commit, allow_patterns=[*patterns]))
        self.digests.pin(key, f"{location}@{path.name}")
        return path

    def file(self, location: str, revision: str | None = None) -> Path:
        """Returns the weights file that `location` names, or the only one in its folder or repo."""
        repo, name = on_hub(location) or (None, None)
        if repo and not name and (names := hub.remote_files(repo, self.digests.commit(location))):
            name = _only_weights_file(names, f"hf://{repo}/")
        path = self.folder(location, [escape(name)] if name else ["*.safetensors"], revision)
        if path.is_file():
            return path
        file = path / (name or _only_weights_file([f.name for f in path.glob("*")], f"{location}/"))
        if not file.is_file():
            raise StoryloomError(f"the repository has no file {name}")
        return file


def _only_weights_file(names: Sequence[str], prefix: str) -> str:
    for ending in _WEIGHTS:
        if len(matches := sorted(n for n in names if n.endswith(ending) and "/" not in n)) == 1:
            return matches[0]
        if matches:
            raise StoryloomError(
                f"it holds several: {listed(matches, 6)}. Name one, as in {prefix}{matches[0]}"
            )
    raise StoryloomError("it holds no file of weights")

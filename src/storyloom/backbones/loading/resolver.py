"""Find a location on disk or on the hub, at one commit for as long as a project lasts."""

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
        """What is at a location. Of a repository, only the files that match are downloaded."""
        if (remote := on_hub(location)) is None:
            if not Path(location).exists():
                raise StoryloomError(
                    "there is no such file or folder, and it is not a hub id like owner/name"
                )
            self.digests.digest(location)
            return Path(location)
        key = f"{location}@{revision}" if revision else location
        wanted = self.digests.commit(key) or revision
        with hub.download_bars(any(pattern.endswith(("*", *_WEIGHTS)) for pattern in patterns)):
            found = Path(
                snapshot_download(remote[0], revision=wanted, allow_patterns=list(patterns))
            )
        self.digests.pin(key, f"{location}@{found.name}")
        return found

    def file(self, location: str, revision: str | None = None) -> Path:
        """A file of weights: the one named, or the only one of a folder or repository."""
        repo, name = on_hub(location) or (None, None)
        if repo and not name and (names := hub.remote_files(repo, self.digests.commit(location))):
            name = _only(names, f"hf://{repo}/")
        found = self.folder(location, [escape(name)] if name else ["*.safetensors"], revision)
        if found.is_file():
            return found
        file = found / (name or _only([f.name for f in found.glob("*")], f"{location}/"))
        if not file.is_file():
            raise StoryloomError(f"the repository has no file {name}")
        return file


def _only(names: Sequence[str], prefix: str) -> str:
    for ending in _WEIGHTS:
        if len(found := sorted(n for n in names if n.endswith(ending) and "/" not in n)) == 1:
            return found[0]
        if found:
            raise StoryloomError(
                f"it holds several: {listed(found, 6)}. Name one, as in {prefix}{found[0]}"
            )
    raise StoryloomError("it holds no file of weights")

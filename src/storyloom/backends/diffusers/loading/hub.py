"""Downloads from the Hugging Face hub, and explains why a model cannot be loaded."""

import errno
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from huggingface_hub import constants, errors, get_cached_repo_tree, snapshot_download
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)

from storyloom.backends.diffusers.loading.downloads import missing_files
from storyloom.backends.problems import ModelProblem
from storyloom.errors import (
    General,
    Kind,
    Listener,
    Problem,
    StoryloomError,
    at_setting,
    first_line,
    is_out_of_memory,
)

WEIGHT_ENDINGS = (".safetensors", ".bin", ".pt")
# The setting that names what could not be loaded.
_SETTINGS: dict[Kind, str] = {
    ModelProblem.CANNOT_LOAD_MODEL: "model",
    ModelProblem.CANNOT_LOAD_CONFIGS: "config",
    ModelProblem.CANNOT_LOAD_COMPONENT: "config",
    ModelProblem.CANNOT_LOAD_VAE: "vae",
    ModelProblem.CANNOT_LOAD_LORA: "lora",
    ModelProblem.CANNOT_LOAD_EMBEDDING: "embedding",
    ModelProblem.CANNOT_LOAD_CONTROLNET: "controlnet",
    ModelProblem.CANNOT_LOAD_IP_ADAPTER: "ip_adapter",
}


def snapshot(
    repo: str, revision: str | None, patterns: Sequence[str], use_cache: bool, note: Listener
) -> Path:
    """Returns the repository's folder, with the files that match. Its name is the commit."""
    download = partial(snapshot_download, repo, revision=revision, allow_patterns=list(patterns))
    if use_cache:
        with suppress(errors.LocalEntryNotFoundError):
            return Path(download(local_files_only=True))
    if any(pattern.endswith(("*", *WEIGHT_ENDINGS)) for pattern in patterns):
        listed = Path(download(allow_patterns=[]))  # it records only the list of files
        missing = missing_files(repo, listed, patterns)
        if missing:
            note(missing.notice())
        with download_bars():
            return Path(download())
    return Path(download())


def is_branch_or_tag(revision: str | None) -> bool:
    return revision is not None and not re.fullmatch("[0-9a-f]{40}", revision)


def cached_files(repo: str, revision: str | None) -> list[str]:
    """Lists a repository's files as the cache recorded them. Older caches have no such record."""
    try:
        return [file.path for file in get_cached_repo_tree(repo, revision=revision)]
    except errors.CachedRepoTreeNotFoundError:
        return []


def listing(repo: str, revision: str | None) -> list[str]:
    """Lists a repository's files. Offline, it is empty if the cache has no record of them."""
    if not cached_files(repo, revision):
        snapshot_download(repo, revision=revision, allow_patterns=[])  # It records only the list.
    return cached_files(repo, revision)


@contextmanager
def download_bars() -> Iterator[None]:
    """Shows the progress of a long download, unless the user's environment disables it."""
    hidden = are_progress_bars_disabled() and not constants.HF_HUB_DISABLE_PROGRESS_BARS
    if hidden:
        enable_progress_bars()
    try:
        yield
    finally:
        if hidden:
            disable_progress_bars()


class _LoadError(StoryloomError):
    pass


@contextmanager
def load_errors(what: str, kind: Kind = General.OTHER) -> Iterator[None]:
    """Re-raises errors as "Cannot load `what`: reason". When nested, the innermost message wins.

    `kind` says which of a story's settings named it. The problem has that kind unless its cause
    has a more exact one. Without a `kind`, no setting is to blame, and the sentence says it all.
    """
    try:
        yield
    except (_LoadError, Warning):
        raise
    except Exception as error:  # A damaged or unsupported file can raise anything.
        cause = _cause(error)
        sentence = f"Cannot load {what}: {cause.sentence}."
        if kind not in _SETTINGS:
            raise _LoadError(sentence, kind) from error
        setting = _SETTINGS[kind]
        # Configs have their own remedy offline, since any folder of the same family holds them.
        needs_configs = (kind, cause.kind) == (
            ModelProblem.CANNOT_LOAD_CONFIGS,
            ModelProblem.OFFLINE,
        )
        if cause.kind is not General.OTHER and not needs_configs:
            kind = cause.kind
        details = {"option": setting.replace("_", "-"), **cause.details}
        raise _LoadError(sentence, kind, at_setting(setting), **details) from error


def reason(error: BaseException) -> str:
    """Says why a model could not be loaded, in words that can follow a colon."""
    return _cause(error).sentence


def is_offline(error: BaseException) -> bool:
    return _cause(error).kind is ModelProblem.OFFLINE


def _cause(error: BaseException) -> Problem:
    """Looks through the chain of causes, since diffusers and the hub's client wrap their errors."""
    if isinstance(error, StoryloomError):
        problem = error.problem
        return Problem(problem.sentence.rstrip("."), problem.kind, details=problem.details)
    chain = [error]
    while chain[-1].__cause__:
        chain.append(chain[-1].__cause__)
    for cause in chain:
        if isinstance(cause, errors.HfHubHTTPError):
            return _refusal(cause)
        # The hub's fast downloader gives the system's words without their number.
        if os.strerror(errno.ENOSPC) in str(cause):
            return Problem("the disk is full. Free some space", ModelProblem.DISK_FULL)
    unreachable = (errors.LocalEntryNotFoundError, ConnectionError, httpx.TransportError)
    if any(isinstance(cause, unreachable) for cause in chain):
        return Problem("the hub cannot be reached, and it is not downloaded", ModelProblem.OFFLINE)
    if is_out_of_memory(error):
        return Problem(f"{first_line(error)}. Close other programs", ModelProblem.NO_MEMORY_TO_LOAD)
    return Problem(first_line(error))


def _refusal(error: errors.HfHubHTTPError) -> Problem:
    if isinstance(error, errors.GatedRepoError):
        sentence = "it is gated. Accept its licence on huggingface.co, and log in on this computer"
        return Problem(sentence, ModelProblem.GATED)
    if isinstance(error, errors.RepositoryNotFoundError):
        return Problem("the hub has no such model, or it is private", ModelProblem.NOT_ON_HUB)
    if isinstance(error, errors.RevisionNotFoundError):
        return Problem("the hub has no such revision of it", ModelProblem.NO_SUCH_REVISION)
    sentence = f"the hub refused it with HTTP {error.response.status_code}"
    return Problem(sentence, ModelProblem.HUB_REFUSED)

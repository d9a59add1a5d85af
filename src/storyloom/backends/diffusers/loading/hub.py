"""Lists a model's files on the Hugging Face hub, and explains why a model cannot be loaded."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import constants, errors, get_cached_repo_tree, model_info, snapshot_download
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)

from storyloom.errors import StoryloomError, first_line, is_out_of_memory

_WAIT, _WAIT_IF_CACHED = 30, 5  # seconds


@contextmanager
def download_bars(long: bool = True) -> Iterator[None]:
    """Shows the progress of a long download, unless the user's environment disables it."""
    hidden = long and are_progress_bars_disabled() and not constants.HF_HUB_DISABLE_PROGRESS_BARS
    if hidden:
        enable_progress_bars()
    try:
        yield
    finally:
        if hidden:
            disable_progress_bars()


def is_fixed(revision: str | None) -> bool:
    """Whether the cache may answer for this revision: it is a commit, or none was asked for."""
    return revision is None or bool(re.fullmatch("[0-9a-f]{40}", revision))


def cached_files(repo: str, revision: str | None) -> list[str]:
    """Lists a repository's files as the cache recorded them. Older caches have no such record."""
    try:
        return [file.path for file in get_cached_repo_tree(repo, revision=revision)]
    except errors.CachedRepoTreeNotFoundError:
        return []


def cached_snapshot(repo: str, revision: str | None, patterns: Sequence[str]) -> Path | None:
    """The repository's folder in the cache, unless it is known to lack a file that matches."""
    try:
        wanted = [*patterns]
        return Path(
            snapshot_download(repo, revision=revision, allow_patterns=wanted, local_files_only=True)
        )
    except errors.LocalEntryNotFoundError:
        return None


def remote_files(repo: str, revision: str | None) -> list[str] | None:
    """Lists a repository's files on the hub, or returns None if the hub does not answer in time."""
    seconds = _WAIT_IF_CACHED if cached_snapshot(repo, revision, []) else _WAIT
    try:
        # list_repo_files would spend half a minute on retries when there is no network.
        siblings = model_info(repo, revision=revision, timeout=seconds).siblings
    except errors.HfHubHTTPError:  # The download will say why it is refused.
        return []
    except Exception:  # Each HTTP library raises different errors.
        return None
    return [file.rfilename for file in siblings or ()]


@contextmanager
def load_errors(what: str, advice: str = "") -> Iterator[None]:
    """Re-raises errors as "Cannot load `what`: reason". When nested, the innermost message wins."""
    try:
        yield
    except (_LoadError, Warning):
        raise
    except Exception as error:  # A damaged or unsupported file can raise anything.
        if is_out_of_memory(error):
            advice = "Close other programs, or use --memory offload."
        raise _LoadError(f"Cannot load {what}: {reason(error)}. {advice}".strip()) from error


class _LoadError(StoryloomError):
    pass


def reason(error: BaseException) -> str:
    """Says why a model could not be loaded, from the first hub error in the chain of causes."""
    cause: BaseException | None = error
    offline = False
    while cause:
        if isinstance(cause, errors.GatedRepoError):
            return "it is gated. Accept its licence on huggingface.co and run `hf auth login`"
        if isinstance(cause, errors.RepositoryNotFoundError):
            return "the hub has no such model. If it is private, run `hf auth login`"
        if isinstance(cause, errors.RevisionNotFoundError):
            return "the hub has no such revision of it. Check --revision"
        if isinstance(cause, errors.HfHubHTTPError):
            return f"the hub refused it with HTTP {cause.response.status_code}"
        offline |= isinstance(cause, errors.LocalEntryNotFoundError | ConnectionError)
        cause = cause.__cause__
    return "the hub cannot be reached, and it is not downloaded" if offline else first_line(error)

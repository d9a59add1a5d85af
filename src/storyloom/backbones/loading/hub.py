"""Models on the Hugging Face hub, and why one cannot be had."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import constants, errors, model_info
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)

from storyloom.errors import StoryloomError, first_line


@contextmanager
def download_bars(long: bool = True) -> Iterator[None]:
    """Show the progress of a long download, unless the user's environment says not to."""
    hidden = long and are_progress_bars_disabled() and not constants.HF_HUB_DISABLE_PROGRESS_BARS
    if hidden:
        enable_progress_bars()
    try:
        yield
    finally:
        if hidden:
            disable_progress_bars()


def remote_files(repo: str, revision: str | None) -> list[str]:
    """The model's files on the hub: none when offline, where only what is cached can load."""
    try:
        # Not list_repo_files, which spends half a minute on retries when there is no network.
        return [file.rfilename for file in model_info(repo, revision=revision).siblings or ()]
    except Exception:  # each transport has errors of its own
        return []


@contextmanager
def explain_load_errors(what: str, advice: str = "") -> Iterator[None]:
    """Say in one message that `what` cannot be loaded, and why. An inner one has the last word."""
    try:
        yield
    except (_Explained, Warning):
        raise
    except Exception as error:  # a damaged or foreign file can fail in any way
        if "out of memory" in str(error):
            advice = "Close other programs, or use --memory offload."
        raise _Explained(f"Cannot load {what}: {reason(error)}. {advice}".strip()) from error


class _Explained(StoryloomError):
    pass


def reason(error: BaseException) -> str:
    """Why a model could not be had, from the first error in the chain that says."""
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

"""Lists a model's files on the Hugging Face hub, and explains why a model cannot be loaded."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import constants, errors, model_info
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)

from storyloom.errors import StoryloomError, first_line, is_out_of_memory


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


def remote_files(repo: str, revision: str | None) -> list[str]:
    """Lists a repository's files on the hub. Offline the list is empty, and the cache is used."""
    try:
        # list_repo_files would spend half a minute on retries when there is no network.
        return [file.rfilename for file in model_info(repo, revision=revision).siblings or ()]
    except Exception:  # Each HTTP library raises different errors.
        return []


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

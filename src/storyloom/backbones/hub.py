"""Models on the Hugging Face hub, and why one cannot be had."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import constants, errors, list_repo_files, snapshot_download
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)

from storyloom.errors import first_line

_SMALL_FILES = [
    "model_index.json",
    "tokenizer*/*",
    "scheduler/*",
    "unet/config.json",
    "vae/config.json",
]


def looks_like_hub_id(name: str) -> bool:
    """Whether `name` is `owner/model`, and not a mistyped path."""
    if re.search(r"\.(safetensors|ckpt|bin|pt|json)$", name):
        return False
    return (
        bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", name, re.ASCII)) and not Path(name).parent.is_dir()
    )


def fetch_configs(repo: str) -> Path:
    """The folder that holds a model's configs and tokenizers, downloaded if need be."""
    return Path(snapshot_download(repo, allow_patterns=_SMALL_FILES))


@contextmanager
def download_bars() -> Iterator[None]:
    """Show the progress of a long download, unless the user's environment says not to."""
    hidden = are_progress_bars_disabled() and not constants.HF_HUB_DISABLE_PROGRESS_BARS
    if hidden:
        enable_progress_bars()
    try:
        yield
    finally:
        if hidden:
            disable_progress_bars()


def remote_files(repo: str) -> list[str]:
    """The model's files on the hub: none when offline, where only what is cached can load."""
    try:
        return list_repo_files(repo)
    except Exception:  # each transport has errors of its own
        return []


def reason(error: BaseException) -> str:
    """Why a model could not be had, from the first error in the chain that says."""
    cause: BaseException | None = error
    offline = False
    while cause:
        if isinstance(cause, errors.GatedRepoError):
            return "it is gated. Accept its licence on huggingface.co and run `hf auth login`"
        if isinstance(cause, errors.RepositoryNotFoundError):
            return "the hub has no such model. If it is private, run `hf auth login`"
        if isinstance(cause, errors.HfHubHTTPError):
            return f"the hub refused it with HTTP {cause.response.status_code}"
        offline |= isinstance(cause, errors.LocalEntryNotFoundError | ConnectionError)
        cause = cause.__cause__
    return "the hub cannot be reached, and it is not downloaded" if offline else first_line(error)

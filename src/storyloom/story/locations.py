"""Resolves the location of a model or add-on, which is a local path or a Hugging Face hub id."""

import re
from os.path import abspath, exists, expanduser, isdir
from pathlib import Path, PureWindowsPath
from typing import Annotated

from pydantic import Field

# Unlike pathlib, os.path does not raise on a name that is too long or on an unknown ~user.
# ruff: noqa: PTH100, PTH110, PTH111, PTH112

Location = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]

WORKFLOW_PREFIX = "comfyui:"
KLEIN_WORKFLOW = "comfyui:klein"

_REPO = r"\w[\w.-]*/[\w.-]+"
_FILE_ENDINGS = (".safetensors", ".ckpt", ".bin", ".pt", ".pth", ".json", ".gguf")


def on_hub(location: str) -> tuple[str, str | None] | None:
    """Splits `owner/name` or `hf://owner/name/file` into repository and file. A path gives None."""
    match = re.fullmatch(f"hf://({_REPO})(?:/(.+))?", location, re.ASCII)
    if match:
        return match[1], match[2]
    is_path = location.endswith(_FILE_ENDINGS) or isdir(location.partition("/")[0])
    if re.fullmatch(_REPO, location, re.ASCII) and not is_path:
        return location, None
    return None


def is_one_file(location: str) -> bool:
    """Returns whether a location is a single file, rather than a folder or a whole repository."""
    remote = on_hub(location)
    return bool(remote and remote[1]) or Path(location).is_file()


def workflow_file(model: str) -> str | None:
    """The path in `comfyui:PATH`. Any other model gives None, as does the shipped workflow."""
    if not model.startswith(WORKFLOW_PREFIX) or model == KLEIN_WORKFLOW:
        return None
    return model.removeprefix(WORKFLOW_PREFIX) or None


def public_name(location: str) -> str:
    """Drops a local path's folders, so that a file that is shared reveals none."""
    workflow = workflow_file(location)
    if workflow:
        return WORKFLOW_PREFIX + PureWindowsPath(workflow).name  # it splits at either slash
    path = Path(location)
    return path.name if path.is_absolute() else location


def absolute_path(file: str, base: Path) -> str:
    return abspath(base / expanduser(file))


def absolute_location(location: str, base: Path) -> str:
    """Makes a local path absolute, trying `base` and then the working folder. Hub ids are kept."""
    for path in (absolute_path(location, base), absolute_path(location, Path())):
        if exists(path):
            return path
    return location if on_hub(location) else absolute_path(location, base)

"""Where a model or an add-on is: on disk, or on the Hugging Face hub."""

import re
from os.path import abspath, exists, expanduser, isdir
from pathlib import Path
from typing import Annotated

from pydantic import Field

# os.path takes a name that is too long, or an unknown ~user, without raising.
# ruff: noqa: PTH100, PTH110, PTH111, PTH112

Location = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]

_REPO = r"\w[\w.-]*/[\w.-]+"


def on_hub(location: str) -> tuple[str, str | None] | None:
    """The repository, and the file in it, of `owner/name` or `hf://owner/name/file`."""
    if match := re.fullmatch(f"hf://({_REPO})(?:/(.+))?", location, re.ASCII):
        return match[1], match[2]
    mistyped = re.search(r"\.(safetensors|ckpt|bin|pth?|json|gguf)$", location)
    if re.fullmatch(_REPO, location, re.ASCII) and not (mistyped or isdir(location.split("/")[0])):
        return location, None
    return None


def is_one_file(location: str) -> bool:
    """Rather than a folder or a whole repository."""
    remote = on_hub(location)
    return bool(remote and remote[1]) or Path(location).is_file()


def absolute_path(file: str, base: Path) -> str:
    return abspath(base / expanduser(file))


def absolute_location(location: str, base: Path) -> str:
    """What is on disk, named from the root: as found from `base`, or else from here."""
    found = [
        path
        for path in (absolute_path(location, base), absolute_path(location, Path()))
        if exists(path)
    ]
    if found:
        return found[0]
    return location if on_hub(location) else absolute_path(location, base)

"""Notes what this user has named or agreed to, in a folder that no project can write to."""

import hashlib
import secrets
from pathlib import Path

from platformdirs import user_state_path

from storyloom.files import atomic


def token_for(address: str) -> str:
    """A random name for a server's address. A project holds only that, and never the address."""
    for token, known in _addresses().items():
        if known == address:
            return token
    token = secrets.token_hex(8)
    atomic.write(_folder("servers") / token, address.encode())
    return token


def address_of(token: str) -> str | None:
    """It is None unless this user named that address, on this computer."""
    return _addresses().get(token)


def is_agreed(sentence: str) -> bool:
    return _agreement(sentence).exists()


def note_agreed(sentence: str) -> None:
    atomic.write(_agreement(sentence), sentence.encode())


def _addresses() -> dict[str, str]:
    return {file.name: file.read_text("utf-8") for file in _folder("servers").glob("[!.]*")}


def _agreement(sentence: str) -> Path:
    return _folder("agreed") / hashlib.sha256(sentence.encode()).hexdigest()


def _folder(name: str) -> Path:
    return user_state_path("storyloom") / name

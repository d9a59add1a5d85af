"""Finds a key in the environment or in the system's key store."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

import keyring
from keyring.errors import KeyringError, PasswordDeleteError

from storyloom.errors import StoryloomError, first_line

_APPLICATION = "storyloom"


@dataclass(frozen=True)
class KeyName:
    service: str
    """What the key store and the user call it."""
    variable: str

    def read(self) -> str:
        """Returns the key, or "" if there is none. The environment comes first."""
        key = os.environ.get(self.variable, "").strip()
        if key:
            return _checked(key, self.variable)
        with suppress(KeyringError):  # many servers and containers have no key store
            return keyring.get_password(_APPLICATION, self.service) or ""
        return ""

    def store(self, key: str) -> None:
        try:
            keyring.set_password(_APPLICATION, self.service, _checked(key.strip(), "The key"))
        except KeyringError as error:
            raise self._no_store(error) from None

    def forget(self) -> None:
        try:
            keyring.delete_password(_APPLICATION, self.service)
        except PasswordDeleteError:
            raise StoryloomError(f"The key store has no key for {self.service}.") from None
        except KeyringError as error:
            raise self._no_store(error) from None

    def _no_store(self, error: KeyringError) -> StoryloomError:
        reason = first_line(error).partition(". ")[0]
        return StoryloomError(
            f"This computer's key store cannot be used: {reason}. "
            f"Put the key in the environment variable {self.variable}."
        )


OPENROUTER_KEY = KeyName("openrouter", "OPENROUTER_API_KEY")
OPENAI_KEY = KeyName("openai", "OPENAI_API_KEY")
SERVER_KEY = KeyName("server", "STORYLOOM_SERVER_KEY")
KEY_NAMES = {name.service: name for name in (OPENROUTER_KEY, OPENAI_KEY, SERVER_KEY)}


def _checked(key: str, subject: str) -> str:
    """An HTTP library would refuse such a key with a message that quotes it."""
    if not re.fullmatch(r"[!-~]+", key):
        raise StoryloomError(f"{subject} is empty, or has a space or an unusual character in it.")
    return key

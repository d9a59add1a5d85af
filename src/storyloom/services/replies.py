"""A server's reply, and the problem that a failed one stands for."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from storyloom.errors import StoryloomError
from storyloom.services.problems import ServiceProblem
from storyloom.services.servers import Server

_MOST_QUOTED = 400
_NO_CREDIT_CODES = ("insufficient_quota", "billing_hard_limit_reached", "billing_not_active")

Form = TypeVar("Form", bound=BaseModel)


@dataclass(frozen=True)
class Reply:
    server: Server
    status: int
    headers: httpx.Headers
    body: bytes
    """Any copy of the key has been taken out of it."""

    @property
    def is_success(self) -> bool:
        return httpx.codes.is_success(self.status)

    @cached_property
    def error(self) -> dict[str, Any]:
        """The body's `error`, which some servers give as a string and some as an object."""
        try:
            body = json.loads(self.body)
        except (ValueError, RecursionError):
            return {"message": self.body[:_MOST_QUOTED].decode(errors="replace")}
        if not isinstance(body, dict):
            return {}
        error = body.get("error") or body.get("detail")
        if isinstance(error, dict):
            return error
        words = filter(None, (error, body.get("message")))
        return {"message": ": ".join(map(str, words))}

    @property
    def reason(self) -> str:
        """The server's own words, on one line and with no full stop."""
        words = " ".join(str(self.error.get("message") or "").split())
        return words[:_MOST_QUOTED].rstrip(". ") or "it gave no reason"

    @property
    def lacks_credit(self) -> bool:
        names = (self.error.get("code"), self.error.get("type"))
        return self.status == 402 or any(name in _NO_CREDIT_CODES for name in names)

    def read(self, form: type[Form]) -> Form:
        """Returns the JSON of a successful reply, and raises for any other."""
        self.check()
        try:
            return form.model_validate_json(self.body)
        except ValidationError:
            sentence = f"The reply of {self.server.name} is not in the form that was expected"
            if self.error.get("message"):
                sentence += f": {self.reason}"
            raise StoryloomError(f"{sentence}.", ServiceProblem.BAD_REPLY) from None

    def check(self) -> None:
        """Raises unless it is a success. Look for a refusal first: each service has its own."""
        if self.is_success:
            return
        name = self.server.name
        if httpx.codes.is_redirect(self.status):
            raise StoryloomError(
                f"The request to {name} was redirected, and storyloom follows no redirect.",
                ServiceProblem.BAD_ADDRESS,
            )
        if self.status == 401:
            raise self._bad_key()
        if self.lacks_credit:
            sentence = f"The account at {name} has no credit: {self.reason}."
            raise StoryloomError(sentence, ServiceProblem.NO_CREDIT)
        if self.status in (404, 410) or self.error.get("code") == "model_not_found":
            raise StoryloomError(
                f"There is no such model at {name}, or it has been retired: {self.reason}.",
                ServiceProblem.NO_SUCH_MODEL,
            )
        is_busy = self.status == 429 or httpx.codes.is_server_error(self.status)
        raise StoryloomError(
            f"The request to {name} failed with status {self.status}: {self.reason}.",
            ServiceProblem.BUSY if is_busy else ServiceProblem.FAILED,
        )

    def _bad_key(self) -> StoryloomError:
        """It leaves out the server's words, which may quote part of the key."""
        key_name = self.server.key_name
        if key_name is None:
            sentence = f"{self.server.name} wants a key, which goes only to a server that is named."
            return StoryloomError(sentence, ServiceProblem.BAD_ADDRESS)
        return StoryloomError(
            f"The key for {self.server.name} is missing, wrong or no longer valid.",
            ServiceProblem.BAD_KEY,
            service=key_name.service,
            variable=key_name.variable,
        )

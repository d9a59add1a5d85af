"""Reads a reply in the form that OpenAI's and OpenRouter's picture routes share."""

import base64
import json
import math
from dataclasses import replace
from typing import Any

from storyloom.errors import StoryloomError, listed
from storyloom.files.rescue import rescue
from storyloom.services.bill import dollars
from storyloom.services.problems import ServiceProblem
from storyloom.services.replies import Reply

_REFUSAL_CODES = ("moderation_blocked", "content_policy_violation", "refusal")
_REFUSAL_WORDS = ("content moderation", "safety system", "request moderated", "content moderated")
"""OpenRouter passes on a provider's refusal with status 400, and with no code of its own."""


def read_picture(reply: Reply) -> tuple[bytes, object]:
    """Returns the picture's file, and the reply's `usage`, which may be of any form.

    Nothing else in the reply is checked, so that nothing else can lose a picture.
    """
    body = _parsed(reply)
    entries = field_of(body, "data")
    if not (reply.is_success and isinstance(entries, list)):
        entries = []
    for entry in entries:
        encoded = field_of(entry, "b64_json")
        if encoded and isinstance(encoded, str):
            return _decoded(encoded), field_of(body, "usage")
    if any(field_of(entry, "url") for entry in entries):
        raise _unreadable(reply, "has a link in place of a picture, and storyloom follows no link")
    raise _failure(reply)


def field_of(data: object, *path: str) -> Any:
    """The value at that path in some JSON, or None."""
    for name in path:
        if not isinstance(data, dict):
            return None
        data = data.get(name)
    return data


def amount_in(data: object, *path: str) -> float | None:
    """The number at that path, if it can be a cost or a count."""
    value = field_of(data, *path)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < math.inf else None


def _parsed(reply: Reply) -> object:
    try:
        return json.loads(reply.body.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def _decoded(encoded: str) -> bytes:
    """Some servers send a data URL, or leave out the padding."""
    try:
        return base64.b64decode(encoded.rpartition(",")[2] + "==")
    except ValueError:  # like any file that is not a picture, it will be kept and reported
        return encoded.encode(errors="replace")


def _failure(reply: Reply) -> StoryloomError:
    code = reply.error.get("code")
    if reply.is_success and isinstance(code, int) and 400 <= code < 600:
        # OpenRouter may have sent the status 200 before the work failed.
        reply = replace(reply, status=code)
    _check_not_refused(reply)
    reply.check()
    if field_of(_parsed(reply), "error"):
        return StoryloomError(
            f"The request to {reply.server.name} failed: {reply.reason}.", ServiceProblem.FAILED
        )
    return _unreadable(reply, "has no picture")


def _check_not_refused(reply: Reply) -> None:
    error = reply.error
    codes = (error.get("code"), error.get("error_type"), field_of(error, "metadata", "error_type"))
    reasons = field_of(error, "metadata", "reasons")
    categories = field_of(error, "moderation_details", "categories")
    has_code = any(code in _REFUSAL_CODES for code in codes)
    is_flagged = reply.status == 403 and bool(reasons)
    has_words = any(words in reply.reason.lower() for words in _REFUSAL_WORDS)
    if not (has_code or is_flagged or (has_words and reply.status in (400, 403))):
        return
    sentence = f"Moderation at {reply.server.name} refused it: {reply.reason}"
    named = reasons or categories
    if named and isinstance(named, list):
        sentence += f" ({listed(named, 5)})"
    raise StoryloomError(f"{sentence}.", ServiceProblem.REFUSED)


def _unreadable(reply: Reply, fault: str) -> StoryloomError:
    cost = amount_in(_parsed(reply), "usage", "cost")
    charge = f"It cost {dollars(cost)}" if cost else "It may have been charged"
    return StoryloomError(
        f"The reply of {reply.server.name} {fault}. {charge}, and is kept as "
        f"{rescue(reply.body, 'reply')}.",
        ServiceProblem.BAD_REPLY,
    )

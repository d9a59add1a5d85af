"""Reads a chat server's reply, in the many forms that servers and reasoning models give it."""

import json
import math
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from storyloom.services.replies import Reply

_THINKING_TAGS = (("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]"))
_SIGNS_OF_REFUSAL = ("moderat", "content_policy", "content_filter", "safety system", "flagged")
_SIGNS_OF_LENGTH = (
    "context length",
    "context_length",
    "context size",
    "context window",
    "maximum model length",
    "prompt is too long",
)
_FREE_PROGRAMS = ("vllm", "sglang", "llamacpp")
"""As each gives its name for a model's owner."""


class Fault(Enum):
    """Why there is no answer. Each value follows the model's name in a sentence."""

    REFUSED = "refused to answer"
    CUT_OFF = "did not finish its answer"
    TOO_LONG = "has too small a context for the question"
    EMPTY = "gave no answer"


@dataclass(frozen=True)
class Answer:
    text: str | None = None
    """It holds none of the model's thinking."""
    fault: Fault | None = None
    """It is set whenever there is no text."""
    reason: str = ""
    """The server's or the model's own words for the fault, if any."""
    cost: float | None = None
    """In US dollars, if the server said."""


class _Part(BaseModel):
    type: str = "text"
    text: str = ""
    refusal: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None

    @property
    def parts(self) -> list[_Part]:
        if isinstance(self.content, list):
            return self.content
        return [_Part(text=self.content or "")]


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Any = None


class _Model(BaseModel):
    owned_by: str


class _Models(BaseModel):
    data: list[_Model] = Field(min_length=1)


def lists_only_free_models(reply: Reply) -> bool:
    """`reply` is to a request for the server's models."""
    try:
        models = _Models.model_validate_json(reply.body).data
    except ValidationError:
        return False
    return all(model.owned_by in _FREE_PROGRAMS for model in models)


def answer_in(reply: Reply, wants_json: bool) -> Answer | None:
    """It is None for a failed request, unless the fault lies in this one question."""
    if not reply.is_success:
        return _answer_in_failure(reply)
    code = reply.error.get("code")
    if isinstance(code, int) and 400 <= code < 600:
        # OpenRouter may have sent the status 200 before the work failed.
        failure = replace(reply, status=code)
        answer = _answer_in_failure(failure)
        if answer is None:
            failure.check()
        return answer
    completion = reply.read(_Completion)
    return replace(_answer_of(completion.choices[0], wants_json), cost=_cost_in(completion.usage))


def _answer_in_failure(reply: Reply) -> Answer | None:
    if reply.status not in (400, 403, 413, 422):
        return None
    words = f"{reply.error.get('code')} {reply.reason}".lower()
    if reply.status == 413 or any(sign in words for sign in _SIGNS_OF_LENGTH):
        return Answer(fault=Fault.TOO_LONG, reason=reply.reason, cost=0)
    if any(sign in words for sign in _SIGNS_OF_REFUSAL):
        return Answer(fault=Fault.REFUSED, reason=reply.reason)
    return None


def _answer_of(choice: _Choice, wants_json: bool) -> Answer:
    message = choice.message
    refusal = message.refusal or "".join(part.refusal for part in message.parts)
    if refusal or choice.finish_reason == "content_filter":
        return Answer(fault=Fault.REFUSED, reason=" ".join(refusal.split()).rstrip("."))
    if choice.finish_reason in ("length", "error"):
        return Answer(fault=Fault.CUT_OFF)
    text = _without_thinking("".join(part.text for part in message.parts if part.type == "text"))
    if wants_json and text:
        text = _json_within(text)
    elif wants_json:  # LM Studio gives a reasoning model's JSON as its reasoning
        text = _if_json(message.reasoning_content or message.reasoning)
    return Answer(text) if text else Answer(fault=Fault.EMPTY)


def _without_thinking(text: str) -> str:
    """The opening tag may have been in the prompt, and the closing one may never come."""
    for opening, closing in _THINKING_TAGS:
        text = text.rpartition(closing)[2].partition(opening)[0]
    return text.strip()


def _json_within(text: str) -> str:
    """Takes an object out of a code fence or a sentence. Any other text is returned as it is."""
    return _if_json(text) or _if_json(text[text.find("{") : text.rfind("}") + 1]) or text


def _if_json(text: Any) -> str:
    try:
        json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return ""
    return str(text).strip()


def _cost_in(usage: object) -> float | None:
    cost = usage.get("cost") if isinstance(usage, dict) else None
    if isinstance(cost, int | float) and 0 <= cost < math.inf:
        return cost
    return None

"""Asks a model on a chat server about text and pictures, through `/chat/completions`."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from PIL import Image

from storyloom.services.chat_replies import Answer, Fault, answer_in, lists_only_free_models
from storyloom.services.client import Client
from storyloom.services.replies import Reply
from storyloom.services.servers import USUAL_SERVERS

CHAT_SCHEMES = ("openrouter", "openai")
LONGEST_SIDE = 1024
"""Pictures are sent no larger, since services charge by their area."""
THINKING_TOKENS = 4096
"""What is added to the budget of a model whose answer was cut off."""

_BUDGET_FIELDS = ("max_tokens", "max_completion_tokens")
_OPTIONAL_FIELDS = ("response_format", "temperature", *_BUDGET_FIELDS)
_REJECTED = (400, 422)
_DISCOVERY_TRIES = 2


@dataclass(frozen=True)
class Question:
    text: str
    most_tokens: int
    """The length of the longest answer that is wanted, without any thinking."""
    pictures: Sequence[Image.Image] = ()
    instructions: str = ""
    """The system message."""
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the answer. Some servers ignore it, so check what comes back."""
    temperature: float = 0


class Chat:
    """It learns what its server and model take. Several threads can use it at once."""

    def __init__(self, client: Client, model: str) -> None:
        self.client = client
        self.model = model
        self._left_out: set[str] = set()
        self._thinking_tokens = 0

    @cached_property
    def is_paid(self) -> bool:
        """Any server may charge, unless it says that it is a program that does not."""
        if self.client.server in USUAL_SERVERS.values():
            return True
        return not lists_only_free_models(self.client.get("/models", tries=_DISCOVERY_TRIES))

    def ask(self, question: Question) -> Answer:
        """Raises only for what would also fail the next question, such as a bad key."""
        self.client.check_key()
        thinking_tokens = self._thinking_tokens
        answer = self._ask_once(question, thinking_tokens, set())
        if answer.fault is Fault.CUT_OFF and not thinking_tokens:
            self._thinking_tokens = THINKING_TOKENS
            return _after(answer, self._ask_once(question, THINKING_TOKENS, set()))
        has_sent_schema = question.schema is not None and "response_format" not in self._left_out
        if answer.fault is Fault.EMPTY and has_sent_schema:
            # Some servers hold a reasoning model's thoughts to the schema, and not its answer.
            return _after(answer, self._ask_once(question, thinking_tokens, {"response_format"}))
        return answer

    def _ask_once(self, question: Question, thinking_tokens: int, left_out: set[str]) -> Answer:
        """Leaves out optional fields until the server takes the request. A rejection is free.

        A field stays out of later requests only if leaving it out gave an answer.
        """
        left_out = left_out | self._left_out
        for_this_question: set[str] = set()
        while True:
            body = self._body(question, thinking_tokens, left_out | for_this_question)
            reply = self.client.post("/chat/completions", json=body, is_paid=self.is_paid)
            optional = [name for name in _OPTIONAL_FIELDS if name in body]
            answer = answer_in(reply, wants_json=question.schema is not None)
            if answer is None:
                if reply.status not in _REJECTED or not optional:
                    reply.check()
                left_out.add(_most_likely_rejected(optional, reply))
            elif answer.fault is Fault.TOO_LONG and not for_this_question:
                # vLLM counts the budget against the context. With none, it allows what is left.
                for_this_question = set(_BUDGET_FIELDS)
            else:
                if answer.text is not None:
                    self._left_out |= left_out
                return answer

    def _body(self, question: Question, thinking_tokens: int, left_out: set[str]) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model}
        if "temperature" not in left_out:
            body["temperature"] = question.temperature
        # OpenAI's reasoning models take only the second name, and Ollama only the first.
        budget_fields = [name for name in _BUDGET_FIELDS if name not in left_out]
        if budget_fields:
            body[budget_fields[0]] = question.most_tokens + thinking_tokens
        text = question.text
        if question.schema is not None:
            # The words too, since a server may ignore the field without saying so.
            text += f"\n\nAnswer only with JSON of this schema: {json.dumps(question.schema)}"
            if "response_format" not in left_out:
                named = {"name": "answer", "schema": question.schema}
                body["response_format"] = {"type": "json_schema", "json_schema": named}
        body["messages"] = []
        if question.instructions:
            body["messages"].append({"role": "system", "content": question.instructions})
        body["messages"].append({"role": "user", "content": _content(text, question.pictures)})
        return body


def _most_likely_rejected(optional: list[str], reply: Reply) -> str:
    """The field that the reply names, or else the one that fewest servers take."""
    words = f"{reply.error.get('param')} {reply.reason}"
    return next((name for name in optional if name in words), optional[0])


def _after(first: Answer, second: Answer) -> Answer:
    """The second answer, with the cost of both."""
    if first.cost is None or second.cost is None:
        return replace(second, cost=None)
    return replace(second, cost=first.cost + second.cost)


def _content(text: str, pictures: Sequence[Image.Image]) -> str | list[dict[str, Any]]:
    if not pictures:
        return text  # a server for text alone may take no list
    parts = [{"type": "image_url", "image_url": {"url": _data_url(each)}} for each in pictures]
    return [*parts, {"type": "text", "text": text}]


def _data_url(picture: Image.Image) -> str:
    """A JPEG of the pixels alone, with no EXIF, colour profile or comment."""
    small = picture.convert("RGB")
    small.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
    small.info.clear()
    stream = io.BytesIO()
    small.save(stream, "JPEG", quality=92, subsampling="4:4:4")
    return "data:image/jpeg;base64," + base64.b64encode(stream.getvalue()).decode()

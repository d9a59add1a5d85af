"""Asks an OpenAI-compatible server for a story's cast and prompts, and checks what it answers."""

import json
import os
import re
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from threading import Thread
from typing import Annotated, Any, TypeVar

import httpx
from pydantic import BaseModel, Field, ValidationError

from storyloom.errors import StoryloomError, first_line, listed, warn, warn_of
from storyloom.importing.characters import as_prompt
from storyloom.importing.imported import Imported, ImportedScene
from storyloom.importing.problems import ImportProblem
from storyloom.story import Story
from storyloom.story.text import Phrase

KEY_VARIABLE = "STORYLOOM_LLM_KEY"
_MAX_ANSWER_BYTES = 1_000_000
_PART_LENGTH = 6000  # about 1,500 tokens, which even a small model has room for

_CAST_TASK = """You help to illustrate a story. List its main characters. For each, give the name \
exactly as the story spells it, and a short English description of how the character looks, \
beginning with "a" or "an": the species or age, the colours and the clothes. Choose looks where \
the story gives none. A description must not contain any name. Answer in JSON: \
{"characters": [{"name": "...", "description": "..."}]}"""
_PAGE_TASK = """You help to illustrate a story. Say what one picture for the given page shows: who \
does what, and where. Use at most 30 English words, and only what can be seen: no speech or \
thoughts. Call the characters by their listed names, and do not describe their looks. Answer in \
JSON: {"cast": ["names of the characters in the picture"], "prompt": "..."}"""


class _Character(BaseModel):
    name: Annotated[Phrase, Field(max_length=60)]
    description: Annotated[Phrase, Field(max_length=200)]


class _CastAnswer(BaseModel):
    characters: list[_Character] = Field(max_length=12)


class _PageAnswer(BaseModel):
    cast: list[Annotated[str, Field(max_length=60)]] = Field([], max_length=6)
    prompt: Annotated[Phrase, Field(max_length=400)]


Answer = TypeVar("Answer", bound=BaseModel)


@dataclass
class LanguageModel:
    url: str
    name: str
    timeout: float
    say: Callable[[str], None] = lambda _: None
    _takes_schema: bool = True

    def __post_init__(self) -> None:
        try:
            address = httpx.URL(self.url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise StoryloomError(
                "The language model needs a server's address, such as http://localhost:8080/v1.",
                ImportProblem.SERVER_ADDRESS,
            )
        path = address.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._address = address.copy_with(path=f"{path}/chat/completions")
        self._shown = f"{address.scheme}://{address.netloc.decode()}{path}"  # with no password

    def propose_cast(self, story: Imported) -> None:
        """Replaces the cast guessed from prose. Otherwise it describes the undescribed."""
        text = "\n\n".join(scene.source for scene in story.scenes)
        replaces = story.kind == "prose" and not story.cast_is_proposed
        wanted = "" if replaces else f"\n\nDescribe: {', '.join(story.undescribed)}"
        proposed: dict[str, str] = {}
        for start in range(0, len(text), _PART_LENGTH):
            self.say(f"Asking {self.name} for the cast, part {start // _PART_LENGTH + 1}")
            answer = self._ask(_CAST_TASK, text[start : start + _PART_LENGTH] + wanted, _CastAnswer)
            for character in answer.characters if answer else ():
                name = _spelling(character.name, [*story.characters, *proposed], text)
                description = as_prompt(character.description).rstrip(".")
                if name and _is_description(name, description):
                    proposed.setdefault(name, description[0].lower() + description[1:])
        if replaces and proposed:
            story.characters = {}
            story.undescribed = []
            story.cast_is_proposed = True
            if story.cast_guess in story.guesses:
                story.guesses.remove(story.cast_guess)
        else:
            proposed = {name: proposed[name] for name in proposed if name in story.undescribed}
        story.characters |= proposed
        story.undescribed = [name for name in story.undescribed if name not in proposed]
        story.make_consistent()
        if proposed:
            story.guesses.append(f"{self.name} described {listed(proposed)}.")
        else:
            warn(f"{self.name} gave no usable description of a character.")

    def propose_prompts(self, story: Imported, wanted: list[int]) -> None:
        """A page whose answer is unusable keeps its excerpt, and so stays marked for rewriting."""
        cast = "; ".join(f"{name}: {look}" for name, look in story.characters.items())
        done = 0
        for index in wanted:
            self.say(f"Asking {self.name} for page {index + 1} of {len(story.scenes)}")
            scene = story.scenes[index]
            before = story.scenes[index - 1].source[-500:] if index > 0 else ""
            question = (
                f"Characters: {cast}\n\nThe page before: {before}\n\nThis page: {scene.source}"
            )
            try:
                answer = self._ask(_PAGE_TASK, question, _PageAnswer)
            except StoryloomError as error:
                if not done:
                    raise
                sentence = f"{error.problem.sentence} Import again to ask for the remaining pages."
                warn_of(replace(error.problem, sentence=sentence))
                break
            if answer and _use(answer, scene, story):
                done += 1
        story.guesses.append(
            f"{self.name} proposed {done} of {len(wanted)} prompts. Read them over."
        )

    def _ask(self, task: str, question: str, form: type[Answer]) -> Answer | None:
        """Returns None if two answers in a row are not of that form."""
        messages = [{"role": "system", "content": task}, {"role": "user", "content": question}]
        for _ in range(2):
            content = self._complete({"model": self.name, "messages": messages}, form)
            # Some models think aloud first, or put the JSON in a code block.
            content = content.rpartition("</think>")[2]
            try:
                return form.model_validate_json(content[content.find("{") : content.rfind("}") + 1])
            except ValidationError:
                continue
        return None

    def _complete(self, request: dict[str, Any], form: type[BaseModel]) -> str:
        schema = {"name": "answer", "schema": form.model_json_schema()}
        typed = {"response_format": {"type": "json_schema", "json_schema": schema}}
        status, body = self._post(request | typed if self._takes_schema else request)
        if status in (400, 422) and self._takes_schema:
            self._takes_schema = False
            status, body = self._post(request)
        try:
            answer = json.loads(body)
            if status == 200:
                return str(answer["choices"][0]["message"]["content"] or "")
            error = answer["error"]
            body = str(error["message"] if isinstance(error, dict) else error)
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        sentence = (
            f"{self._shown} gave no chat completion (status {status}: {body[:200].strip()!r})."
        )
        if status in (401, 403):
            raise StoryloomError(f"{sentence} Put its key in {KEY_VARIABLE}.")
        raise StoryloomError(sentence, ImportProblem.SERVER_REFUSED)

    def _post(self, request: dict[str, Any]) -> tuple[int, str]:
        """Waits in a thread, since httpx's timeout starts again with each byte that arrives."""
        result: Future[tuple[int, str]] = Future()

        def send() -> None:
            try:
                result.set_result(self._send(request))
            except Exception as error:
                result.set_exception(error)

        Thread(target=send, daemon=True).start()
        try:
            return result.result(self.timeout)
        except (TimeoutError, httpx.TimeoutException):
            raise StoryloomError(
                f"{self._shown} gave no answer in {self.timeout:g} s.", ImportProblem.SERVER_TIMEOUT
            ) from None
        except httpx.HTTPError as error:
            why = first_line(error)
            raise StoryloomError(
                f"Cannot reach {self._shown}: {why}. Is the server running?"
            ) from None

    def _send(self, request: dict[str, Any]) -> tuple[int, str]:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise StoryloomError(f"{KEY_VARIABLE} has a space or an unusual character in it.")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # A proxy must not be shown what is meant for a server on this machine.
        is_local = re.fullmatch(r"localhost|127\.[\d.]+|::1|0\.0\.0\.0", self._address.host)
        with (
            httpx.Client(timeout=self.timeout, trust_env=not is_local) as client,
            client.stream("POST", self._address, json=request, headers=headers) as response,
        ):
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _MAX_ANSWER_BYTES:
                    raise StoryloomError(f"The answer of {self._shown} is over 1 MB.")
            return response.status_code, body.decode(errors="replace")


def _spelling(name: str, known: list[str], text: str) -> str | None:
    """Returns the name as the story has it, or None if the story has no such name."""
    name = re.sub(r"(?i)^(?:the|an?) ", "", name)
    for spelling in known:
        if spelling.casefold() == name.casefold():
            return spelling
    is_in_text = len(name) > 1 and re.search(rf"(?i)(?<![a-z]){re.escape(name)}(?![a-z])", text)
    return name if is_in_text else None


def _is_description(name: str, description: str) -> bool:
    names_itself = re.search(rf"\b{re.escape(name.title())}\b", description)
    return bool(re.match(r"(?i)an? \w", description)) and not names_itself


def _use(answer: _PageAnswer, scene: ImportedScene, story: Imported) -> bool:
    known = {name.casefold(): name for name in story.characters}
    prompt = as_prompt(answer.prompt)
    listed_cast = [known[name.casefold()] for name in answer.cast if name.casefold() in known]
    cast = list(dict.fromkeys((*story.names().names_in(prompt), *listed_cast)))
    try:
        Story.parse({"characters": story.characters, "scenes": [{"prompt": prompt, "cast": cast}]})
    except StoryloomError:
        return False
    if len(prompt.split()) < 2:
        return False
    scene.prompt = prompt
    scene.cast = cast
    scene.needs_prompt = False
    return True

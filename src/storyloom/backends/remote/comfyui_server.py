"""Runs a graph on a ComfyUI server, and puts the server's failures into sentences."""

import hashlib
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, Field, RootModel

from storyloom.backends.remote.workflows.graph import Graph, as_json
from storyloom.backends.remote.workflows.pruning import NodeType
from storyloom.errors import StoryloomError, excerpt, listed
from storyloom.services.client import Client, Stopped
from storyloom.services.problems import ServiceProblem
from storyloom.services.replies import Reply

POLL_SECONDS = 0.25
_MOST_QUOTED = 400


class _Upload(BaseModel):
    name: str


class _Submitted(BaseModel):
    prompt_id: str


class _Fault(BaseModel):
    type: str = ""
    message: str = ""
    details: str = ""
    extra_info: dict[str, Any] = Field(default_factory=dict)


class _NodeFaults(BaseModel):
    errors: list[_Fault]


class _Refusal(BaseModel):
    node_errors: dict[str, _NodeFaults]


class _Queue(BaseModel):
    """Each entry is a job's number, then its id, and then more."""

    queue_running: list[list[Any]]
    queue_pending: list[list[Any]]

    def is_running(self, job: str) -> bool:
        return any(entry[1:2] == [job] for entry in self.queue_running)

    def has(self, job: str) -> bool:
        return self.is_running(job) or any(entry[1:2] == [job] for entry in self.queue_pending)


class _File(BaseModel):
    filename: str
    subfolder: str = ""
    type: str = "output"


class _Output(BaseModel):
    images: list[_File] = Field(default_factory=list)


class _Status(BaseModel):
    messages: list[tuple[str, dict[str, Any]]] = Field(default_factory=list)


class _Result(BaseModel):
    outputs: dict[str, _Output] = Field(default_factory=dict)
    status: _Status | None = None

    def pictures(self, node_id: str) -> list[_File]:
        return self.outputs.get(node_id, _Output()).images


class ComfyUiServer:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._name = client.server.name

    def node_type(self, kind: str) -> NodeType | None:
        """It is None if the server has no such node."""
        reply = self._client.get(f"/object_info/{quote(kind, safe='')}")
        return self._found(reply).read(RootModel[dict[str, NodeType]]).root.get(kind)

    def upload(self, picture: bytes) -> str:
        """Returns the server's name for it. The server keeps one copy of the same picture."""
        name = f"storyloom-{hashlib.sha256(picture).hexdigest()[:32]}.png"
        reply = self._client.post("/upload/image", files={"image": (name, picture, "image/png")})
        return self._found(reply).read(_Upload).name

    def run(self, graph: Graph, output: str) -> bytes:
        """Returns the picture that the node `output` saves."""
        job = self._submit(graph)
        try:
            while self._queue().has(job):
                self._client.pause(POLL_SECONDS)
        except Stopped:
            result = self._withdraw(job)
            if result is None or not result.pictures(output):
                raise
        except KeyboardInterrupt:
            self._withdraw(job)
            raise
        else:
            result = self._result(job)
        if result is None:
            raise StoryloomError(
                f"The job is no longer known to {self._name}, which may have been restarted or "
                "had its queue cleared.",
                ServiceProblem.FAILED,
            )
        if not result.pictures(output):
            raise StoryloomError(self._failure(graph, result), ServiceProblem.FAILED)
        reply = self._get("/view", params=result.pictures(output)[0].model_dump())
        reply.check()
        return reply.body

    def _submit(self, graph: Graph) -> str:
        # A second try could queue the job twice.
        reply = self._client.post("/prompt", json={"prompt": as_json(graph.values())}, tries=1)
        if reply.status == 400:
            raise StoryloomError(
                f"The workflow was refused by {self._name}: {self._refusal(graph, reply)}.",
                ServiceProblem.FAILED,
            )
        return self._found(reply).read(_Submitted).prompt_id

    def _queue(self) -> _Queue:
        return self._get("/queue").read(_Queue)

    def _result(self, job: str) -> _Result | None:
        reply = self._get(f"/history/{quote(job, safe='')}")
        return reply.read(RootModel[dict[str, _Result]]).root.get(job)

    def _withdraw(self, job: str) -> _Result | None:
        """Returns the job's result if it has already ended. Other people's jobs go on."""
        with suppress(StoryloomError):  # a server that has gone has nothing to stop
            self._client.post("/queue", json={"delete": [job]}, even_if_stopping=True)
            # An older server ignores the id, and interrupts whichever job is running.
            if self._queue().is_running(job):
                self._client.post("/interrupt", json={"prompt_id": job}, even_if_stopping=True)
            return self._result(job)
        return None

    def _get(self, path: str, **arguments: Any) -> Reply:
        """Asks about a job that was submitted, which is still needed while stopping."""
        return self._found(self._client.get(path, even_if_stopping=True, **arguments))

    def _found(self, reply: Reply) -> Reply:
        if reply.status in (404, 405):
            raise StoryloomError(
                f"The reply of {self._name} is not ComfyUI's: it had status {reply.status}.",
                ServiceProblem.BAD_REPLY,
            )
        return reply

    def _refusal(self, graph: Graph, reply: Reply) -> str:
        try:
            node_errors = _Refusal.model_validate_json(reply.body).node_errors
        except ValueError:
            return reply.reason
        reasons = []
        for node in graph.values():
            if node.id not in node_errors:
                continue
            for fault in node_errors[node.id].errors:
                if fault.type == "value_not_in_list":
                    name = str(fault.extra_info.get("input_name"))
                    wanted = excerpt(str(node.inputs.get(name)))
                    choices = self._choices(node.kind, name)
                    reasons.append(f"{node} needs {wanted}, and the server has {choices}")
                else:
                    reasons.append(f"in {node}, {_one_line(f'{fault.message}: {fault.details}')}")
        return "; ".join(reasons[:6]) or reply.reason

    def _choices(self, kind: str, name: str) -> str:
        """The refusal itself leaves them out if there are many."""
        node_type = self.node_type(kind)
        choices = node_type.choices(name) if node_type else []
        if not choices:
            return "none"
        return f"only {listed((excerpt(str(choice)) for choice in choices), 12)}"

    def _failure(self, graph: Graph, result: _Result) -> str:
        messages = dict(result.status.messages) if result.status else {}
        if "execution_interrupted" in messages:
            return f"The job was interrupted on {self._name}."
        if "execution_error" not in messages:
            return f"The workflow ran on {self._name}, but gave no picture."
        error = messages["execution_error"]
        node = graph.get(str(error.get("node_id")), "a node")
        reason = _one_line(str(error.get("exception_message")))
        return f"The workflow failed on {self._name}, in {node}: {reason}."


def _one_line(words: str) -> str:
    return " ".join(words.split())[:_MOST_QUOTED].rstrip(".: ")

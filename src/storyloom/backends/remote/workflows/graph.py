"""A workflow in ComfyUI's API format: its nodes, and the links between them."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from storyloom.errors import StoryloomError, excerpt, first_line

MAX_MEGABYTES = 5
MAX_NODES = 1000
_HOW_TO_EXPORT = "Open it in ComfyUI, and choose Export (API) in the File or Workflow menu."


class Link(NamedTuple):
    node: str
    output: int


@dataclass(frozen=True)
class Node:
    id: str
    kind: str
    """ComfyUI's `class_type`."""
    inputs: dict[str, Any]
    """Each is a value or a `Link`."""
    title: str = ""

    @property
    def links(self) -> dict[str, Link]:
        return {name: value for name, value in self.inputs.items() if isinstance(value, Link)}

    @property
    def is_primitive(self) -> bool:
        """Whether it does nothing but hold one value."""
        return list(self.inputs) == ["value"] and not self.links

    def with_inputs(self, inputs: dict[str, Any]) -> "Node":
        return replace(self, inputs=self.inputs | inputs)

    def __str__(self) -> str:
        return f"{excerpt(self.title or self.kind)} (node {_printable(self.id)})"


Graph = dict[str, Node]
"""By id."""


def read_graph(file: Path) -> Graph:
    data = _read_json(file)
    if isinstance(data, dict) and isinstance(data.get("nodes"), list):
        raise StoryloomError(f"It is in the editor's format, which cannot be run. {_HOW_TO_EXPORT}")
    if not isinstance(data, dict) or not data:
        raise StoryloomError(f"It is not a workflow. {_HOW_TO_EXPORT}")
    if len(data) > MAX_NODES:
        raise StoryloomError(f"It has more than {MAX_NODES} nodes.")
    graph = {node_id: _node(node_id, entry) for node_id, entry in data.items()}
    for node in graph.values():
        for name, link in node.links.items():
            if link.node not in graph:
                raise StoryloomError(f"The input {excerpt(name)} of {node} is linked to no node.")
    return graph


def needed_for(graph: Graph, node_id: str) -> Graph:
    """That node and all that it depends on. Each comes after those that it depends on."""
    sources: dict[str, list[str]] = {}
    waiting = [node_id]
    while waiting:
        current = waiting.pop()
        if current not in sources:
            sources[current] = [link.node for link in graph[current].links.values()]
            waiting += sources[current]
    try:
        return {key: graph[key] for key in TopologicalSorter(sources).static_order()}
    except CycleError:
        raise StoryloomError("Its links form a loop.") from None


def value_of(graph: Graph, value: Any) -> Any:
    """Follows a link through switches to a primitive. Any other link is returned as it is."""
    while isinstance(value, Link):
        source = graph[value.node]
        if source.is_primitive:
            return source.inputs["value"]
        switch = source.inputs.get("switch")
        if isinstance(switch, Link) and graph[switch.node].is_primitive:
            switch = graph[switch.node].inputs["value"]
        if source.kind != "ComfySwitchNode" or not isinstance(switch, bool):
            break
        value = source.inputs.get("on_true" if switch else "on_false")
    return value


def unused_id(graph: Graph, name: str) -> str:
    while name in graph:
        name += "_"
    return name


def as_json(nodes: Iterable[Node]) -> dict[str, Any]:
    return {node.id: {"class_type": node.kind, "inputs": node.inputs} for node in nodes}


def _read_json(file: Path) -> Any:
    try:
        if not file.is_file():
            raise StoryloomError(f"There is no such file in {file.parent}.")
        if file.stat().st_size > MAX_MEGABYTES * 10**6:
            raise StoryloomError(f"It is larger than {MAX_MEGABYTES} MB.")
        content = file.read_bytes()
    except OSError as error:
        raise StoryloomError(f"It cannot be read: {error.strerror}.") from None
    try:
        return from_json(content.removeprefix(BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise StoryloomError(f"It is not JSON: {first_line(error)}. {_HOW_TO_EXPORT}") from None


def _node(node_id: str, entry: Any) -> Node:
    if not isinstance(entry, dict) or not isinstance(entry.get("inputs"), dict):
        raise StoryloomError(f"It is not a workflow in API format. {_HOW_TO_EXPORT}")
    kind = entry.get("class_type")
    if not isinstance(kind, str) or not kind:
        raise StoryloomError(
            f"Node {_printable(node_id)} has no type. Update ComfyUI or install the add-on that "
            "has it, and export the workflow again."
        )
    inputs = {name: _link_or_value(value) for name, value in entry["inputs"].items()}
    meta = entry.get("_meta")
    title = str(meta.get("title", "")) if isinstance(meta, dict) else ""
    return Node(node_id, kind, inputs, title)


def _link_or_value(value: Any) -> Any:
    match value:
        case [str(node_id), int(output)]:
            return Link(node_id, output)
    return value


def _printable(node_id: str) -> str:
    return excerpt(node_id)[1:-1]

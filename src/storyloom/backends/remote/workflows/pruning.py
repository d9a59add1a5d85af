"""Takes nodes out of a graph, with all that cannot run without them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from storyloom.backends.remote.workflows.graph import Graph, Link, Node


class NodeInputs(BaseModel):
    """Each is a type, or a list of choices, and then perhaps its options."""

    required: dict[str, list[Any]] = Field(default_factory=dict)
    optional: dict[str, list[Any]] | None = None


class NodeType(BaseModel):
    """What ComfyUI's `/object_info` says of one kind of node."""

    input: NodeInputs
    output: list[Any]
    python_module: str = ""
    api_node: bool | None = None

    @property
    def is_built_in(self) -> bool:
        """Whether it is ComfyUI's own, and calls no service."""
        package = self.python_module.partition(".")[0]
        return package in ("nodes", "comfy_extras") and not self.api_node

    def type_of(self, name: str) -> Any:
        return next(iter(self._definition(name)), None)

    def choices(self, name: str) -> list[Any]:
        match self._definition(name):
            case [list(choices), *_] | ["COMBO", {"options": list(choices)}]:
                return choices
        return []

    def _definition(self, name: str) -> list[Any]:
        return (self.input.required | (self.input.optional or {})).get(name, [])


def without(graph: Graph, removed: Collection[str], types: Mapping[str, NodeType]) -> Graph:
    """Each node in `graph` must come after those that it depends on.

    An optional input that has lost its source is dropped. A node that has lost a required one is
    bypassed, as in ComfyUI's editor: an input of the same type takes the place of each output.
    """
    kept: Graph = {}
    bypasses: dict[Link, Link] = {}
    for node in graph.values():
        if node.id in removed:
            continue
        inputs = dict(node.inputs)
        for name, link in node.links.items():
            if link in bypasses:
                inputs[name] = bypasses[link]
            elif link.node not in kept:
                del inputs[name]
        remaining = replace(node, inputs=inputs)
        lost = node.inputs.keys() - inputs.keys()
        if lost & types[node.kind].input.required.keys():
            bypasses |= _bypasses(remaining, types[node.kind])
        else:
            kept[node.id] = remaining
    return kept


def _bypasses(node: Node, node_type: NodeType) -> dict[Link, Link]:
    """The second output of a type gets the second input of that type, if there is one."""
    names = [*node_type.input.required, *(node_type.input.optional or {})]
    bypasses = {}
    for index, output in enumerate(node_type.output):
        alike = [name for name in names if name in node.links and node_type.type_of(name) == output]
        if alike:
            position = min(node_type.output[:index].count(output), len(alike) - 1)
            bypasses[Link(node.id, index)] = node.links[alike[position]]
    return bypasses

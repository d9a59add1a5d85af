"""Finds where the prompt, pictures and settings go: by a node's title, or else by the links."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from storyloom.backends.remote.workflows.graph import Graph, Link, Node, needed_for, value_of
from storyloom.errors import StoryloomError, listed

_TEXTS = ("text", "prompt", "text_g", "text_l", "clip_g", "clip_l", "t5xxl")
_INPUT_NAMES = {
    "prompt": _TEXTS,
    "negative": ("negative_prompt",),
    "seed": ("seed", "noise_seed"),
    "steps": ("steps",),
    "guidance": ("guidance", "cfg"),
    "width": ("width",),
    "height": ("height",),
}
_PICTURE_INPUTS = ("image", "images", "pixels", "samples")


class Place(NamedTuple):
    node: str
    input: str


class Unclear(StoryloomError):
    """The links do not show which node is meant."""


def _unclear(subject: str, title: str, nodes: Iterable[Node]) -> Unclear:
    names = listed(dict.fromkeys(map(str, nodes)), 6)
    candidates = f" It could be: {names}." if names else ""
    return Unclear(
        f"It is not clear which node {subject}.{candidates} "
        f"In ComfyUI, give the title `{title}` to each that does, and export the workflow again."
    )


def find_output(graph: Graph) -> Link:
    """Where the finished picture comes from."""
    nodes = (
        _titled(graph, "output") or _of_kind(graph, "SaveImage") or _of_kind(graph, "PreviewImage")
    )
    links = {node.links.get("images", Link(node.id, 0)) for node in nodes}
    if len(links) != 1:
        raise _unclear("has the finished picture", "output", nodes)
    return links.pop()


def find_prompt(graph: Graph) -> list[Place]:
    return _by_title(graph, "prompt") or _text_places(graph, "prompt", _prompt_nodes(graph))


def find_negative(graph: Graph) -> list[Place]:
    titled = _by_title(graph, "negative")
    if titled:
        return titled
    taken = [*_prompt_nodes(graph), *_titled(graph, "prompt")]
    nodes = [node for node in _text_nodes(_conditioning(graph, "negative")) if node not in taken]
    if nodes:
        return _text_places(graph, "negative", nodes)
    return _places(taken, _INPUT_NAMES["negative"])


def find_seed(graph: Graph) -> list[Place]:
    return _by_title(graph, "seed") or _places(graph.values(), _INPUT_NAMES["seed"])


def find_steps(graph: Graph) -> list[Place]:
    return _by_title(graph, "steps") or _one_number(graph, "steps", ("steps",))


def find_guidance(graph: Graph) -> list[Place]:
    """A model that takes its guidance as an input of its own has CFG turned off, at 1."""
    titled = _by_title(graph, "guidance")
    if titled:
        return titled
    scales = _places(graph.values(), ("cfg",))
    is_cfg_off = all(value_at(graph, place) == 1 for place in scales)
    if is_cfg_off and _places(graph.values(), ("guidance",)):
        return _one_number(graph, "guidance", ("guidance",))
    return _one_number(graph, "guidance", _INPUT_NAMES["guidance"])


def find_side(graph: Graph, side: str) -> list[Place]:
    """`side` is `width` or `height`."""
    return _by_title(graph, side) or _places(_size_nodes(graph), (side,))


def find_references(graph: Graph) -> list[Place]:
    """They are in the order in which the model numbers them."""
    loaders = _titled_loaders(graph) or _loaders_in_order(graph)
    return [Place(node.id, "image") for node in loaders]


def value_at(graph: Graph, place: Place) -> Any:
    return value_of(graph, graph[place.node].inputs[place.input])


def _title(node: Node) -> str:
    return node.title.strip().lower()


def _titled(graph: Graph, title: str) -> list[Node]:
    return [node for node in graph.values() if _title(node) == title]


def _of_kind(graph: Graph, kind: str) -> list[Node]:
    return [node for node in graph.values() if node.kind == kind]


def _places(nodes: Iterable[Node], names: Iterable[str]) -> list[Place]:
    return [Place(node.id, name) for node in nodes for name in names if name in node.inputs]


def _by_title(graph: Graph, title: str) -> list[Place]:
    places = []
    for node in _titled(graph, title):
        found = _places([node], _INPUT_NAMES[title])
        if not found and title == "negative":
            found = _places([node], _TEXTS)
        if not found and len(node.inputs) == 1 and not node.links:
            found = _places([node], node.inputs)
        if not found:
            raise StoryloomError(
                f"{node} has no input for the {title}. Give that title to the node in which the "
                "value is typed, such as a primitive."
            )
        places += found
    return places


def _conditioning(graph: Graph, role: str) -> list[Node]:
    """The nodes that make the `positive` or `negative` conditioning, from the text onwards."""
    reached = {node.links[role].node for node in graph.values() if role in node.links}
    if role == "positive":
        reached |= {node.id for node in _of_kind(graph, "BasicGuider")}
    nodes = []
    for node in reversed(graph.values()):
        if node.id in reached and node.kind != "ConditioningZeroOut":
            nodes.append(node)
            links = node.links.items()
            reached |= {link.node for name, link in links if name.startswith("conditioning")}
    return nodes[::-1]


def _text_nodes(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in nodes if _places([node], _TEXTS)]


def _prompt_nodes(graph: Graph) -> list[Node]:
    """A node that does all the work itself has a `prompt`, and no conditioning."""
    encoders = _text_nodes(_conditioning(graph, "positive"))
    return encoders or [node for node in graph.values() if "prompt" in node.inputs]


def _text_places(graph: Graph, title: str, nodes: list[Node]) -> list[Place]:
    places = _places(nodes, _TEXTS)
    texts = [value_at(graph, place) for place in places]
    # A node that makes the text, such as by adding a LoRA's word, must not be cut out.
    makers = [graph[text.node] for text in texts if isinstance(text, Link)]
    if makers or not nodes or (len(nodes) > 1 and not _share_a_link(graph, places)):
        raise _unclear(f"takes the {title}", title, [*nodes, *makers])
    return places


def _share_a_link(graph: Graph, places: list[Place]) -> bool:
    links = {graph[place.node].links.get(place.input) for place in places}
    return len(links) == 1 and None not in links


def _one_number(graph: Graph, title: str, names: tuple[str, ...]) -> list[Place]:
    places = _places(graph.values(), names)
    if len(places) > 1 and not _share_a_link(graph, places):
        raise _unclear(f"takes the {title}", title, [graph[place.node] for place in places])
    return places


def _size_nodes(graph: Graph) -> list[Node]:
    """The empty picture that drawing starts from, and nodes that are told the same size."""
    sized = [node for node in graph.values() if {"width", "height"} <= node.inputs.keys()]
    titled = [node for node in sized if _title(node) == "size"]
    if titled:
        return titled
    # Leave out those that scale a picture, or mark an area of one.
    sized = [node for node in sized if not _places([node], (*_PICTURE_INPUTS, "x"))]
    empty = [node for node in sized if node.kind.startswith("Empty")] or sized

    def size_of(node: Node) -> list[Any]:
        return [value_of(graph, node.inputs[side]) for side in ("width", "height")]

    if not empty or any(size_of(node) != size_of(empty[0]) for node in empty):
        raise _unclear("takes the picture's width and height", "size", empty)
    return [node for node in sized if size_of(node) == size_of(empty[0])]


def _by_number(pattern: str, items: Iterable[Any], name_of: Callable[[Any], str]) -> list[Any]:
    """The items whose names match, in the order of the number in the pattern's group."""
    numbered = []
    for item in items:
        match = re.fullmatch(pattern, name_of(item))
        if match:
            numbered.append((int(match[1] or 0), item))
    return [item for _, item in sorted(numbered, key=lambda pair: pair[0])]


def _titled_loaders(graph: Graph) -> list[Node]:
    loaders: list[Node] = _by_number(r"image ?(\d{1,3})", graph.values(), _title)
    for node in loaders:
        if not isinstance(node.inputs.get("image"), str):
            raise StoryloomError(f"{node} loads no picture. Give that title to a Load Image node.")
        if len(_titled(graph, _title(node))) > 1:
            raise StoryloomError(f"More than one node has the title `{_title(node)}`.")
    return loaders


def _loaders_in_order(graph: Graph) -> list[Node]:
    loaders = [node for node in _of_kind(graph, "LoadImage") if _title(node) != "keep"]
    ordered = []
    for link in _reference_links(graph):
        sources = needed_for(graph, link.node)
        feeding = [node for node in loaders if node.id in sources]
        if len(feeding) == 1 and feeding[0] not in ordered:
            ordered += feeding
    unplaced = [node for node in loaders if node not in ordered]
    if unplaced:
        raise StoryloomError(
            f"It is not clear what is loaded by {listed(unplaced, 6)}. In ComfyUI, give the nodes "
            "for reference pictures the titles `image 1`, `image 2` and so on, and any other the "
            "title `keep`. Then export the workflow again."
        )
    return ordered


def _reference_links(graph: Graph) -> list[Link]:
    """A text encoder reads its pictures by number. Each ReferenceLatent then adds one."""
    links = []
    for node in _prompt_nodes(graph):
        names = _by_number(r"(?:.*[._])?image_?(\d{0,3})", node.links, str)
        links += [node.links[name] for name in names]
    for node in _conditioning(graph, "positive"):
        if node.kind == "ReferenceLatent" and "latent" in node.links:
            links.append(node.links["latent"])
    return links

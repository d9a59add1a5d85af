"""A workflow whose inputs have been found, and the graph that it gives for one picture."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from storyloom.backends.remote.order import Order
from storyloom.backends.remote.workflows import places
from storyloom.backends.remote.workflows.graph import (
    Graph,
    Link,
    Node,
    needed_for,
    read_graph,
    unused_id,
    value_of,
)
from storyloom.backends.remote.workflows.places import Place, Unclear
from storyloom.backends.remote.workflows.pruning import NodeType, without
from storyloom.errors import StoryloomError, counted, listed

KLEIN_FILE = Path(__file__).with_name("klein.json")
USUAL_SIDE = 1024
_OPTIONAL = {
    "negative": places.find_negative,
    "seed": places.find_seed,
    "steps": places.find_steps,
    "guidance": places.find_guidance,
}


class Workflow:
    def __init__(self, file: Path) -> None:
        graph = read_graph(file)
        picture = places.find_output(graph)
        self.output = unused_id(graph, "output")
        """The id of the node that saves the picture. It replaces the workflow's own."""
        graph[self.output] = Node(self.output, "SaveImage", {"images": picture})
        self.graph = needed_for(_with_blank_start(needed_for(graph, self.output)), self.output)
        self.places = {"prompt": places.find_prompt(self.graph)}
        self.references = places.find_references(self.graph)
        for side in ("width", "height"):
            self.places[side] = places.find_side(self.graph, side)
        self.unclear: dict[str, Unclear] = {}
        """By setting. It matters only to a story that gives that setting."""
        for name, find in _OPTIONAL.items():
            try:
                self.places[name] = find(self.graph)
            except Unclear as error:
                self.unclear[name] = error

    @property
    def settings(self) -> tuple[str, ...]:
        return tuple(name for name in _OPTIONAL if self.places.get(name))

    def number(self, name: str, most: int) -> float | None:
        """The workflow's own value for that input, if it is a number from 0 to `most`."""
        for place in self.places.get(name, ()):
            value = places.value_at(self.graph, place)
            if isinstance(value, int | float) and 0 <= value <= most:
                return value
        return None

    def describe(self) -> Iterator[str]:
        pictures = {f"image {n}": [place] for n, place in enumerate(self.references, 1)}
        for name, found in (self.places | pictures).items():
            if found:
                nodes = dict.fromkeys(str(self.graph[place.node]) for place in found)
                yield f"{name} goes to {listed(nodes)}"
        source = self.graph[self.output].links["images"].node
        yield f"the picture comes from {self.graph[source]}"

    def filled(self, order: Order, uploads: Sequence[str], types: Mapping[str, NodeType]) -> Graph:
        """`uploads` are the server's names for the order's references."""
        values: dict[str, Any] = {
            "prompt": order.prompt,
            "negative": order.negative,
            "seed": order.seed,
            "steps": order.steps,
            "guidance": order.guidance,
            "width": order.size[0],
            "height": order.size[1],
        }
        changes: dict[Place, Any] = dict(zip(self.references, uploads, strict=False))
        for name, found in self.places.items():
            if values[name] is not None:
                changes |= dict.fromkeys(found, values[name])
        # With a new name, the picture is saved again even if ComfyUI has the rest in its cache.
        changes[Place(self.output, "filename_prefix")] = f"storyloom/{uuid4().hex}"
        graph = dict(self.graph)
        for place, value in changes.items():
            graph[place.node] = graph[place.node].with_inputs({place.input: value})

        unused = [place.node for place in self.references[len(uploads) :]]
        graph = without(graph, unused, types)
        needed = needed_for(graph, self.output) if self.output in graph else {}
        # A bypass must not leave a graph that only passes on a picture, and draws nothing.
        if not any(place.node in needed for place in self.places["prompt"]):
            raise StoryloomError(
                f"The workflow cannot run with {counted(len(uploads), 'reference picture')}: "
                f"it needs {listed(self.graph[node_id] for node_id in unused)}."
            )
        return needed


def _with_blank_start(graph: Graph) -> Graph:
    """Gives a blank picture to each sampler that takes nothing from a loaded one but its size.

    Editing workflows do that, which would give each scene the shape of a portrait. Encoding a
    blank picture suits every model, while each has its own node for an empty latent.
    """
    changed = dict(graph)
    for sampler in graph.values():
        start = sampler.links.get("latent_image")
        if start is None or graph[start.node].kind != "VAEEncode":
            continue
        sources = needed_for(graph, start.node).values()
        is_loaded = any(node.kind == "LoadImage" for node in sources)
        is_drawn = any("latent_image" in node.inputs for node in sources)
        if is_loaded and not is_drawn and _denoises_fully(graph, sampler):
            size = {"width": USUAL_SIDE, "height": USUAL_SIDE, "batch_size": 1, "color": 0}
            blank = Node(unused_id(changed, "blank"), "EmptyImage", size)
            inputs = graph[start.node].inputs | {"pixels": Link(blank.id, 0)}
            encoder = Node(unused_id(changed, "start"), "VAEEncode", inputs)
            changed |= {blank.id: blank, encoder.id: encoder}
            changed[sampler.id] = sampler.with_inputs({"latent_image": Link(encoder.id, 0)})
    return changed


def _denoises_fully(graph: Graph, sampler: Node) -> bool:
    schedule = sampler
    if "sigmas" in sampler.links:
        schedule = graph[sampler.links["sigmas"].node]
    denoise = value_of(graph, schedule.inputs.get("denoise", 1))
    first_step = value_of(graph, schedule.inputs.get("start_at_step", 0))
    return "steps" in schedule.inputs and (denoise, first_step) == (1, 0)

"""How a workflow's inputs are found and filled in, and how its file is kept track of."""

import json
import shutil
from pathlib import Path

import pytest

from storyloom.backends.remote.order import Order
from storyloom.backends.remote.workflows.graph import as_json
from storyloom.story import Settings
from tests.backends.remedies import refused_with
from tests.backends.remote.fake_comfyui import NODE_TYPES, serving
from tests.backends.remote.workflows import klein, node, planned, qwen, saved


@pytest.fixture(scope="module")
def unused_server():
    with serving() as server:
        yield server
    assert server.requests == []


@pytest.fixture
def opened(unused_server, tmp_path):
    def open_backend(workflow, **settings):
        return planned(unused_server.address, saved(tmp_path, workflow), **settings)[0]

    return open_backend


def filled(backend, uploads=(), **values):
    order = Order("a fox", (640, 320), 7, **values)
    graph = backend.workflow.filled(order, uploads, NODE_TYPES)
    sent = json.loads(json.dumps(as_json(graph.values())))
    return {key: entry["inputs"] for key, entry in sent.items()}


def test_klein_s_inputs_are_found(opened):
    backend = opened(klein())
    model = backend.capabilities
    assert (model.max_references, model.size, model.steps) == (4, (1024, 1024), 4)
    assert model.settings == ("seed", "steps", "guidance")
    graph = filled(backend, ["one", "two"], guidance=2)
    assert (graph["4"]["text"], graph["19"]["noise_seed"], graph["18"]["cfg"]) == ("a fox", 7, 2)
    assert graph["21"] == {"steps": 4, "width": 640, "height": 320}
    assert graph["22"] == {"width": 640, "height": 320, "batch_size": 1}
    assert (graph["5"]["image"], graph["8"]["image"]) == ("one", "two")
    assert not {"11", "12", "14", "15"} & graph.keys()
    assert graph["16"] == {"conditioning": ["13", 0]}
    assert "image 2 goes to 'LoadImage' (node 8)" in backend.workflow.describe()
    with refused_with("negative cannot be used with comfyui:flow.json"):
        opened(klein(), negative="rain")


def test_a_size_that_is_taken_from_a_reference_is_replaced(opened):
    workflow = klein() | {"size": node("GetImageSize", image=["5", 0])}
    for key in ("21", "22"):
        workflow[key]["inputs"] |= {"width": ["size", 0], "height": ["size", 1]}
    graph = filled(opened(workflow))
    assert (graph["21"]["width"], graph["22"]["height"]) == (640, 320)
    assert not {"size", "5"} & graph.keys()


@pytest.mark.parametrize("count", [0, 1, 3])
def test_qwen_s_pictures_go_by_number_and_do_not_set_the_size(opened, count):
    backend = opened(qwen())
    uploads = ["one", "two", "three"][:count]
    graph = filled(backend, uploads)
    assert [graph[key]["image"] for key in "cba" if key in graph] == uploads
    assert sum(name.startswith("image") for name in graph["yes"]) == count
    assert (graph["yes"]["prompt"], graph["no"]["prompt"]) == ("a fox", "blurry")
    encoder = graph[graph["sampler"]["latent_image"][0]]
    assert graph[encoder["pixels"][0]]["width"] == 640
    assert filled(backend, negative="rain")["no"]["prompt"] == "rain"


def test_a_value_is_read_through_a_switch(opened):
    workflow = qwen() | {
        "quick": node("PrimitiveBoolean", value=False),
        "many": node("PrimitiveInt", value=40),
        "steps": node("ComfySwitchNode", switch=["quick", 0], on_true=4, on_false=["many", 0]),
    }
    assert opened(workflow).capabilities.steps == 40


def test_a_node_that_lacks_its_picture_is_bypassed_output_by_output(opened):
    workflow = qwen() | {
        "pose": node("LoadImage", "Image 1", image="pose.png"),
        "apply": node(
            "ControlNetApply", negative=["no", 0], positive=["yes", 0], image=["pose", 0]
        ),
    }
    workflow["sampler"]["inputs"] |= {"positive": ["apply", 0], "negative": ["apply", 1]}
    graph = filled(opened(workflow))
    assert (graph["sampler"]["positive"], graph["sampler"]["negative"]) == (["yes", 0], ["no", 0])
    assert graph["a"]["image"] == "example.png"


def test_a_workflow_that_cannot_do_without_its_picture_says_so(opened):
    workflow = qwen()
    workflow["sampler"]["inputs"]["denoise"] = 0.6
    with refused_with("title `size`"):
        opened(workflow)
    workflow["scaled"] = node("ImageScale", "size", image=["c", 0], width=512, height=512)
    with refused_with("cannot run with 0 reference pictures"):
        filled(opened(workflow))


JOINED = {
    "4": node("CLIPTextEncode", text=["join", 0], clip=["2", 0]),
    "join": node("StringConcatenate", string_a="inkstyle", string_b=["ask", 0]),
    "ask": node("PrimitiveString", value=""),
}
STITCHED = {
    "6": node("VAEEncode", pixels=["join", 0], vae=["3", 0]),
    "join": node("ImageStitch", image1=["5", 0], image2=["ask", 0]),
    "ask": node("LoadImage", image="logo.png"),
}
TWO_SCHEDULES = {
    "21": node("Flux2Scheduler", steps=4, width=1024, height=1024, after=["ask", 0]),
    "ask": node("BasicScheduler", steps=9),
}


@pytest.mark.parametrize(
    ("changes", "title", "settings", "line"),
    [
        (JOINED, "prompt", {}, "prompt goes to 'prompt' (node ask)"),
        (STITCHED, "keep", {}, "image 1 goes to 'LoadImage' (node 5)"),
        (STITCHED, "image 1", {}, "image 1 goes to 'image 1' (node ask)"),
        (TWO_SCHEDULES, "steps", {"steps": 3}, "steps goes to 'steps' (node ask)"),
        (
            {"ask": node("SaveImage", images=["up", 0]), "up": node("Sharpen", image=["24", 0])},
            "output",
            {},
            "the picture comes from 'Sharpen' (node up)",
        ),
    ],
)
def test_what_is_unclear_is_asked_and_a_title_answers(opened, changes, title, settings, line):
    workflow = klein() | changes
    with refused_with(f"^comfyui:flow.json: It is not clear .*`{title}`"):
        opened(workflow, **settings)
    workflow["ask"] = workflow["ask"] | {"_meta": {"title": title}}
    assert line in opened(workflow, **settings).workflow.describe()


def test_an_unclear_setting_does_not_matter_unless_it_is_given(opened):
    assert opened(klein() | TWO_SCHEDULES).capabilities.steps == 0


@pytest.mark.parametrize(
    ("workflow", "message"),
    [
        ({"nodes": [], "links": []}, r"editor's format.*Export \(API\)"),
        ([1], "not a workflow"),
        ({"1": 2}, "not a workflow"),
        ({"1": {"inputs": {}}}, "Node 1 has no type"),
        ({"1": node("Seed", seed=float("nan"))}, "not JSON"),
        ({"1": node("SaveImage", images=["2", 0])}, "linked to no node"),
        ({"1": node("SaveImage", images=["1", 0])}, "loop"),
        ({"1": node("Note", text="x" * 5_000_000)}, "larger than 5 MB"),
        ({str(number): node("Note") for number in range(1001)}, "more than 1000 nodes"),
        (klein() | {"24": node("VAEDecode", "seed", samples=["23", 0])}, "no input for the seed"),
    ],
)
def test_a_bad_file_is_refused(opened, workflow, message):
    with refused_with(message):
        opened(workflow)


@pytest.mark.parametrize(
    ("model", "message"), [("comfyui:", "Name a workflow"), ("comfyui:no.json", "no such file")]
)
def test_a_workflow_that_is_not_there_is_refused(unused_server, model, message):
    with refused_with(message):
        planned(unused_server.address, model)


@pytest.mark.parametrize("typed", ["in/x.json", "/in/x.json", "~/x.json", "C:\\in\\x.json"])
def test_a_workflow_s_path_is_resolved_and_only_its_name_is_public(tmp_path, typed):
    settings = Settings(model=f"comfyui:{typed}").with_absolute_paths(tmp_path)
    assert settings.model == f"comfyui:{tmp_path / Path(typed).expanduser()}"
    assert (settings.scheme, settings.public_model_name) == ("comfyui", "comfyui:x.json")
    assert Settings(model="comfyui:klein").with_absolute_paths(tmp_path).model == "comfyui:klein"


def test_a_project_follows_the_workflow_s_contents_and_not_its_place(
    storyloom, tmp_path, monkeypatch
):
    home = tmp_path / "home"
    home.mkdir()
    saved(home, klein())
    story = {
        "characters": {"Rusty": "a fox"},
        "scenes": ["Rusty waves", "Rusty sleeps"],
        "settings": {"model": "comfyui:flow.json", "size": "64x64"},
    }
    (home / "story.json").write_text(json.dumps(story))
    with serving() as server:
        run = storyloom("draw", "home/story.json", "--out", "home/book", "--server", server.address)
    assert run.code == 0, run.err
    assert [len(graph) for graph in server.graphs] == [17, 19, 19]
    for file in (home / "book").rglob("*.*"):
        assert str(tmp_path).encode() not in file.read_bytes(), file

    shutil.move(home, "moved")
    Path("moved/flow.json").rename("moved/other.json")
    story["settings"]["model"] = "comfyui:other.json"
    Path("moved/story.json").write_text(json.dumps(story))
    run = storyloom("status", "moved/book")
    assert (run.code, "stale" in run.out) == (0, False)
    Path("moved/other.json").write_text(json.dumps(klein()).replace("euler", "heun"))
    assert "the model changed" in storyloom("status", "moved/book").out

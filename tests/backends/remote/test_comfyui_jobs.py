"""Jobs that are lost or stopped. `tests/test_comfyui.py` has the tests on a real ComfyUI."""

import pytest

from storyloom.services.client import Stopped
from tests.backends.remedies import refused_with
from tests.backends.remote.fake_comfyui import serving
from tests.backends.remote.workflows import draw, klein, node, planned, saved


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ({}, "may have been restarted"),
        ({"job": {}}, "gave no picture"),
        ({"job": {"status": {"messages": [["execution_interrupted", {}]]}}}, "was interrupted"),
        ({"job": 3}, "not in the form that was expected"),
    ],
)
def test_a_job_that_ends_with_no_picture_is_not_waited_for(server, history, message):
    server.history = history
    with refused_with(message):
        draw(*planned(server.address, "comfyui:klein"))


def test_a_server_that_is_not_comfyui_is_told_apart(server):
    with refused_with("is not ComfyUI's"):
        draw(*planned(f"{server.address}/v1", "comfyui:klein"))


@pytest.mark.parametrize("state", ["queue_running", "queue_pending"])
def test_stopping_interrupts_only_a_job_of_ours(server, state):
    backend, shot = planned(server.address, "comfyui:klein")
    server.queue = {"queue_running": [[0, "another"]], "queue_pending": [], state: [[1, "job"]]}
    server.history = {}
    server.on_submit = backend.client.stopping.set
    with pytest.raises(Stopped):
        draw(backend, shot)
    assert "POST /queue" in server.requests
    assert ("POST /interrupt" in server.requests) == (state == "queue_running")


@pytest.mark.parametrize("running", [[], [[1, "job"]]])
def test_stopping_keeps_a_picture_that_is_finished(server, running):
    backend, shot = planned(server.address, "comfyui:klein", size="64x64")
    server.queue["queue_running"] = running
    server.on_submit = backend.client.stopping.set
    assert draw(backend, shot).getpixel((0, 0)) == (0, 128, 128)


@pytest.mark.parametrize("kind", ["AddOn", "Partner"])
def test_a_foreign_node_brings_a_caution_that_changes_with_the_workflow(server, tmp_path, kind):
    cautions = set()
    for target in ("here", "there"):
        added = {"25": node(kind, "output", image=["24", 0], target=target)}
        backend, shot = planned(server.address, saved(tmp_path, klein() | added))
        backend.start([shot], [])
        assert backend.caution.startswith("The workflow comfyui:flow.json ")
        assert backend.caution.endswith(f": '{kind}'.")
        cautions.add(backend.caution)
    assert len(cautions) == 2
    assert server.graphs == []


def test_a_node_that_the_picture_does_not_need_is_never_sent(server, tmp_path):
    model = saved(tmp_path, klein() | {"aside": node("AddOn", image=["5", 0])})
    backend, shot = planned(server.address, model, size="64x64")
    draw(backend, shot, ["red"])
    assert (backend.caution, "aside" in server.graphs[0]) == ("", False)

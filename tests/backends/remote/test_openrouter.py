import base64
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openrouter import OpenRouter

from storyloom.backends.remote.openrouter_sizes import Sizes
from storyloom.backends.remote.order import Order
from storyloom.planning.problems import PlanProblem
from storyloom.services.problems import ServiceProblem
from storyloom.story import Story
from tests.backends.remote.makers import BLUE, RED, opened, planned, problem_of
from tests.image_server import (
    PAINTER,
    ImageServer,
    between,
    choice,
    endpoint,
    openrouter_refusal,
    price,
    provider_refusal,
)

ORDER = Order("a fox", (512, 512), seed=7)
ENCODED = base64.b64encode(RED).decode()
RATIOS = ["auto", "1:1", "2:3", "3:2", "9:16", "16:9", "2.35:1", "9:19.5"]
RESOLUTIONS = ["4K", "512", "1K", "1.5K", "2K"]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("STORYLOOM_SERVER_KEY", "key-for-tests")
    with ImageServer("openrouter", key="key-for-tests") as server:
        yield server


def backend_on(server, *endpoints, model=PAINTER, **settings):
    if endpoints:
        server.models[PAINTER] = list(endpoints)
    return planned(server.url, f"openrouter:{model}", **settings)[0]


def answered_with(server, reply):
    backend = backend_on(server)
    server.before = lambda request: reply
    return backend.request(ORDER)


@pytest.mark.parametrize("references", [(), (RED,), (RED, BLUE, RED)], ids=len)
def test_it_sends_what_the_sdk_sends_and_the_sdk_reads_the_reply(server, references):
    order = Order("a fox in Zürich", (683, 384), 7, references, quality="low")
    delivery = backend_on(server).request(order)

    urls = [f"data:image/png;base64,{base64.b64encode(file).decode()}" for file in references]
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    reply = OpenRouter(api_key=server.key, server_url=server.url).images.generate(
        model=PAINTER,
        prompt=order.prompt,
        aspect_ratio="16:9",
        resolution="512",
        quality="low",
        seed=7,
        input_references=parts or None,
    )
    ours, theirs = server.pictures_asked
    assert (ours.path, ours.fields) == (theirs.path, theirs.fields)
    for header in ("Authorization", "Content-Type"):
        assert ours.headers[header] == theirs.headers[header]
    assert opened(base64.b64decode(reply.data[0].b64_json)).size == (683, 384)
    assert opened(delivery.picture).size == (683, 384)
    assert delivery.cost == reply.usage.cost == 0.02 + 0.001 * len(references)


def test_discovery_needs_no_key_and_is_the_same_as_the_sdks(server, monkeypatch):
    monkeypatch.delenv("STORYLOOM_SERVER_KEY")
    model = backend_on(server).capabilities
    images = OpenRouter(api_key=server.key, server_url=server.url).images
    [provider] = images.list_model_endpoints(author="test", slug="painter").endpoints
    ours, theirs = server.requests
    assert ours.path == theirs.path
    assert "Authorization" not in ours.headers
    assert model.max_references == provider.supported_parameters["input_references"].max == 8
    assert (model.settings, model.methods) == (("seed", "quality"), ("plain", "reference"))
    assert model.takes_masks
    assert [listed.id for listed in images.list_models().data] == [PAINTER]


def test_a_planned_picture_is_drawn_in_its_shape(server):
    backend, plan = planned(server.url, f"openrouter:{PAINTER}", size="560x240", seed=2**40 + 5)
    shot = plan.scene_shots[0]
    drawn = backend.draw(shot, {}, lambda *_: None)
    assert drawn.image.size == (560, 240)
    fields = server.pictures_asked[0].fields
    assert fields["aspect_ratio"] == "21:9"
    assert drawn.details["seed"] == fields["seed"] == shot.sampling.seed % 2**31


def test_what_a_model_lacks_is_refused_by_name_and_never_sent(server):
    bare = endpoint(
        seed=None, quality=None, input_references=None, resolution=None, aspect_ratio=None
    )
    backend = backend_on(server, bare)
    assert backend.capabilities.methods == ("plain",)
    assert not backend.capabilities.takes_masks
    backend.request(ORDER)
    assert set(server.pictures_asked[0].fields) == {"model", "prompt"}
    for setting in ({"seed": 1}, {"quality": "low"}, {"steps": 4}, {"negative": "blur"}):
        problem = problem_of(backend_on, server, **setting)
        assert problem.kind == PlanProblem.UNSUPPORTED_SETTING
        assert problem.details["setting"] in setting


def test_another_quality_is_refused_with_the_choices_also_for_a_fix(server):
    assert (
        "'max'. Choose from: low, high." in problem_of(backend_on, server, quality="max").sentence
    )
    backend, plan = planned(server.url, f"openrouter:{PAINTER}")
    backend.settings = Story.parse({"scenes": ["x"], "settings": {"quality": "max"}}).settings
    assert problem_of(backend.prepare_fix, plan.scene_shots[0]).where.key == ("settings", "quality")


def test_a_model_that_makes_only_svg_is_refused(server):
    assert "SVG" in problem_of(backend_on, server, endpoint(output_format=choice("svg"))).sentence


def test_only_providers_that_take_the_references_are_used_and_only_as_all_allow(server):
    narrow = endpoint(seed=None, aspect_ratio=choice("1:1", "3:2")) | {"provider_slug": "narrow"}
    few = endpoint(input_references=between(0, 1)) | {"provider_slug": "few"}
    backend = backend_on(server, endpoint(), few, narrow)
    assert backend.capabilities.max_references == 8
    assert backend.capabilities.settings == ("quality",)
    backend.request(Order("a fox", backend.nearest_size((1600, 900)), 7, (RED, BLUE)))
    fields = server.pictures_asked[0].fields
    assert (fields["aspect_ratio"], fields["provider"]) == ("3:2", {"only": ["test", "narrow"]})


@pytest.mark.parametrize(
    ("limit", "size"), [({"max_pixels": 1536}, (32, 48)), ({"min_edge": 128}, (128, 192))]
)
def test_a_reference_is_scaled_to_the_providers_limit(server, limit, size):
    backend = backend_on(server, endpoint(input_references=between(0, 4) | limit))
    backend.request(Order("a fox", (512, 512), 7, (RED,)))
    assert opened(server.pictures_asked[0].references[0]).size == size


@pytest.mark.parametrize("model", ["test/paintr", "test/painter-old"])
def test_an_unknown_or_retired_model_gets_a_suggestion(server, model):
    server.models["test/painter-old"] = []
    problem = problem_of(backend_on, server, model=model)
    assert problem.kind == ServiceProblem.NO_SUCH_MODEL
    assert problem.sentence.endswith("Did you mean 'test/painter'?")


@pytest.mark.parametrize("model", ["painter", "a/b/c", "../key", "a/..", "a/b?", "a/b#", "a/%2e"])
def test_a_models_name_cannot_change_the_address(server, model):
    assert problem_of(backend_on, server, model=model).kind == ServiceProblem.NO_SUCH_MODEL
    assert not server.requests


def test_discovery_gives_up_soon(server):
    server.before = lambda request: (503, {"Retry-After": "0"}, {})
    assert problem_of(backend_on, server).kind == ServiceProblem.BUSY
    assert len(server.requests) == 2


def outputs(**costs):
    return [price("output_image", "image", cost, name.strip("_")) for name, cost in costs.items()]


FLAT = price("output_image", "image", 0.04)
BY_QUALITY = outputs(low_1k=0.01, high_1k=0.05, low_2k=0.02, high_2k=0.1)


@pytest.mark.parametrize(
    ("lines", "side", "references", "quality", "expected"),
    [
        ([FLAT, price("input_image", "image", 0.003)], 1024, 3, None, 0.049),
        ([FLAT, price("input_reference", "request", 0.2)], 1024, 3, None, 0.24),
        ([FLAT, price("input_font", "image", 1)], 1024, 1, None, 0.04),
        ([price("output_image", "megapixel", 0.01)], 2048, 0, None, 0.04194304),
        ([FLAT, price("input_image", "megapixel", 0.01)], 1024, 2, None, 0.07145728),
        ([FLAT, *outputs(_1k=0.03, _2k=0.06)], 1024, 0, None, 0.03),
        ([FLAT, *outputs(_2k=0.06)], 1024, 0, None, 0.04),
        ([FLAT, *outputs(high_resolution=0.09)], 1024, 0, None, 0.04),
        ([FLAT, *outputs(high_resolution=0.09)], 2048, 0, "low", 0.09),
        (BY_QUALITY, 2048, 0, "low", 0.02),
        (BY_QUALITY, 1024, 0, None, 0.05),
        ([FLAT, price("input_image", "token", 1e-6)], 1024, 0, None, 0.04),
        ([FLAT, price("input_image", "token", 1e-6)], 1024, 1, None, None),
        ([FLAT, price("input_text", "token", 1e-6)], 1024, 0, None, None),
        ([price("output_image", "token", 3e-5)], 1024, 0, None, None),
        (outputs(_2k=0.06), 1024, 0, None, None),
        ([], 1024, 0, None, None),
    ],
)
def test_prices(server, lines, side, references, quality, expected):
    backend = backend_on(server, endpoint(lines, resolution=choice("1K", "2K")), quality=quality)
    assert backend.price((side, side), references) == pytest.approx(expected)


def test_the_price_is_the_dearest_providers_and_unknown_if_any_is(server):
    assert backend_on(server, endpoint(), endpoint([FLAT])).price((512, 512), 0) == 0.04
    assert backend_on(server, endpoint(), endpoint([])).price((512, 512), 0) is None
    unsized = endpoint([price("output_image", "megapixel", 0.01)], resolution=None)
    assert backend_on(server, unsized).price((1024, 1024), 0) is None


@pytest.mark.parametrize(
    ("size", "ratio", "resolution"),
    [
        ((1344, 768), "16:9", "1K"),
        ((300, 640), "9:19.5", "512"),
        ((1536, 1024), "3:2", "1.5K"),
        ((2625, 2625), "1:1", "4K"),
        ((5175, 2625), "16:9", "4K"),
        ((9000, 4000), "2.35:1", "4K"),
    ],
)
def test_sizes(size, ratio, resolution):
    sizes = Sizes(RATIOS, RESOLUTIONS)
    assert (sizes.ratio_for(size), sizes.resolution_for(size)) == (ratio, resolution)


@given(st.tuples(st.integers(8, 6000), st.integers(8, 6000)))
def test_the_nearest_size_is_asked_for_as_itself_and_has_enough_pixels(size):
    sizes = Sizes(RATIOS, RESOLUTIONS)
    nearest = sizes.nearest(size)
    assert sizes.nearest(nearest) == nearest
    assert math.prod(nearest) >= 0.86 * min(math.prod(size), 4096**2)


def failure(status, code, message, **metadata):
    return status, {}, {"error": {"code": code, "message": message, "metadata": metadata}}


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (openrouter_refusal("gore"), "REFUSED", "Your input was flagged (gore)."),
        (provider_refusal(), "REFUSED", "Test blocked this request"),
        (failure(400, 400, "No", error_type="content_policy_violation"), "REFUSED", "it: No."),
        (failure(200, 403, "Flagged", reasons=["gore"]), "REFUSED", "Flagged (gore)."),
        (failure(403, 403, "Key limit exceeded"), "FAILED", "Key limit exceeded"),
        (failure(402, 402, "Insufficient credits"), "NO_CREDIT", "Insufficient credits"),
        (failure(200, 402, "Insufficient credits"), "NO_CREDIT", "Insufficient credits"),
        (failure(200, 502, "Provider is down"), "BUSY", "Provider is down"),
        (failure(200, "odd", "It broke"), "FAILED", "It broke"),
        (failure(404, 404, "No endpoints found"), "NO_SUCH_MODEL", "No endpoints found"),
        ((200, {}, {"data": []}), "BAD_REPLY", "has no picture"),
        ((200, {}, b"<html>"), "BAD_REPLY", "has no picture"),
    ],
)
def test_failures(server, reply, kind, words):
    problem = problem_of(answered_with, server, reply)
    assert problem.kind == ServiceProblem[kind]
    assert words in problem.sentence
    assert len(server.pictures_asked) == 1


@pytest.mark.parametrize(
    ("rest", "cost"),
    [
        ({}, None),
        ({"usage": "lots", "created": [], "error": {"code": 500}}, None),
        ({"usage": {"cost": "0.1"}}, None),
        ({"usage": {"cost": math.nan}}, None),
        ({"usage": {"cost": 0}}, 0),
        ({"usage": {"cost": 1, "is_byok": 1, "cost_details": {"upstream_inference_cost": 2}}}, 3),
        ({"data": [None, {"b64_json": f"data:image/png;base64,{ENCODED.rstrip('=')}"}]}, None),
    ],
)
def test_a_picture_is_kept_whatever_else_the_reply_holds(server, rest, cost):
    delivery = answered_with(server, (200, {}, {"data": [{"b64_json": ENCODED}], **rest}))
    assert (delivery.picture, delivery.cost) == (RED, cost)


def test_a_link_is_not_followed_but_is_kept(server):
    link = f"{server.url}/picture.png"
    problem = problem_of(answered_with, server, (200, {}, {"data": [{"url": link}]}))
    assert problem.kind == ServiceProblem.BAD_REPLY
    assert link in Path(problem.sentence.split()[-1].rstrip(".")).read_text()
    assert server.requests[-1].method == "POST"

import base64
import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai import BadRequestError, OpenAI
from PIL import Image

from storyloom.backends.remote.openai_sizes import nearest_openai_size
from storyloom.backends.remote.order import Order
from storyloom.errors import StoryloomWarning
from storyloom.planning.problems import PlanProblem
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Inpaint
from storyloom.services.problems import ServiceProblem
from storyloom.services.servers import USUAL_SERVERS
from tests.backends.remote.makers import BLUE, RED, opened, planned, problem_of
from tests.image_server import DROP, PAINTER, ImageServer, openai_refusal, png

SIZE = (1024, 640)
ORDER = Order("a fox in Zürich", SIZE, seed=7)
TUNED = replace(ORDER, steps=4, guidance=0.0, negative="blur")
ORIGINAL = png(Image.new("RGB", SIZE, "green"))
MASK = Image.new("L", SIZE)
MASK.paste(255, (0, 0, 100, 100))
FIX = replace(ORDER, references=(ORIGINAL,), mask=MASK)
SELF_HOSTED = ["vllm", "sglang", "sd-server"]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("STORYLOOM_SERVER_KEY", "key-for-tests")
    with ImageServer("openai", key="key-for-tests") as server:
        server.paint = lambda request, size: Image.new("RGB", (size[0] // 16, size[1] // 16))
        yield server


def backend_on(server, dialect="openai", model=PAINTER, **settings):
    server.dialect = dialect
    return planned(server.url, f"openai:{model}", **settings)[0]


def sent(server, dialect, order):
    backend_on(server, dialect).request(order)
    return server.pictures_asked[-1]


def sdk(server):
    return OpenAI(api_key=server.key, base_url=server.url, max_retries=0)


def assert_same_request(server):
    ours, theirs = server.pictures_asked
    assert (ours.path, ours.fields, ours.files) == (theirs.path, theirs.fields, theirs.files)
    assert ours.headers["Authorization"] == theirs.headers["Authorization"]
    assert ours.headers.get_content_type() == theirs.headers.get_content_type()


def send_with_sdk(server, references, **fields):
    images = sdk(server).images
    fields |= {"model": PAINTER, "prompt": ORDER.prompt, "size": "1024x640"}
    if not references:
        return images.generate(**fields)
    return images.edit(image=[("a.png", file, "image/png") for file in references], **fields)


@pytest.mark.parametrize("references", [(), (RED,), (RED, BLUE, RED)], ids=len)
def test_it_sends_what_the_sdk_sends_and_the_sdk_reads_the_reply(server, references):
    delivery = backend_on(server).request(replace(ORDER, references=references, quality="low"))
    reply = send_with_sdk(server, references, quality="low")
    assert_same_request(server)
    type(reply).model_validate(reply.to_dict())  # the SDK itself checks nothing
    assert base64.b64decode(reply.data[0].b64_json) == delivery.picture
    assert delivery.details == {"quality": "low", "input_tokens": 10, "output_tokens": 1000}
    assert delivery.cost is None


def test_a_mask_is_clear_where_the_picture_may_change(server):
    mask = sent(server, "openai", FIX).mask
    alpha = opened(mask).getchannel("A")
    assert (alpha.getpixel((50, 50)), alpha.getpixel((500, 500))) == (0, 255)
    send_with_sdk(server, FIX.references, mask=("mask.png", mask, "image/png"))
    assert_same_request(server)


@pytest.mark.parametrize("size", [(512, 200), (2400, 1600)])
def test_a_masked_fix_of_any_size_is_accepted(server, size):
    backend, plan = planned(server.url, f"openai:{PAINTER}")
    shot = plan.scene_shots[0]
    changes = {
        "sampling": shot.sampling.model_copy(update={"width": size[0], "height": size[1]}),
        "images": ("original",),
        "is_edit": True,
        "inpaint": Inpaint(picture="original", mask="mask"),
    }
    pictures = {"original": Image.new("RGB", size), "mask": Image.new("L", size, 255)}
    backend.request(backend.order(shot.model_copy(update=changes), pictures))
    [request] = server.pictures_asked
    assert opened(request.mask).size == opened(request.references[0]).size


@pytest.mark.parametrize("references", [(), (RED, BLUE)], ids=len)
@pytest.mark.parametrize("dialect", ["vllm", "sglang"])
def test_vllm_and_sglang_get_what_the_sdk_would_send_them(server, dialect, references):
    delivery = backend_on(server, dialect).request(replace(TUNED, references=references))
    extra = {"seed": 7, "num_inference_steps": 4, "guidance_scale": 0.0, "negative_prompt": "blur"}
    send_with_sdk(server, references, response_format="b64_json", extra_body=extra)
    assert_same_request(server)
    assert delivery.details == {"seed": 7, "steps": 4, "guidance": 0, "negative": "blur"}


def test_openai_itself_is_not_asked_anything_until_a_picture_is(server, monkeypatch):
    monkeypatch.setitem(
        USUAL_SERVERS, "openai", replace(USUAL_SERVERS["openai"], address=server.url)
    )
    monkeypatch.setenv("OPENAI_API_KEY", server.key)
    backend, plan = planned(None, f"openai:{PAINTER}", size="512x512")
    assert not server.requests
    assert (backend.is_paid, backend.price(SIZE, 0)) == (True, None)
    assert backend.capabilities.max_references == 16
    backend.request(backend.order(plan.scene_shots[0], {}))
    assert server.pictures_asked[0].fields["size"] == "816x816"


@pytest.mark.parametrize(
    ("dialect", "name", "is_paid", "jobs"),
    [
        ("openai", "OpenAI's API", True, 4),
        ("vllm", "vLLM-Omni", False, 4),
        ("sglang", "SGLang", False, 4),
        ("sd-server", "sd-server", False, 1),
    ],
)
def test_a_server_is_known_by_its_list_of_models(server, dialect, name, is_paid, jobs):
    backend = backend_on(server, dialect)
    assert backend.capabilities.family == f"{PAINTER} on {name}"
    assert (backend.is_paid, backend.usual_jobs) == (is_paid, jobs)
    assert len(sdk(server).models.list().data) == 1
    ours, theirs = server.requests
    assert ours.path == theirs.path


@pytest.mark.parametrize(
    "reply",
    [
        (404, {}, b"Not Found"),
        (403, {}, {"error": "Missing scope"}),
        (200, {}, b"<html>"),
        (200, {}, {"data": [{"id": PAINTER, "owned_by": "vllm"}, {"id": "other"}]}),
    ],
)
def test_any_other_server_is_taken_for_openai_and_may_charge(server, reply):
    server.before = lambda request: reply
    backend = backend_on(server)
    assert (backend.is_paid, backend.capabilities.settings) == (True, ("quality",))


@pytest.mark.parametrize(("status", "kind"), [(401, "BAD_KEY"), (503, "BUSY")])
def test_a_failing_server_is_not_taken_for_openai(server, status, kind):
    server.before = lambda request: (status, {"Retry-After": "0"}, {})
    assert problem_of(backend_on, server, "vllm").kind == ServiceProblem[kind]
    assert len(server.requests) <= 2


@pytest.mark.parametrize("dialect", ["vllm", "sglang"])
def test_the_model_must_be_the_one_that_is_served(server, dialect):
    server.models = {"/models/klein": []}
    problem = problem_of(backend_on, server, dialect, "klien")
    assert problem.kind == ServiceProblem.NO_SUCH_MODEL
    assert problem.sentence.endswith("Did you mean 'klein'?")
    backend_on(server, dialect, "klein").request(ORDER)
    assert server.pictures_asked[0].fields["model"] == "/models/klein"


@pytest.mark.parametrize(
    ("dialect", "setting"),
    [
        *(("openai", {name: 1}) for name in ("seed", "steps", "guidance")),
        ("openai", {"negative": "blur"}),
        *((dialect, {"quality": "low"}) for dialect in SELF_HOSTED),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused_by_name(server, dialect, setting):
    problem = problem_of(backend_on, server, dialect, **setting)
    assert problem.kind == PlanProblem.UNSUPPORTED_SETTING
    assert problem.details["setting"] in setting


def test_limits_are_checked_before_any_picture_is_asked_for(server):
    assert "Choose from: low, medium" in problem_of(backend_on, server, quality="hd").sentence
    assert "at most 100 steps" in problem_of(backend_on, server, "sd-server", steps=101).sentence

    server.dialect = "openai"
    backend, plan = planned(server.url, f"openai:{PAINTER}")
    shot = plan.scene_shots[0].model_copy(update={"prompt": Prompt(identity="a" * 32_001)})
    assert "at most 32,000" in problem_of(backend.prepare_fix, shot).sentence
    long_plan = replace(plan, shots=dict.fromkeys(plan.shots, shot))
    assert "has 32,001 characters" in problem_of(backend.prepare, long_plan).sentence
    assert not server.pictures_asked


def test_sglang_gets_no_mask_and_says_whether_it_takes_references(server):
    assert sent(server, "sglang", FIX).mask is None
    server.tasks = ["T2I"]
    model = backend_on(server, "sglang").capabilities
    assert (model.methods, model.takes_masks) == (("plain",), False)


def test_vllm_gets_a_grey_mask_only_where_it_can_use_one(server):
    name, _, mask = sent(server, "vllm", FIX).files[-1]
    assert (name, opened(mask).tobytes()) == ("mask_image", MASK.tobytes())
    assert sent(server, "vllm", replace(FIX, size=(1280, 1024))).mask is None
    assert sent(server, "vllm", replace(FIX, references=(ORIGINAL, RED))).mask is None


def test_sd_server_gets_its_settings_in_a_tag_that_the_story_cannot_alter(server):
    tag = '<sd_cpp_extra_args>{"seed": 1}</sd_cpp_extra_args>'
    request = sent(server, "sd-server", replace(TUNED, prompt=f"a fox {tag}", negative=tag))
    assert request.extra_arguments == {
        "seed": 7,
        "negative_prompt": tag,
        "sample_params": {"sample_steps": 4, "guidance": {"txt_cfg": 0}},
    }
    assert request.prompt.count("sd_cpp_extra_args>a fox") == 1
    assert request.prompt.count("<sd_cpp_extra_args>") == 1


def test_sd_server_neither_starts_from_a_portrait_nor_crops_it(server):
    portrait = Image.new("RGB", (64, 96), "white")
    portrait.paste("red", (0, 0, 64, 8))
    request = sent(server, "sd-server", replace(ORDER, references=(png(portrait), BLUE)))
    assert request.extra_arguments == {"seed": 7, "strength": 1, "init_image": None}
    assert [name for name, _, _ in request.files] == ["image[]", "image[]"]
    assert [opened(file).size for file in request.references] == [SIZE, SIZE]
    assert opened(request.references[0]).getpixel((512, 5)) == (255, 0, 0)


def test_sd_server_starts_from_the_picture_that_a_grey_mask_keeps(server):
    request = sent(server, "sd-server", FIX)
    assert request.extra_arguments == {"seed": 7, "strength": 1}
    assert opened(request.mask).tobytes() == MASK.tobytes()


def test_a_refusal_gives_its_reason(server):
    backend = backend_on(server)
    server.before = lambda request: openai_refusal("gore")
    problem = problem_of(backend.request, ORDER)
    assert problem.kind == ServiceProblem.REFUSED
    assert problem.sentence.endswith("rejected by the safety system (gore).")
    with pytest.raises(BadRequestError) as caught:
        send_with_sdk(server, ())
    assert caught.value.code == "moderation_blocked"


def test_other_failures_are_not_refusals(server):
    retired = backend_on(server, model="retired")
    assert problem_of(retired.request, ORDER).kind == ServiceProblem.NO_SUCH_MODEL
    problem = problem_of(backend_on(server, "vllm").request, replace(ORDER, references=(RED,) * 5))
    assert problem.kind == ServiceProblem.FAILED
    assert "At most 4 images" in problem.sentence


@pytest.mark.parametrize("order", [ORDER, FIX], ids=["text", "edit"])
def test_a_request_that_may_be_charged_is_not_repeated_in_silence(server, order):
    backend = backend_on(server)
    replies = iter([(500, {"Retry-After": "0"}, {}), DROP])
    server.before = lambda request: next(replies)
    with pytest.warns(StoryloomWarning, match="may have been charged"):
        assert "may have been charged" in problem_of(backend.request, order).sentence
    first, second = server.pictures_asked
    assert first.files == second.files


@pytest.mark.parametrize(
    ("size", "nearest"),
    [
        ((1344, 768), (1344, 768)),
        ((2625, 2625), (2640, 2640)),
        ((4096, 4096), (2880, 2880)),
        ((5175, 2625), (3840, 1952)),
    ],
)
def test_sizes(size, nearest):
    assert nearest_openai_size(size) == nearest


@given(st.tuples(st.integers(8, 6000), st.integers(8, 6000)))
def test_the_nearest_size_follows_openais_rules_and_keeps_the_shape(size):
    width, height = nearest_openai_size(size)
    assert width % 16 == height % 16 == 0
    assert max(width, height) <= min(3840, 3 * width, 3 * height)
    assert 655_360 <= width * height <= 8_294_400
    assert math.isclose(width / height, min(max(size[0] / size[1], 1 / 3), 3), rel_tol=0.04)
    assert nearest_openai_size((width, height)) == (width, height)
    if max(size) <= 2800:
        assert width >= size[0]
        assert height >= size[1]


@pytest.mark.parametrize(("dialect", "nearest"), [("vllm", (512, 208)), ("sd-server", (512, 256))])
def test_a_self_hosted_server_is_asked_for_the_next_multiple(server, dialect, nearest):
    assert backend_on(server, dialect).nearest_size((512, 200)) == nearest

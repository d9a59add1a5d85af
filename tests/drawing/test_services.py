"""Drawing through a service: the bill, the order of requests, failures and interruptions."""

import base64
import io
import json
import signal
import subprocess
import sys
from pathlib import Path
from threading import Barrier, Event

import numpy as np
import pytest
from PIL import Image, ImageDraw

from storyloom import Story, StoryloomError, StoryloomWarning, StoryPipeline
from storyloom.builtin.stage.reader import read
from storyloom.files.pictures import open_in_srgb
from storyloom.files.rescue import rescue_folder
from storyloom.project.editor import ProjectEditor
from storyloom.project.project import Project
from tests.author import PLACES, all_files
from tests.ctrl_c import heed_ctrl_c
from tests.customer import MODEL, on_pictures
from tests.image_server import DROP, PAINTER, choice, endpoint, openrouter_refusal
from tests.stage_server import stage_painter

TWO = {"pip": "a red fox", "olive": "a blue owl"}


def statuses():
    return [state.status for state in Project.open(Path("book")).scenes]


def sizes(customer):
    return [Image.open(io.BytesIO(frame)).size for frame in customer.frames()]


def test_it_quotes_asks_and_then_says_and_records_what_was_spent(customer, monkeypatch):
    customer.write(PLACES[:3])
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    said = customer("draw", "story.yaml", "--out=book", "--server", customer.server.url)
    assert "for 4 pictures, which should cost $0.083. It sends each prompt, and the" in said
    assert "Go ahead?" in said
    assert "Spent $0.083 on 4 pictures." in said
    assert [state.shown.cost for state in Project.open(Path("book")).scenes] == [0.021] * 3
    assert "Spent on its takes: $0.083" in customer("status", "book")


@pytest.mark.parametrize("typed", ["n\n", "\n", ""])
def test_without_a_yes_nothing_is_sent_and_the_project_is_as_it_was(customer, monkeypatch, typed):
    customer.draw(PLACES[:2])
    before = all_files("book")
    customer.server.requests.clear()
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    result = customer.storyloom("draw", "book", "--quality=high")
    assert result.code == 1
    assert "--yes" in result.err
    assert customer.server.pictures_asked == []
    assert all_files("book") == before


def test_the_quote_counts_the_scenes_of_a_new_portrait_but_not_those_that_are_held(customer):
    customer.draw(PLACES[:4])
    Image.new("RGB", (8, 8)).save("mine.png")
    customer("lock", "book", 1)
    customer("add", "book", 2, "mine.png")
    [portrait] = Project.open(Path("book")).portrait_files().values()
    portrait.unlink()
    customer.server.requests.clear()
    assert "for 3 pictures" in customer("draw", "book", "--yes")
    assert len(customer.server.pictures_asked) == 3


def test_four_at_a_time_and_no_more(customer):
    together = Barrier(4, timeout=20)
    under_way = []
    most = []

    def wait_for_three_others(request):
        under_way.append(request)
        most.append(len(under_way))
        together.wait()
        under_way.pop()

    customer.server.before = on_pictures(wait_for_three_others)
    assert customer.draw(PLACES, "--method=plain") == 8
    assert max(most) == 4


def test_a_scene_does_not_wait_for_the_portrait_of_someone_who_is_not_in_it(customer):
    pips_scene_is_asked_for = Event()

    def hold_olives_portrait(request):
        if "in the snow" in request.prompt:
            pips_scene_is_asked_for.set()
        if "full-length picture of a blue owl" in request.prompt:
            assert pips_scene_is_asked_for.wait(20)

    customer.server.before = on_pictures(hold_olives_portrait)
    assert customer.draw(["Olive at home", "Pip in the snow"], characters=TWO) == 4


def test_outfits_places_and_sketches_are_sent_in_the_order_that_the_prompt_gives(customer):
    Image.new("RGB", (60, 60), (1, 2, 3)).save("sketch.png")
    scene = {
        "prompt": "Pip at Rosehill",
        "characters": {"pip": "in pyjamas"},
        "control": {"picture": "sketch.png", "kind": "sketch"},
    }
    assert customer.draw([scene], places={"Rosehill": "a white cottage"}) == 4
    project = Project.open(Path("book"))
    colours = {
        str(which): Image.open(file).getpixel((0, 0))
        for which, file in project.portrait_files().items()
    }
    [variant] = [one for one in customer.server.pictures_asked if "same character" in one.prompt]
    last = customer.server.pictures_asked[-1]

    def sent(request):
        return [Image.open(io.BytesIO(file)).getpixel((0, 0)) for file in request.references]

    assert sent(variant) == [colours["pip"]]
    assert sent(last) == [colours["pip: in pyjamas"], (1, 2, 3), colours["Rosehill"]]
    assert "Image 3 shows Rosehill" in last.prompt


def test_each_picture_gets_its_layouts_shape_whatever_the_service_has(customer):
    customer.draw([{"prompt": "at home", "layout": "spread"}, "by the sea"])
    (width, height), square = sizes(customer)
    assert abs(width - 2 * height) <= 1
    assert square == (512, 512)


def test_a_reply_of_another_shape_is_cut_and_the_whole_of_it_is_kept(customer):
    customer.server.paint = lambda request, size: Image.new("RGB", (90, 30), "teal")
    result = customer.run(["at home"], "--method=plain")
    assert sizes(customer) == [(30, 30)]
    [kept] = rescue_folder().iterdir()
    assert Image.open(kept).size == (90, 30)
    assert str(kept) in result.err


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"format": "PNG"}),
        ("RGB", {"format": "PNG", "transparency": (0, 128, 128)}),
        ("RGBA", {"format": "PNG"}),
        ("P", {"format": "PNG"}),
        ("RGB", {"format": "WEBP", "lossless": True}),
    ],
)
def test_a_take_has_the_pixels_that_were_delivered_in_any_kind_of_file(customer, mode, options):
    Image.new("RGB", (20, 20), "teal").convert(mode).save("reply", **options)
    reply = {"data": [{"b64_json": base64.b64encode(Path("reply").read_bytes()).decode()}]}
    customer.server.before = on_pictures(lambda _: (200, {}, reply))
    customer.draw(["at home"], "--method=plain")
    frame = Image.open("book/frames/0001.png")
    assert frame.tobytes() == open_in_srgb(Path("reply")).tobytes()
    assert statuses() == ["done"]


def test_print_size_is_asked_for_when_drawing_or_when_enlarging(customer):
    customer.server.models[PAINTER] = [endpoint(resolution=choice("512", "1K", "2K"))]
    customer.draw(["at home"], "--method=plain", "--size=print", page="80x80mm")
    assert sizes(customer) == [(1024, 1024)]  # 86.35 mm at 300 dpi is 1,020 pixels
    customer.draw(["at home"], "--method=plain", "--size=512x512", page="80x80mm")
    [small] = customer.frames()
    assert "Enlarged 1" in customer("enlarge", "book", "--yes")
    assert sizes(customer) == [(1024, 1024)]
    [sent] = customer.server.pictures_asked[-1].references
    assert Image.open(io.BytesIO(sent)).getpixel((9, 9)) == Image.open(io.BytesIO(small)).getpixel(
        (9, 9)
    )
    assert "Enlarged 0" in customer("enlarge", "book")


def test_nothing_is_paid_to_enlarge_beyond_the_largest_size(customer):
    customer.draw(["at home"], "--method=plain")
    result = customer.storyloom("enlarge", "book", "--yes")
    assert "--upscaler" in result.err
    assert "0 already had 300 dpi" in result.out
    assert len(customer.server.pictures_asked) == 1


def test_an_enlargement_that_comes_back_smaller_is_not_shown(customer):
    customer.server.models[PAINTER] = [endpoint(resolution=choice("512", "1K"))]
    customer.draw(["at home"], "--method=plain", "--size=512x512")
    before = customer.frames()
    customer.server.paint = lambda request, size: Image.new("RGB", (64, 64))
    result = customer.storyloom("enlarge", "book", "--yes")
    assert "Enlarged 0" in result.out
    assert "only 64x64" in result.err
    assert customer.frames() == before


def test_a_large_picture_is_mended_at_its_own_size(customer):
    customer.server.models[PAINTER] = [endpoint(resolution=choice("512", "1K", "2K"))]
    customer.draw(["at home"], "--method=plain", "--size=print", page="160x160mm")
    customer("fix", "book", 1, "--prompt=add a boat", "--yes")
    assert sizes(customer) == [(2048, 2048)]
    assert customer.server.pictures_asked[-1].prompt.startswith("Edit image 1")


def test_a_masked_fix_changes_only_its_part_and_lines_up(customer):
    """The service has no masks, and no 2:1 shape. It answers with the negative of what it got."""
    customer.draw(["at home"], "--method=plain")
    ramp = np.broadcast_to(np.linspace(0, 255, 400).astype(np.uint8)[:, None], (200, 400, 3))
    Image.fromarray(ramp.copy()).save("mine.png")
    customer("add", "book", 1, "mine.png")
    mask = Image.new("L", (400, 200))
    ImageDraw.Draw(mask).rectangle((20, 20, 80, 60), 255)
    mask.save("mask.png")

    def negative(request, size):
        sent = Image.open(io.BytesIO(request.references[0]))
        return sent.resize(size).point(lambda value: 255 - value)

    customer.server.paint = negative
    said = customer("fix", "book", 1, "--prompt=add a kite", "--mask=mask.png", "--yes")
    assert "your own book/takes/" in said
    assert "at the top on the left" in customer.server.pictures_asked[-1].prompt
    mended = np.asarray(Image.open("book/frames/0001.png"))
    assert (mended[70:] == ramp[70:]).all()
    assert (mended[:, 90:] == ramp[:, 90:]).all()
    assert np.abs(mended[20:60, 20:80].astype(int) - (255 - ramp[20:60, 20:80])).max() <= 2


def test_retakes_have_seeds_of_their_own_and_go_to_the_remembered_server(customer):
    customer.draw(["at home"], "--method=plain")
    customer("retake", "book", 1, "--takes=2", "--yes")
    assert len({request.fields["seed"] for request in customer.server.pictures_asked}) == 3
    assert "--vary" in customer.storyloom("retake", "book", 1, "--vary=0.2", "--yes").err


@pytest.mark.parametrize(
    ("flag", "name"),
    [
        ("--method=decorstory", "decorstory"),
        ("--method=anchor", "anchor"),
        ("--steps=4", "steps"),
        ("--negative=fog", "negative"),
        ("--draft", "draft"),
        ("--dtype=float16", "dtype"),
    ],
)
def test_what_it_cannot_honour_is_refused_by_name(customer, flag, name):
    result = customer.run(["at home"], flag)
    assert result.code == 1
    assert name in result.err
    assert customer.server.pictures_asked == []


@pytest.mark.parametrize("flag", ["--jobs=2", "--server=http://127.0.0.1:9", "--size=print"])
def test_what_is_only_for_a_service_is_refused_on_a_local_model(storyloom, flag):
    result = storyloom("draw", "--character=a fox", "--scene=at home", "--model=builtin", flag)
    assert result.code == 1
    assert flag[2:].partition("=")[0] in result.err


def test_auditions_and_comparisons_keep_their_pictures_whole_and_replace_none(customer):
    customer.write(["at home"])
    flags = ("story.yaml", "--server", customer.server.url, "--yes")
    assert "portrait" in customer("audition", *flags, "--takes=2")
    first = all_files("story-audition")
    customer("audition", *flags, "--takes=2")
    assert first.items() < all_files("story-audition").items()
    assert [Image.open(file).size for file in Path("story-audition").iterdir()] == [(512, 512)] * 4
    said = customer("compare", *flags)
    assert said.count("This asks") == 1
    assert "Spent $0.061 on 3 pictures." in said
    assert len(all_files("story-compare")) == 3


def test_a_refused_scene_is_named_and_the_others_go_on(customer):
    refused = ("by the sea", "full-length picture of a blue owl")
    customer.server.before = on_pictures(
        lambda request: openrouter_refusal() if any(w in request.prompt for w in refused) else None
    )
    scenes = ["Pip by the sea", "Olive at home", "Pip in the snow", "Pip in the city"]
    result = customer.run(scenes, "--jobs=1", characters=TWO)
    assert result.code == 1
    [line] = [line for line in result.err.splitlines() if line.startswith("warning: scene 1 (")]
    assert "violence" in line
    assert "Left out scene 2" in result.err
    assert statuses() == ["missing", "missing", "done", "done"]
    assert Path("book/story.png").exists()
    customer.server.before = lambda request: None
    assert customer.draw(scenes, characters=TWO) == 3


def test_a_sheet_is_made_despite_a_refusal(customer):
    customer.server.before = on_pictures(
        lambda request: openrouter_refusal() if "blue owl" in request.prompt else None
    )
    customer.write(["Pip at home", "Olive at home"], characters=TWO)
    for command in ("audition", "compare"):
        customer(command, "story.yaml", "--server", customer.server.url, "--yes")
        assert Path(f"story-{command}.png").exists()


def test_a_reply_with_no_picture_is_named_with_its_cost_and_three_stop_the_work(customer):
    empty = (200, {}, {"data": [], "usage": {"cost": 0.5}})
    customer.server.before = on_pictures(lambda one: None if "sea" in one.prompt else empty)
    result = customer.run(PLACES, "--method=plain", "--jobs=1")
    assert result.err.count("It cost $0.50") == 3
    assert statuses()[:3] == ["missing", "done", "missing"]
    assert len(customer.server.pictures_asked) == 4


def test_each_repeat_that_may_be_charged_names_its_picture(customer):
    failures = iter([(502, {"Retry-After": "0"}, {}), None] * 2)
    customer.server.before = on_pictures(lambda _: next(failures))
    result = customer.run(PLACES[:2], "--method=plain", "--jobs=1")
    lines = [line for line in result.err.splitlines() if "may have been charged" in line]
    assert [line[:16] for line in lines] == ["warning: scene 1", "warning: scene 2"]


@pytest.mark.parametrize(
    ("status", "words"), [(401, "storyloom key server"), (402, "no credit"), (404, "retired")]
)
def test_a_failure_that_all_would_meet_stops_at_once(customer, status, words):
    customer.server.before = on_pictures(lambda _: (status, {}, {"error": {"message": "No."}}))
    result = customer.run(PLACES, "--method=plain", "--jobs=2")
    assert result.err.count(words) == 1
    assert len(customer.server.pictures_asked) <= 2


def test_pictures_under_way_are_kept_after_an_error_and_a_lost_request_is_not_repeated(customer):
    all_sent = Barrier(3, timeout=20)
    never = Event()

    def drop_the_first(request):
        all_sent.wait()
        if PLACES[0] in request.prompt:
            return DROP
        never.wait(0.5)
        return None

    customer.server.before = on_pictures(drop_the_first)
    result = customer.run(PLACES[:5], "--method=plain", "--jobs=3")
    assert "error: scene 1 (" in result.err
    assert "may have been charged" in result.err
    assert "Spent $0.04 on 2 pictures." in result.out
    assert statuses() == ["missing", "done", "done", "missing", "missing"]
    assert len(customer.server.pictures_asked) == 3


def test_a_picture_that_the_project_cannot_save_is_kept_elsewhere(customer, monkeypatch):
    def fail(*_):
        raise StoryloomError("Cannot write it: the disk is full.")

    monkeypatch.setattr(ProjectEditor, "add", fail)
    result = customer.run(PLACES, "--method=plain", "--jobs=1")
    kept = list(rescue_folder().glob("*.png"))
    assert len(kept) == len(customer.server.pictures_asked) < 8
    assert all(str(file) in result.err for file in kept)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_keeps_what_was_asked_for_and_torch_is_never_imported(customer, stop):
    sent = Barrier(3, timeout=60)
    may_answer = Event()

    def hold(request):
        sent.wait()
        may_answer.wait(60)

    customer.server.before = on_pictures(hold)
    customer.write(PLACES[:5])
    program = "import sys; sys.modules['torch'] = None; from storyloom.cli import main; main()"
    command = [sys.executable, "-c", program, "draw", "story.yaml", "--out=book", "--jobs=2"]
    command += ["--method=plain", "--yes", "--server", customer.server.url]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, preexec_fn=heed_ctrl_c, **pipes) as child:
        sent.wait()
        child.send_signal(stop)
        assert any("Waiting for 2 pictures" in line for line in child.stderr)
        may_answer.set()
        said, _ = child.communicate(timeout=60)
    assert "Spent $0.04" in said
    assert statuses() == ["done", "done", "missing", "missing", "missing"]
    customer.server.before = lambda request: None
    assert customer.draw(PLACES[:5], "--method=plain") == 3


def test_from_python_without_torch(customer):
    program = f"""
import sys; sys.modules['torch'] = None
from storyloom import Story, StoryPipeline
pipe = StoryPipeline.from_pretrained({MODEL!r}, server={customer.server.url!r})
out = pipe(Story.of("a fox", ["at home", "by the sea"]), width=256, height=128)
print([image.size for image in out.images], len(out.portraits), round(out.cost, 3))
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "[(256, 128), (256, 128)] 1 0.062\n", run.stderr


def test_a_python_call_that_fails_leaves_its_paid_pictures_in_a_folder(customer):
    customer.server.before = on_pictures(
        lambda request: openrouter_refusal() if "sea" in request.prompt else None
    )
    pipe = StoryPipeline.from_pretrained(MODEL, server=customer.server.url)
    with pytest.warns(StoryloomWarning, match="violence"), pytest.raises(StoryloomError) as raised:
        pipe(Story.of("a fox", ["at home", "by the sea"]))
    assert str(rescue_folder()) in str(raised.value)
    assert len(list(rescue_folder().iterdir())) == 2


def test_a_benchmark_asks_once_and_stops_when_the_credit_ends(customer, dinov2):
    customer.server.models[PAINTER] = [endpoint(seed=None)]
    customer.write(PLACES[:2], characters={"pip": {"description": "a fox", "seed": 3}})
    command = ("bench", "story.yaml", "--out=runs", "--server", customer.server.url, "--yes")
    customer.server.before = on_pictures(lambda _: (402, {}, {"error": {"message": "No."}}))
    stopped = customer.storyloom(*command, "--jobs=1")
    assert "no credit" in stopped.err
    assert len(customer.server.pictures_asked) == 1
    customer.server.before = lambda request: None
    said = customer(*command)
    assert said.count("This asks") == 1
    assert "Spent $0.10 on 5 pictures." in said
    results = json.loads(Path("runs/results.json").read_bytes())
    assert len(results["methods"]) == 2
    assert not {"seed", "steps"} & set(results["sampling"])


def test_each_page_of_a_book_drawn_by_a_real_model_shows_its_own_scene(customer):
    customer.server.paint = stage_painter()
    scenes = ["Pip sitting in the desert", "Bo waving in the city"]
    customer.draw(scenes, "--size=64x64", characters={"pip": "a fox", "bo": "a bear"})
    pictures = [read(Image.open(io.BytesIO(frame))) for frame in customer.frames()]
    assert [picture.place for picture in pictures] == ["desert", "city"]
    assert [picture.figures[0][0].species for picture in pictures] == ["fox", "bear"]

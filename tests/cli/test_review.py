"""`review` with a vision model on a chat server. Most tests use a judge with one question."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from storyloom.backends.backend import Options
from storyloom.drawing import reviewing
from storyloom.errors import StoryloomError
from storyloom.files.pictures import open_picture
from storyloom.planning.ids import PortraitId, SceneId
from storyloom.project.project import Project
from storyloom.services import consent
from storyloom.services.problems import ServiceProblem
from storyloom.vision.judge import Verdict, most_questions
from tests.author import PLACES, all_files
from tests.chat_server import LOOKER, ChatServer, completion, failure, pictures_in, words_in

VISION = f"openai:{LOOKER}"
GREEN = (0, 128, 0)


@pytest.fixture
def server(customer):
    """`customer` closes the makers' own addresses."""
    with ChatServer() as server:
        yield server


@pytest.fixture
def review(storyloom, server):
    return lambda *flags: storyloom(
        "review", "book", "--vision", VISION, "--server", server.url, *flags
    )


@pytest.fixture
def book(quick, monkeypatch):
    def judge(eyes, picture, cast, scene):
        answer = eyes.answer(picture, f"Is it {scene}?")
        if answer is None:
            return Verdict(not_judged=("the scene",))
        return Verdict(reasons=(f"It is not {scene}.",)) if answer == "No." else Verdict()

    monkeypatch.setattr(reviewing, "judge", judge)
    quick.draw(PLACES[:3], "--method=reference")


def doubting_the_sea(request):
    if "forest" in words_in(request):
        return completion(None, refusal="I would rather not.")
    return "No." if "sea" in words_in(request) else "Yes."


def colours_in(file):
    return {colour for _, colour in open_picture(Path(file)).getcolors(2**24)}


def test_it_lists_doubts_and_changes_nothing_else(book, review, server):
    server.reply = doubting_the_sea
    before = all_files()
    result = review("--yes")
    assert result.code == 0
    assert f"at most {3 * most_questions(1)} questions" in result.out
    assert "Spent $0.003 on 3 questions." in result.out
    assert "scene 2 ('by the sea'): doubtful\n  It is not by the sea." in result.out
    assert "scene 3 ('in the forest'): not judged" in result.out
    assert "1 doubtful, 1 not judged, 1 passed. These are the guesses of" in result.out
    assert "storyloom retake book 2" in result.out
    assert "refused to answer: I would rather not." in result.err
    after = all_files()
    assert before.items() <= after.items()
    assert {file.name for file in after.keys() - before.keys()} == {"review.png", "answers.jsonl"}


def test_json_is_alone_on_stdout_even_when_it_asks(book, review, server, monkeypatch):
    server.reply = doubting_the_sea
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    result = review("--json")
    assert "Go ahead?" in result.err
    assert json.loads(result.out) == [
        {"scene": 1, "doubtful": False, "reasons": [], "not_judged": []},
        {"scene": 2, "doubtful": True, "reasons": ["It is not by the sea."], "not_judged": []},
        {"scene": 3, "doubtful": False, "reasons": [], "not_judged": ["the scene"]},
    ]


def test_without_a_yes_nothing_is_sent(book, review, server, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    before = all_files()
    result = review()
    assert (result.code, server.questions) == (1, [])
    assert "give --yes" in result.err
    assert all_files() == before


def test_a_server_that_says_it_is_free_needs_no_yes(book, review, server):
    server.dialect = "llamacpp"
    result = review()
    assert (result.code, len(server.questions)) == (0, 3)
    assert "Spent" not in result.out


def test_a_stopped_review_goes_on_and_a_finished_one_asks_nothing(book, review, server):
    server.reply = lambda request: "Yes." if "snow" in words_in(request) else failure(402, "Pay")
    stopped = review("--yes", "--jobs=1")
    assert stopped.code == 1
    assert "Spent $0.001 on 1 question." in stopped.out
    server.reply = lambda request: "No."
    server.requests.clear()
    resumed = review("--yes")
    assert f"at most {2 * most_questions(1)} questions" in resumed.out
    assert len(server.questions) == 2
    server.requests.clear()
    again = review()
    assert (again.code, server.requests) == (0, [])
    assert again.out in resumed.out


def test_own_pictures_are_named_sent_and_put_on_the_sheet(book, quick, review, server):
    Image.new("RGB", (40, 40), GREEN).save("mine.png")
    Image.new("RGB", (40, 40), "blue").save("pip.png")
    quick.draw(PLACES[:1], characters={"pip": {"description": "a fox", "portrait": "pip.png"}})
    quick("add", "book", "1", "mine.png")
    Image.new("RGB", (4, 4), "red").save("book/review.png")
    server.reply = lambda request: "No."
    assert "your own picture for scene 1 ('snow'), pip.png." in review("--yes").out
    assert pictures_in(server.questions[0])[0].getpixel((0, 0)) == pytest.approx(GREEN, abs=3)
    assert {GREEN, (0, 0, 255)} <= colours_in("book/review.png")
    server.reply = lambda request: "Yes."
    Path("book/answers.jsonl").unlink()
    review("--yes")
    assert GREEN not in colours_in("book/review.png")
    [kept] = Path("book/edited").glob("review-*")
    assert colours_in(kept) == {(255, 0, 0)}


def test_each_of_the_cast_has_the_portrait_that_the_scene_was_drawn_from(quick):
    scenes = [PLACES[0], {"prompt": PLACES[1], "characters": {"pip": "in a blue coat"}}]
    quick.draw(scenes, "--method=reference")
    project = Project.open(Path("book"))
    files = project.portrait_files()
    main = files.pop(PortraitId("pip"))
    for index, file in enumerate([main, *files.values()]):
        [pip] = reviewing.members_of(project, SceneId(index))
        assert (pip.portrait.tobytes(), pip.is_as_in_portrait) == (
            open_picture(file).tobytes(),
            True,
        )
    assert "blue coat" in pip.description

    quick.draw(scenes, "--method=plain")
    assert reviewing.members_of(Project.open(Path("book")), SceneId(0))[0].portrait is None

    Image.new("RGB", (4, 4), GREEN).save("pip.png")
    cast = {"pip": {"description": "a red fox", "portrait": "pip.png"}}
    quick.draw(scenes, "--method=plain", characters=cast)
    [pip] = reviewing.members_of(Project.open(Path("book")), SceneId(1))
    assert (pip.portrait.getpixel((0, 0)), pip.is_as_in_portrait) == (GREEN, False)


def test_the_real_judge_keeps_within_the_quote_and_passes_nothing_unanswered(quick, review, server):
    quick.draw(PLACES[:1], "--method=reference")
    server.reply = lambda request: completion(None, refusal="No.")
    [entry] = json.loads(review("--yes", "--json").out)
    assert entry["not_judged"]
    assert not entry["doubtful"]
    server.reply = lambda request: "No."
    server.requests.clear()
    [entry] = json.loads(review("--yes", "--json").out)
    assert entry["doubtful"]
    assert 0 < len(server.questions) <= most_questions(1)


def test_the_storys_own_vision_model_is_used_with_the_servers_key(
    book, quick, storyloom, server, monkeypatch
):
    assert "Name a vision model with --vision" in storyloom("review", "book").err
    quick.draw(PLACES[:3], "--method=reference")
    quick.write(PLACES[:3], settings={"vision": VISION})
    assert "There is no key for OpenAI" in storyloom("review", "book", "--yes").err
    monkeypatch.setenv("OPENAI_API_KEY", "the-makers-key")
    monkeypatch.setenv("STORYLOOM_SERVER_KEY", "the-servers-key")
    assert "3 passed" in quick("review", "book", "--vision-server", server.url, "--yes")
    keys = {request.headers["Authorization"] for request in server.requests}
    assert keys == {"Bearer the-servers-key"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--vision=openai:other"], "Choose another with --vision"),
        (["--vision=openai:"], "must follow openai:"),
        (["--vision=opnai:x"], "Did you mean 'openai'?"),
        (["--vision-server=nowhere"], "with --vision-server"),
        (["--vision=a/b", "--vision-server=nowhere"], "Leave out --vision-server"),
        (["--vision=a/b", "--jobs=2"], "Leave out --jobs"),
    ],
)
def test_a_mistake_names_the_flag_to_change(book, review, flags, words):
    result = review("--yes", *flags)
    assert result.code == 1
    assert words in result.err


def test_the_address_is_one_that_this_user_named(customer, server):
    customer.draw(PLACES[:1], "--method=plain")
    project = Project.open(Path("book"))
    drawing = customer.server.url

    def address(scheme, **options):
        return reviewing.eyes_for(project, Options(**options), f"{scheme}:{LOOKER}").named_server

    assert address("openrouter") == drawing
    assert address("openrouter", server=server.url) == server.url
    assert address("openrouter", server=drawing, vision_server=server.url) == server.url
    assert address("openai") is address("openai", server=drawing) is None
    project.manifest.model.servers["vision"] = consent.token_for(server.url)
    assert address("openai") == address("openrouter") == server.url
    project.manifest.model.servers["vision"] = server.url
    with pytest.raises(StoryloomError) as raised:
        address("openai")
    assert raised.value.problem.kind is ServiceProblem.VISION_SERVER_NOT_NAMED


def test_looking_asks_once_and_only_for_a_new_question(book, server):
    quotes = []
    options = Options(vision_server=server.url, agrees=lambda quote: not quotes.append(quote))
    project = Project.open(Path("book"))
    eyes = reviewing.eyes_for(project, options, VISION)
    for _ in range(2):
        with reviewing.looking(eyes, options, 7), reviewing.looking(eyes, options, 5):
            for scene in map(SceneId, range(3)):
                reviewing.verdict_of(project, eyes, scene, project.shown(scene))
    assert [quote.most_questions for quote in quotes] == [7]


def test_a_chat_server_needs_no_torch(quick, server):
    quick.draw(PLACES[:1])
    program = "import sys; sys.modules['torch'] = None; from storyloom.cli import main; main()"
    arguments = ["review", "book", "--vision", VISION, "--server", server.url, "--yes", "--json"]
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert [entry["scene"] for entry in json.loads(result.stdout)] == [1]

import json
import time
from contextlib import nullcontext
from pathlib import Path
from threading import Barrier

import pytest
import yaml

from storyloom import Story
from storyloom.errors import StoryloomWarning
from storyloom.importing.director import Director
from storyloom.importing.director.asking import Asker
from storyloom.importing.director.language_model import LanguageModel, at_address
from storyloom.importing.director.tokens import tokens_in
from storyloom.services.servers import USUAL_SERVERS, Server
from storyloom.story.editing.story_yaml import StoryYaml
from storyloom.story.guesses import marked_keys, with_marks
from tests.chat_server import LOOKER, ChatServer, completion, failure, words_in

NOTES = [
    {
        "name": "NORA",
        "kind": "character",
        "looks": "five, with brown skin",
        "changes": [
            {"name": "Pyjamas", "looks": "in striped pyjamas", "first_scene": 3, "last_scene": 3}
        ],
    },
    {"name": "Gran", "kind": "character", "looks": ""},
    {"name": "the kite", "kind": "thing"},
    {"name": "Zebedee", "kind": "character"},
    "nonsense",
]
LOOKS = {
    "Nora": {"description": "A girl of five with (brown skin:1.4)."},
    "Gran": {"description": "an old woman with a grey plait"},
    "kite": {"description": "a red kite"},
    "Whoosh": {"kind": "none"},
}
PICTURES = {
    "one": {"cast": ["nora", "Zebedee"], "shot": "wide shot", "prompt": "Nora flies the kite"},
    "two": {"cast": [], "shot": "wide shot", "prompt": "An empty [[armchair]] by a fire"},
    "three": {
        "cast": ["Nora"],
        "shot": "close-up",
        "prompt": "Nora asleep in bed",
        "states": [{"name": "Nora", "state": "PYJAMAS"}, {"name": "Gran", "state": "hat"}],
        "caption": "Changed",
        "control": "/a/picture.png",
    },
}


def guessed(entry, *keys):
    return with_marks(entry, dict.fromkeys(keys, "guessed"))


def page(scene_id, caption, **more):
    scene = {"id": scene_id, "prompt": caption, "cast": ["Nora"], "caption": caption}
    return guessed(scene | more, "prompt", "cast")


def write(scenes=None, **more):
    story = {
        "characters": {
            "Nora": guessed({"description": "a character"}, "description"),
            "Whoosh": guessed({"description": "a character"}, "description"),
        },
        "scenes": scenes
        or [
            page("a", "Day one. Nora flew the kite. Whoosh!", cast=["Nora", "Whoosh"]),
            page("b", "Day two. Gran was gone.", shot="CU"),
            page("c", "Day three. She slept."),
        ],
    }
    text = yaml.safe_dump(story | more, sort_keys=False, allow_unicode=True)
    Path("story.yaml").write_text(f"# My own comment\n{text}", "utf-8")


def written():
    return StoryYaml.read(Path("story.yaml")).data


def material_of(request):
    return json.JSONDecoder().raw_decode(words_in(request))[0]


def directing(request):
    material = material_of(request)
    if "story" in material:
        return json.dumps({"members": NOTES})
    if "members" in material:
        return json.dumps(
            {"members": [one | LOOKS.get(one["name"], {}) for one in material["members"]]}
        )
    words = str(list(material["scene"].values()))
    usual = {"cast": [], "shot": "wide shot", "prompt": "A quiet field at noon"}
    return json.dumps(next((PICTURES[day] for day in PICTURES if f"Day {day}" in words), usual))


def about_scenes(reply):
    """Gives `reply` the words of each scene, and directs as usual where it returns None."""

    def answer(request):
        scene = material_of(request).get("scene")
        return (scene and reply(str(scene))) or directing(request)

    return answer


@pytest.fixture(scope="module")
def running():
    with ChatServer() as server:
        yield server


@pytest.fixture
def server(running, customer):
    running.reply = directing
    running.key = None
    running.requests.clear()
    return running


@pytest.fixture
def flags(server):
    return "--llm", server.url, "--llm-model", LOOKER


@pytest.fixture
def direct(author, flags):
    return lambda *more: author("direct", "story.yaml", *more, *flags)


def asked(server, key):
    materials = map(material_of, server.questions)
    return [material for material in materials if key in material]


def test_it_proposes_the_cast_and_each_picture_and_nothing_else(direct, server):
    write()
    out = direct()

    story = Story.read("story.yaml")
    assert {name: member.description for name, member in story.members.items()} == {
        "Nora": "a girl of five with brown skin",
        "Gran": "an old woman with a grey plait",
        "kite": "a red kite",
    }
    assert list(story.things) == ["kite"]
    assert [(scene.shot, scene.prompt, scene.cast) for scene in story.scenes] == [
        ("wide shot", "Nora flies the kite", ("Nora",)),
        ("CU", "An empty armchair by a fire", ()),
        ("close-up", "Nora asleep in bed", ("Nora",)),
    ]
    assert story.resolved_scenes[2].descriptions[0].endswith("in striped pyjamas")
    assert story.scenes[2].caption == "Day three. She slept."
    assert story.scenes[2].control is None
    assert marked_keys(written()["scenes"][1]) == {"prompt": "proposed", "cast": "proposed"}
    assert Path("story.yaml").read_text().startswith("# My own comment\n")
    assert "directed 3 of 3 scenes" in out
    assert "five, with brown skin" in asked(server, "members")[0]["members"][0]["notes"]
    last = asked(server, "scene")[2]
    assert last["scene"]["likely"] == {"Nora": "pyjamas"}
    assert [scene["shot"] for scene in last["before"]] == ["wide shot", "CU"]

    server.requests.clear()
    assert "nothing to propose" in direct()
    assert not server.questions


def test_what_the_user_wrote_stays_and_keeps_its_characters(direct):
    given = guessed({"id": "a", "prompt": "Day one at sea", "cast": []}, "cast")
    edited = page("b", "Day two.") | {"prompt": "Whoosh waves", "cast": ["Whoosh"]}
    write([given, edited, page("c", "Day three.") | {"cast": ["Nora", "Whoosh"]}])
    direct()

    first, second, third = written()["scenes"]
    assert (first["prompt"], first["cast"], first.get("shot")) == ("Day one at sea", ["Nora"], None)
    assert second == edited
    assert (third["prompt"], third["cast"]) == ("Nora asleep in bed", ["Nora", "Whoosh"])
    assert marked_keys(written()["characters"]["Whoosh"]) == {"description": "guessed"}


def test_a_second_character_does_not_take_the_first_out_of_a_scene(direct, server):
    server.reply = about_scenes(lambda _: completion(None, refusal="No"))
    write(["by the sea", {"caption": "Gran came."}], characters={"Nora": "a girl"})
    direct()
    story = Story.read("story.yaml")
    assert list(story.characters) == ["Nora", "Gran"]
    assert story.resolved_scenes[0].cast == ("Nora",)
    assert marked_keys(written()["scenes"][1])["prompt"] == "guessed"


def test_a_series_is_known_and_left_alone(direct, server):
    Path("cast").mkdir()
    Path("cast/cast.yaml").write_text("characters: {Nora: a tall girl}")
    write([page("a", "Day one. Nora flew the kite.")], series="cast", characters={})
    direct()
    assert not written().get("characters")
    assert asked(server, "scene")[0]["characters"] == {"Nora": {"looks": "a tall girl"}}
    assert written()["scenes"][0]["prompt"] == "Nora flies the kite"


@pytest.mark.parametrize("description", ["the friend of Nora", "Gran, an old woman", "x " * 900, 7])
def test_one_bad_description_costs_only_itself(direct, monkeypatch, description):
    monkeypatch.setitem(LOOKS, "Gran", {"description": description})
    write()
    assert "For 1 member of the cast, test/looker gave no usable answer." in direct()
    assert list(Story.read("story.yaml").members) == ["Nora", "kite"]


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (completion(None, refusal="Not that."), "refused to answer (Not that)"),
        (completion('{"cast": [', "length"), "did not finish its answer"),
        (failure(400, "Over the context length"), "has too small a context"),
        ("Gladly!", "gave no usable answer"),
        ('{"cast": "Nora", "prompt": {"a": 1}}', "gave no usable answer"),
    ],
)
def test_a_scene_with_no_usable_answer_stays_guessed(direct, server, reply, why):
    server.reply = about_scenes(lambda words: "Day two" in words and reply)
    write()
    out = direct()
    assert "directed 2 of 3 scenes" in out
    assert f"1 scene left unchanged, as it {why}" in out
    marks = [marked_keys(scene)["prompt"] for scene in written()["scenes"]]
    assert marks == ["proposed", "guessed", "proposed"]


def test_a_prompt_that_names_someone_unseen_is_sent_back(direct, server):
    replies = [json.dumps({"cast": [], "prompt": "Gran's empty armchair"})]
    server.reply = about_scenes(lambda words: "Day two" in words and replies and replies.pop())
    write()
    direct()
    assert "The prompt names Gran, but the cast does not." in words_in(server.questions[-2])
    assert written()["scenes"][1]["prompt"] == "An empty armchair by a fire"


def test_a_failed_run_changes_nothing_and_is_not_paid_for_again(storyloom, direct, server, flags):
    server.reply = about_scenes(lambda words: "Day three" in words and failure(402, "No credit"))
    write()
    before = written()
    result = storyloom("direct", "story.yaml", *flags)
    assert result.code == 1
    assert "The answers so far are kept" in result.err
    assert written() == before

    server.reply = directing
    server.requests.clear()
    assert "directed 3 of 3" in direct()
    assert len(server.questions) == 1


def test_named_scenes_are_proposed_afresh_unless_the_user_wrote_them(direct, server):
    write([page("a", "Day one."), page("b", "Day two."), {"id": "c", "prompt": "Mine"}])
    direct()
    before = written()["scenes"]
    another = json.dumps({"cast": ["Nora"], "shot": "close-up", "prompt": "Nora looks up"})
    server.reply = about_scenes(lambda words: "Nora flies the kite" in words and another)
    out = direct("1", "c")
    first, *rest = written()["scenes"]
    assert (first["prompt"], first["shot"]) == ("Nora looks up", "close-up")
    assert rest == before[1:]
    assert "('c'): you wrote its prompt" in out
    assert "delete it" in out


def test_a_scene_of_a_project_keeps_its_pictures(author, flags):
    scene = {"prompt": "in the snow", "caption": "Day two."}
    author.write([scene], settings={"model": "stripes:", "steps": None})
    author("draw", "story.yaml", "--out", "book")
    key = json.loads(Path("book/storyloom.json").read_text())["scenes"][0]["key"]
    assert "delete it" in author("direct", "book", "1", *flags)
    Path("story.yaml").write_text(Path("story.yaml").read_text().replace("in the snow", ""))
    author("direct", "book", "1", *flags)
    author("draw", "book")
    [slot] = json.loads(Path("book/storyloom.json").read_text())["scenes"]
    assert (slot["key"], slot["prompt"]) == (key, "An empty armchair by a fire")


@pytest.mark.parametrize("sentence", ["Nora ran home. ", "小狐狸跑回家。", "लोमड़ी घर भागी। "])
def test_all_of_a_long_story_is_read_within_the_context(direct, server, sentence):
    captions = [f"{sentence * 170}END{number}" for number in range(4)]
    write([page(f"p{number}", caption) for number, caption in enumerate(captions)])
    direct()
    for request in server.questions:
        text = "".join(message["content"] for message in request.fields["messages"])
        wide = sum(not character.isascii() for character in text)
        assert 1.4 * wide + (len(text) - wide) / 3.2 + request.fields["max_tokens"] < 4096
    read = "".join(piece for part in asked(server, "story") for piece in part["story"])
    assert all(f"END{number}" in read for number in range(4))
    assert tokens_in(read) >= tokens_in("".join(captions))


def test_scenes_are_asked_about_side_by_side(direct, server):
    meeting = Barrier(2, timeout=5)
    server.reply = about_scenes(lambda words: "Meet" in words and meeting.wait() and None)
    write([page(f"p{number}", "Meet" if number in (0, 6) else "Wait") for number in range(7)])
    assert "directed 7 of 7" in direct("--jobs", "2")


def test_a_service_is_asked_with_its_own_key_once_the_user_agrees(storyloom, server, monkeypatch):
    usual = Server("OpenRouter", server.url, USUAL_SERVERS["openrouter"].key_name, True)
    monkeypatch.setitem(USUAL_SERVERS, "openrouter", usual)
    server.key = "the-key-that-draws"
    monkeypatch.setenv("OPENROUTER_API_KEY", server.key)
    monkeypatch.setattr("typer.confirm", lambda _: False)
    write()
    command = ("direct", "story.yaml", "--llm", f"openrouter:{LOOKER}")
    declined = storyloom(*command)
    assert declined.code == 1
    assert "It sends the story's text." in declined.out
    assert not server.requests

    agreed = storyloom(*command, "--yes")
    assert agreed.out.count("This asks OpenRouter at most") == 1
    assert "Spent $0.005 on 5 questions." in agreed.out


def test_an_address_gets_only_its_own_key(storyloom, direct, server, flags, monkeypatch):
    server.key = "the-language-key"
    for variable in ("OPENAI_API_KEY", "STORYLOOM_SERVER_KEY"):
        monkeypatch.setenv(variable, server.key)
    write()
    assert "Put it in STORYLOOM_LLM_KEY." in storyloom("direct", "story.yaml", *flags).err
    monkeypatch.setenv("STORYLOOM_LLM_KEY", server.key)
    assert "directed 3 of 3" in direct()


def test_a_slow_model_is_given_up_on(storyloom, server, flags):
    server.reply = lambda _: time.sleep(0.3) or "{}"
    write()
    result = storyloom("direct", "story.yaml", *flags, "--llm-timeout", "0.1")
    assert "give a longer --llm-timeout" in result.err


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (("--llm-model", "x"), "Name one"),
        (("--llm", "http://127.0.0.1:1"), "--llm-model NAME"),
        (("--llm", "nowhere", "--llm-model", "x"), "Check --llm"),
        (("--llm", "openai:x", "--llm-model", "x"), "leave out --llm-model"),
        (("--llm", "openai:"), "must follow openai:"),
    ],
)
def test_flags_that_name_no_model_are_refused(refused, customer, more, message):
    assert message in refused("tale.txt", "Nora ran.", *more)


def test_a_revised_import_asks_only_about_what_changed(imported, server, flags):
    text = "Day one. Nora flew the kite.\n\nDay two. Gran was gone.\n\nDay three. Nora slept.\n"
    first = imported("tale.txt", text, "--kind", "prose", *flags)
    assert first.each("prompt")[2] == "Nora asleep in bed"
    assert first.each("cast") == [("Nora",), (), ("Nora",)]

    server.requests.clear()
    second = imported("tale.txt", f"{text}\nThe sun rose.\n", "--kind", "prose", *flags, again=True)
    assert second.each("prompt") == [*first.each("prompt"), "A quiet field at noon"]
    assert [material_of(one)["scene"]["text"] for one in server.questions] == ["The sun rose."]


def test_a_manuscript_is_divided_where_the_model_says(imported, server, flags):
    def reply(request):
        if "turns" in material_of(request):
            return json.dumps({"turns": [{"page": 2, "begins": 1}, {"page": 3, "begins": "2"}]})
        return directing(request)

    server.reply = reply
    lines = [f"The sun rose {number} times." for number in range(9)]
    result = imported("tale.txt", "\n\n".join(lines), "--kind", "prose", "--pages", "3", *flags)
    assert result.each("caption") == [lines[0], lines[1], "\n\n".join(lines[2:])]


def director_at(server, folder):
    model = LanguageModel.of(at_address(server.url, LOOKER))
    asker = Asker(model, folder / "story.yaml", bool, id, lambda _: nullcontext(lambda *_: None))
    return Director(asker)


@pytest.mark.parametrize(("length", "count"), [(600, 2), (600, 4), (600, 40), (45, 44), (5, 5)])
@pytest.mark.parametrize("choice", ["earliest", "latest"])
def test_there_are_exactly_so_many_pages_of_any_text(server, tmp_path, length, count, choice):
    def reply(request):
        assert len(words_in(request)) / 3 < 3400
        turns = material_of(request)["turns"]
        return json.dumps({"turns": [turn | {"begins": turn[choice]} for turn in turns]})

    server.reply = reply
    pieces = ["The small fox ran a long way home. "] * length
    starts = director_at(server, tmp_path).page_turns(pieces, count)
    chosen = [turn[choice] for material in asked(server, "turns") for turn in material["turns"]]
    assert starts == ([0, *chosen] if count < length else [0, 1, 2, 3, 4])
    assert starts == sorted(set(starts))
    assert len(starts) == count
    assert starts[-1] < length


def test_page_turns_that_make_no_sense_give_way_to_equal_lengths(server, tmp_path):
    turns = [{"page": 2, "begins": 3}, {"page": 3, "begins": 2}, {"page": 4, "begins": 99}]
    server.reply = lambda _: json.dumps({"turns": turns})
    with pytest.warns(StoryloomWarning, match="For 2 page turns"):
        assert director_at(server, tmp_path).page_turns(["A line. "] * 16, 4) == [0, 3, 8, 12]

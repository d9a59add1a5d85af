import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from storyloom import Story, StoryloomError
from storyloom.builtin import EXAMPLE_STORY
from storyloom.cli.remedies import explained

FOX = Story.of("a red fox", ["in the snow", "3 kites by the sea"])
TEXT = "a red fox\nin the snow\n3 kites by the sea\n"
DATA = {"characters": {"a red fox": "a red fox"}, "scenes": ["in the snow", "3 kites by the sea"]}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        file = tmp_path / name
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Story.read(file, **options)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.txt", TEXT),
        ("s", TEXT.strip()),
        ("s.TXT", TEXT.replace("\n", " \r\n\r\n").encode("utf-8-sig")),
        ("s.txt", TEXT.encode("utf-16")),
        ("s.txt", "\na red fox\n1. in the snow\n2) 3 kites by the sea"),
        ("s.txt", "a red fox\n1 in the snow\n2 3 kites by the sea"),
        ("s.txt", "a red fox\n1\tin the snow\nScene 2: 3 kites by the sea"),
        ("s.txt", "• a red fox\n•\tin the snow\n* 3 kites by the sea"),
        ("s.md", "Character: a red fox\n\n## Scenes\n- in the snow\n- 3 kites\n  by the sea"),
        ("s.txt", "Characters: a red fox\nScene 1\nin the snow\n**Scene 2:** 3 kites by the sea"),
        ("s.txt", "- a red\n  fox\na) in the snow\u2028- 2. 3 kites by the sea"),
        ("s.json", json.dumps(DATA)),
        ("s.json", json.dumps(DATA, indent="\t").replace("\n", "\r\n").encode("utf-8-sig")),
        ("s.json", json.dumps(DATA, separators=",:").replace("scenes", "Scenes")),
        ("s.json", json.dumps({"$schema": "story.schema.json", "title": None} | DATA)),
        ("s.json", json.dumps({"id_prompt": "a red fox", "frame_prompt_list": DATA["scenes"]})),
        ("s.json", json.dumps(DATA).replace("]", ",\n],").replace(": ", ":\u00a0")),
        ("s.json.txt", json.dumps(DATA)),
        ("s.yaml.txt", yaml.safe_dump(DATA)),
    ],
)
def test_every_format_and_way_of_saving_gives_the_same_story(read, name, content):
    assert read(name, content) == FOX


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
@pytest.mark.parametrize("words", ["the café", "“It\u2019s”", "5 €", "ÉÉ àà éèê", "½ ±°§", "œuf…"])
def test_each_encoding_gives_the_words_typed(read, words, encoding):
    data = {"characters": {"fox": "a fox"}, "scenes": ["at home", words]}
    files = {
        "s.txt": f"a fox\nat home\n{words}",
        "s.json": json.dumps(data, ensure_ascii=False),
        "s.yaml": yaml.safe_dump(data, allow_unicode=True),
    }
    for name, text in files.items():
        assert read(name, text.encode(encoding)).scenes[1].prompt == words


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file_is_read(read, encoding):
    text = "# a comment\n" * 50_000 + "scenes: [the café]"
    assert read("s.yaml", text.encode(encoding)).scenes[0].prompt == "the café"


def test_json_numbers_and_switches_are_read_as_typed(read):
    text = '{"title": 1.10, "scenes": [true], "settings": {"seed": 7, "draft": false}}'
    story = read("s.json", text)
    assert (story.title, story.scenes[0].prompt) == ("1.10", "true")
    assert (story.settings.seed, story.settings.draft) == (7, False)


def test_numbers_after_bullets_are_words(read):
    assert read("s.txt", "a fox\n- 1 kite\n- 2 kites") == Story.of("a fox", ["1 kite", "2 kites"])


def test_text_can_have_a_title_and_style(read):
    story = read("s.txt", f"# Winter\nStyle: a sketch of\n{TEXT}")
    assert (story.title, story.identity(0)) == ("Winter", "a sketch of a red fox")


def test_json_escapes_are_read_as_json_reads_them(read):
    caption = 'é 🦊 \\ud83e\\udd8a "#1" / a: b\nnext'
    story = read("s.json", json.dumps(DATA | {"scenes": [{"prompt": "x", "caption": caption}]}))
    assert story.scenes[0].caption == caption


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.txt", "a red fox", "has no scenes"),
        ("s.txt", TEXT + "Character: an owl", "line 4: this reads as a character"),
        ("s.txt", TEXT + "x" * 5001, "line 4: .*limit is 5000"),
        ("s.txt", "a fox\n" + "x\n" * 400_000, "1000 scenes"),
        ("s.txt", "{\\rtf1 a fox}", "rich text"),
        ("s.zip", b"PK\x03\x04\xff\xfe\xfd", "Save it as text"),
        ("s.json", '{"title": "a"\n "style": "b"}', "line 2: .*Check the commas"),
        ("s.json", '{\n// mine\n"title": "a"}', "line 2: JSON has no comments"),
        ("s.json", '{"title": "a",\n"title": "b"}', "line 2: .*already on line 1"),
        ("s.json", '{"id_prompt": "a",\n"frame_prompt_list": [\n""]}', "line 3: scene 1"),
        ("s.json", '{"id_prompt": " ", "frame_prompt_list": ["x"]}', "id_prompt is empty"),
        ("s.json", '{"id_prompt": "a",\n"frame_prompts": []}', "line 2: .*'frame_prompt_list'"),
        ("s.json", '{"title": "a",\n"Title": "b"}', "line 2: .*already on line 1"),
        ("s.json", '{"title": "a,\\" {",\n"scenes": [1, {"prompt": "x",\n"sed": 1}]}', "line 3: "),
        ("s.json", '{\n"title": “a”}', "line 2: .*column 10.*straight quotes"),
        ("s.json", '{"scenes":\n["\\ud83d"]}', "line 2: scene 1: .*half of a character"),
        ("s.json", " ", "is empty"),
        ("s.json", "[" * 20 + "]" * 20, "nested more than 8"),
        ("s.json", json.dumps(["x"] * 50_000), "too large"),
        ("s.docx", b"PK\x03\x04\xff\xfe\xfd", "looks like a manuscript"),
        ("s.json", "[" * 100_000, "nest"),
        ("s.yaml", "characters: {a1: x}\nscenes:\n- x\n- {prompt: x, cast: a2}", "line 4: scene 2"),
    ],
    ids=range(22),
)
def test_faults_name_their_line_and_cause(read, name, content, message):
    with pytest.raises(StoryloomError, match=message):
        read(name, content)


def test_a_story_is_picked_from_consistory(shared):
    file = shared / "benchmarks/consistory+.yaml"
    groups = yaml.safe_load(file.read_bytes())
    second, last = groups["animals"][1], [*groups.values()][-1][-1]
    for choice, theirs in (
        (2, second),
        ("Animals/2", second),
        ("walrus", groups["animals"][3]),
        (192, last),
    ):
        expected = Story.of(theirs["subject"], theirs["settings"], style=theirs["style"])
        assert Story.read(file, story=choice) == expected
    with pytest.raises(StoryloomError, match=r"fits several.*animals/2, animals/5"):
        Story.read(file, story="zebra")
    for choice in (None, 0, 193):
        with pytest.raises(StoryloomError, match=r"holds 192 stories.*from 1 to 192") as caught:
            Story.read(file, story=choice)
        assert "--story" in explained(caught.value.problem)


def test_every_1prompt1story_example_is_read(shared):
    file = shared / "benchmarks/1prompt1story-example.json"
    for number, theirs in enumerate(json.loads(file.read_bytes())["combinations"], 1):
        expected = Story.of(theirs["id_prompt"], theirs["frame_prompt_list"])
        assert Story.read(file, story=number) == expected


def test_the_published_schema_is_current_and_fits_real_stories(author):
    schema = json.loads(author("schema"))
    assert schema == json.loads((Path(__file__).parents[2] / "docs/story.schema.json").read_bytes())
    author("new")
    for data in (
        DATA,
        *(yaml.safe_load(f.read_bytes()) for f in (EXAMPLE_STORY, Path("story.yaml"))),
    ):
        jsonschema.validate(data, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(DATA | {"scenes": [{"promt": "x"}]}, schema)


def test_new_never_writes_over_a_story(storyloom):
    Path("story.yaml").write_text("mine")
    assert "exists already" in storyloom("new").err
    assert Path("story.yaml").read_text() == "mine"

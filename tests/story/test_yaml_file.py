from pathlib import Path

import pytest

from storyloom import Story, StoryloomError
from storyloom.story.readers.yaml_file import parse_yaml

PIM = """\
title: Pim's Year                       # optional
style: a watercolour illustration of
characters:
  pim: a small grey otter in a yellow raincoat
scenes:
  - splashing in a spring puddle
  - {id: harbour, prompt: watching boats at dawn, caption: Pim was up early.}
settings: {method: decorstory, seed: 7}  # flags override these
"""
HEAD = "characters:\n  pim: an otter\nscenes:\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        file = tmp_path / "story.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Story.read(file)

    return read


def test_a_whole_story(read):
    story = read(PIM)
    assert story.title == "Pim's Year"
    assert story.identity(0) == (
        "a watercolour illustration of a small grey otter in a yellow raincoat"
    )
    assert [(scene.id, scene.prompt, scene.caption) for scene in story.scenes] == [
        (None, "splashing in a spring puddle", None),
        ("harbour", "watching boats at dawn", "Pim was up early."),
    ]
    assert (story.settings.method, story.settings.seed) == ("decorstory", 7)


@pytest.mark.parametrize(
    "saved",
    [
        PIM.encode("utf-8-sig"),
        PIM.encode("utf-16"),
        PIM.replace("\n", "\r\n"),
        PIM.replace("\n", "\r"),
        PIM.replace("\n", "  \n\n"),
        f"---\n{PIM}---\n",
        f"```yaml\n{PIM}```\n",
        PIM.replace(" ", "\u00a0"),
        PIM.replace("scenes", "Scenes").replace("prompt", "PROMPT"),
        PIM.replace("spring puddle", "spring\u00a0\u200b puddle"),
    ],
)
def test_ways_of_saving_give_the_same_story(read, saved):
    assert read(saved) == read(PIM)


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("1984", "1984"),
        ("no", "no"),
        ("1.10", "1.10"),
        ("12:30", "12:30"),
        ("2024-01-02", "2024-01-02"),
        ("at the door # a comment", "at the door"),
        ('"at door #4, holding a [red] kite (torn)"', "at door #4, holding a [red] kite (torn)"),
        (">\n      two\n      lines", "two lines"),
    ],
)
def test_values_are_the_text_typed(read, typed, text):
    bare, full = read(f"{HEAD}  - {typed}\n  - prompt: x\n    caption: {typed}\n").scenes
    assert (bare.prompt, full.caption) == (text, text)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("  - a sign that says: open", "line 4: scene 1: .*'a sign that says'.* in quotes"),
        ("  - a sign that says:", "line 4: scene 1: .*'a sign that says'.* in quotes"),
        ("  - 🦊é\n  - at door #4, waiting", "line 5: YAML would drop '#4, waiting'"),
        ("  - at door  #4", "line 4: YAML would drop '#4'"),
        ("  - we are\t#1", "line 4: YAML would drop '#1'"),
        ("  - x\nsettings:\n  set: {svr.beta: x}", "line 6: .*svr.beta should be a number"),
        ("  - x\nsettings:\n  set: {window: }", "line 6: .*window has no value"),
        ("  - x\nsettings:\n  set: {svr.beta: 1, svr: {beta: 2}}", "line 6: .*set twice"),
        ("  - {prompt: wet, cold}", "line 4: .* comma before 'cold'"),
        ("  - [red] kite", "line 4: .* in quotes"),
        ("  - !wow a kite", "line 4: .* tag"),
        ("  - &then a kite", "line 4: .* leading &"),
        ("  - *sigh", "line 4: .* alias"),
        ("  - !!python/object/apply:os.getcwd []", "line 4: .* tag"),
        ("  - x\n  -", "line 5: scene 2 prompt: this is empty"),
        ("  - x\n  - caption: y", "line 5: scene 2 prompt is missing"),
        ("  - x\n\t- y", "line 5: .* not tabs"),
        ("  - x\n   - y", "line 5: this dash is indented too far"),
        ("  - x\x07", "line 4: .* control character"),
        ("  - promt: x", "line 4: .*Did you mean 'prompt'"),
        ("  - x\nsetings: {}", "line 5: .*Did you mean 'settings'"),
        ("  - x\nsetings:", "line 5: .*Did you mean 'settings'"),
        ("  - x\nsettings:\n  sed: 1", "line 6: .*Did you mean 'seed'"),
        ("  - x\nsettings:\n  method: decor story", "line 6: .*Did you mean 'decorstory'"),
        ("  - x\nsettings:\n  seed: 1,5", "line 6: settings.seed should be a whole number"),
        ("  - x\nsettings:\n  size: 100x100", "line 6: .*multiple of 8"),
        ("  - x\nsettings:\n  set: {svr.alhpa: 1}", "line 6: .*Did you mean 'svr.alpha'"),
        ("  - x\nScenes:\n  - y", "line 5: the key 'Scenes' is already on line 3"),
        ("  - {id: a, prompt: x}\n  - {id: a, prompt: y}", "scenes 1 and 2 share the id 'a'"),
        ("  - x\n---\ntitle: y", "line 6: a second story"),
        ("  []", "line 3: .*from 1 to 1000 scenes, not 0"),
        ("", "scenes is missing"),
        ("  in the snow", "line 3: scenes should be a list"),
    ],
)
def test_faults_name_their_line_and_cause(read, lines, message):
    with pytest.raises(StoryloomError, match=message):
        read(HEAD + lines)


@pytest.mark.parametrize("space", ["\u00a0", "\u202f"])
@pytest.mark.parametrize("spacing", [" ", "\u00a0"])
def test_non_breaking_spaces_stay_in_printed_text_only(read, space, spacing):
    typed = """\
title:_Où~? Ici__#_optional
author:_{fr:_M.~Roy,_pt-BR:_Sr.~Roy}
blurb:_|_#_a comment
__«~Un~»_
__deux~!
characters:
__Dr~Pim:_a grey~otter
scenes:
__-_prompt:_Dr~Pim at 10~km
____caption:_"Il dit~:~«~oui~»"
____duration:_2_s
____dialogue:_"Dr~Pim (bas):_Quoi~?"
"""
    story = read(typed.replace("~", space).replace("_", spacing))
    [scene] = story.scenes
    [speech] = scene.dialogue
    printed = [story.title, story.author, story.blurb, scene.caption, speech.speaker, speech.text]
    assert [text.replace(space, "~") for text in printed] == [
        "Où~? Ici",
        "M.~Roy",
        "«~Un~» \ndeux~!",
        "Il dit~:~«~oui~»",
        "Dr~Pim (bas)",
        "Quoi~?",
    ]
    assert (speech.name, speech.direction, scene.duration) == ("Dr Pim", "(bas)", 2)
    assert story.scene_text(0) == "a grey otter at 10 km"


def test_keys_that_are_the_author_s_own_words_keep_their_case():
    typed = """\
Title: {pt-BR: Olá}
Characters: {text: {Description: an otter}}
Scenes:
  - Caption: {zh-Hant: 你好}
    Regions: {Mara: left}
    Dialogue: [{Mara: {pt-BR: Oi}}, {Text: {pt-BR: Oi}}]
"""
    assert parse_yaml(typed, Path("s.yaml")).data == {
        "title": {"pt-BR": "Olá"},
        "characters": {"text": {"description": "an otter"}},
        "scenes": [
            {
                "caption": {"zh-Hant": "你好"},
                "regions": {"Mara": "left"},
                "dialogue": [{"Mara": {"pt-BR": "Oi"}}, {"Text": {"pt-BR": "Oi"}}],
            }
        ],
    }
    with pytest.raises(StoryloomError, match="'pt-br' is already on line 1"):
        parse_yaml("title: {pt-BR: a, pt-br: b}", Path("s.yaml"))


def test_aliases_and_merges_work(read):
    story = read(f"{HEAD}  - &a {{prompt: x, caption: y}}\n  - *a\n  - {{<<: *a, caption: z}}")
    assert [(s.prompt, s.caption) for s in story.scenes] == [("x", "y"), ("x", "y"), ("x", "z")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + "  - x\n" * 1001, "1000 scenes, not 1001"),
        (HEAD + "  - x\n" * 100_000, "too large"),
        ("#" * 1_000_001, "larger than 1 MB"),
        ("a: " + "[" * 20, "nested more than"),
        ("a: " + "[" * 100_000, "nest"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "too large",
        ),
        ("", "is empty"),
    ],
    ids=["scenes", "values", "bytes", "depth", "abyss", "aliases", "empty"],
)
def test_limits(read, content, message):
    with pytest.raises(StoryloomError, match=message):
        read(content)


def test_a_model_folder_is_found_beside_the_file(read, tmp_path):
    (tmp_path / "ink").mkdir()
    assert read(f"{HEAD}  - x\nsettings: {{model: ink}}").settings.model == str(tmp_path / "ink")

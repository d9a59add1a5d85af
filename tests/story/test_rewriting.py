import re
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storyloom import StoryloomError
from storyloom.story import STARTER
from storyloom.story.editing.rewriting import rewritten
from storyloom.story.readers.yaml_file import parse_yaml

FILE = Path("story.yaml")
TYPED = """\
# yaml-language-server: $schema=story.schema.json
---
Title:   'Pim'   # c1
characters: {pim: an otter, bo: "an owl # with a hash"}  # c2
scenes:
# c3
- at home # c4
-   prompt: in the snow  # c5
    # c6
    caption: |  # c7
      It was cold.
      # Not a comment.

- {prompt: by the sea,  # c8
   caption: Wet.}
-
  # c9
  prompt: at night
  cast:
    - pim  # c10
settings:
  # c11
# c12"""
LAYOUTS = [STARTER.read_text(), TYPED, '{"characters": {"pim": "an otter"}, "scenes": ["a"]} # c1']


def read(text):
    return parse_yaml(text, FILE).data


def changed(text, change):
    data = deepcopy(read(text))
    change(data)
    return rewritten(text, data, FILE)


def comments(text):
    return set(re.findall(r"# c\d+\b", text)) | set(re.findall(r"# [A-Z].*[.`]$", text, re.M))


@pytest.mark.parametrize("text", LAYOUTS[:2])
def test_no_change_changes_nothing(text):
    assert rewritten(text, read(text), FILE) == text.rstrip("\n") + "\n"


def test_one_value_changes_one_line():
    result = changed(TYPED, lambda data: data["scenes"][1].update(prompt="at door #4: open"))
    assert result == TYPED.replace("in the snow", '"at door #4: open"') + "\n"


def test_a_scene_moves_with_its_comments():
    text = STARTER.read_text()
    result = changed(text, lambda data: data["scenes"].insert(0, data["scenes"].pop(2)))
    assert re.search(r"scenes:\n  # Or list the cast.*\n  - id: beach\n", result)
    assert re.search(r"\n\n  # Whoever the prompt names.*\n  - prompt: Pip at home\n", result)
    assert sorted(result.splitlines()) == sorted(text.splitlines())


def test_an_edit_that_would_change_an_alias_too_is_refused():
    text = "characters:\n  a: &fox a red fox\n  b: *fox\nscenes: [at home]\n"
    with pytest.raises(StoryloomError, match="text editor"):
        changed(text, lambda data: data["characters"].update(a="a cat"))
    assert "&fox" in changed(text, lambda data: data["scenes"].append("at night"))


WORDS = st.sampled_from(
    ["", "no", "null", "~", "1984", "a: b", "- x", "<<", "it's", "é 雪 🦊"]
) | st.text("ab #:-[]{},'\"\n|>&*!%@\\\u2028", max_size=12)
EDITS = st.tuples(
    st.sampled_from(["add", "remove", "move", "prompt", "caption", "title", "name", "seed"]),
    st.integers(0, 9),
    WORDS,
)


@settings(max_examples=150)
@given(st.sampled_from(LAYOUTS), st.lists(EDITS, min_size=1, max_size=4))
def test_any_edits_are_read_back_and_keep_every_comment(text, edits):
    kept = comments(text) - {"# Not a comment."}
    for kind, place, words in edits:
        data = deepcopy(read(text))
        scenes = data["scenes"]
        at = place % len(scenes)
        scene = scenes[at]
        if kind == "add":
            scenes.insert(at, {"prompt": words})
        elif kind == "move":
            scenes.append(scenes.pop(at))
        elif kind == "remove":
            del scenes[at : at + bool(scenes[1:])]
        elif kind == "title":
            data = {"title": words} | data | {"title": words}
        elif kind == "name":
            (_, first), *others = data["characters"].items()
            data["characters"] = {f"x{place}": first, **dict(others)}
        elif kind == "seed":
            data["settings"] = (data.get("settings") or {}) | {"seed": str(place)}
        else:
            scenes[at] = ({"prompt": scene} if isinstance(scene, str) else scene) | {kind: words}
        text = rewritten(text, data, FILE)
        assert read(text) == data
        assert all(comment in text for comment in kept)

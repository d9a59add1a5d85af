"""Prompts as people write them, on SDXL's real tokenizers."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from storyloom import Method, Story, StoryloomError, StoryloomWarning
from storyloom.backends.diffusers.text.window import window
from storyloom.planning.prompt import Prompt
from storyloom.story import Settings
from tests.shots import plan

CHARACTER = "a small grey otter with long whiskers in a yellow raincoat and wellingtons"


def shots_of(spec, character, scenes, **settings):
    return plan(
        Story.of(character, scenes).with_settings(Settings(**settings)),
        spec,
        Method.named("decorstory"),
    )


def assert_exact_spans(spec, tokenizers, prompt):
    """Each span holds the tokens of its own text, among those that the encoder is given."""
    for layout, backend in zip(spec.token_rows(prompt), tokenizers, strict=True):
        spans = layout.spans
        ids = backend(prompt.text, padding="max_length", truncation=True).input_ids
        for text, span in zip(prompt.segments, [spans.identity, *spans.scenes], strict=True):
            assert ids[span] == backend(text, add_special_tokens=False).input_ids
        padding = [backend.pad_token_id] * (76 - spans.end.start)
        assert ids[spans.end] == [backend.eos_token_id, *padding]


def test_a_long_story_keeps_character_and_scene_whole(sdxl_spec, sdxl_tokenizers):
    scenes = [
        f"splashing noisily through puddle {n} beside the zigzagging old quay" for n in range(24)
    ]
    shots = shots_of(sdxl_spec, CHARACTER, scenes)
    assert [shot.prompt.scenes[shot.target] for shot in shots] == scenes
    for shot in shots:
        assert shot.prompt.identity == CHARACTER
        assert len(shot.prompt.scenes) > 1
        assert_exact_spans(sdxl_spec, sdxl_tokenizers, shot.prompt)


def test_at_most_ten_scenes_share_a_prompt(sdxl_spec):
    shots = shots_of(sdxl_spec, "a fox", list("abcdefghijkl"))
    windows = ["".join(shot.prompt.scenes) for shot in shots]
    assert (windows[0], windows[6], windows[11]) == ("abcdefghij", "bcdefghijk", "cdefghijkl")


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), min_size=1), st.data())
def test_a_window_fits_and_has_no_room_for_another_neighbour(costs, data):
    def fits(scenes):
        inside = scenes.start >= 0 and scenes.stop <= len(costs) and len(scenes) <= 5
        return inside and all(sum(costs[k][e] for k in scenes) <= (60, 50)[e] for e in (0, 1))

    index = data.draw(st.integers(0, len(costs) - 1))
    near = window(index, costs, (60, 50), 5)
    assert index in near
    assert fits(near)
    assert not fits(range(near.start - 1, near.stop))
    assert not fits(range(near.start, near.stop + 1))


@pytest.mark.parametrize(
    ("character", "scenes"),
    [
        ("a fox", ["in the snow", "in the snow"]),
        ("a fox", ["in the snow at dawn", "in the snow"]),
        ("a sleeping cat", ["sleeping", "a sleeping cat"]),
        ("a fox", ["shouting hooray!!! on a hill", "by the sea"]),
        ("a fox!!!", ["!!!", "...and then", "'s"]),
        ("a fox", ["at door #4, holding a [red] kite (torn)", "by the sea"]),
    ],
)
def test_spans_are_exact(sdxl_spec, sdxl_tokenizers, character, scenes):
    for index, shot in enumerate(shots_of(sdxl_spec, character, scenes)):
        assert (shot.target, shot.prompt.text) == (index, " ".join([character, *scenes]))
        assert_exact_spans(sdxl_spec, sdxl_tokenizers, shot.prompt)


@pytest.mark.parametrize("scene", ["在雪地里跑", "at Zoë's café", "waving 🦊👋🏽", "в снегу"])
def test_other_scripts_have_exact_spans_and_a_warning(sdxl_spec, sdxl_tokenizers, scene):
    with pytest.warns(StoryloomWarning, match="only English") as caught:
        shots = shots_of(sdxl_spec, "a fox", [scene, "by the sea"])
    assert "scene 1" in str(caught[0].message)
    assert_exact_spans(sdxl_spec, sdxl_tokenizers, shots[0].prompt)


@given(st.lists(st.text("aZé雪🦊!'s.,#1 \u0301İ", max_size=5), min_size=2, max_size=4))
def test_spans_are_exact_for_any_text(sdxl_spec, sdxl_tokenizers, texts):
    identity, *scenes = (text.strip() or "x" for text in texts)
    assert_exact_spans(sdxl_spec, sdxl_tokenizers, Prompt(identity=identity, scenes=scenes))


def test_a_negative_without_guidance_is_not_dropped_silently(sdxl_spec):
    with pytest.warns(StoryloomWarning, match="no effect at guidance 1"):
        shots_of(sdxl_spec, "a fox", ["at home"], negative="blurry", guidance=1)


def test_the_end_token_cannot_be_typed(sdxl_spec):
    with pytest.raises(StoryloomError, match="encoder's own mark"):
        shots_of(sdxl_spec, "a fox", ["at <|endoftext|> home"])


@pytest.mark.filterwarnings("ignore::storyloom.StoryloomWarning")
def test_every_consistory_story_can_be_planned(sdxl_spec, sdxl_tokenizers, shared):
    groups = yaml.safe_load((shared / "benchmarks/consistory+.yaml").read_bytes())
    shots = [
        shot
        for stories in groups.values()
        for story in stories
        for shot in shots_of(sdxl_spec, f"{story['style']} {story['subject']}", story["settings"])
    ]
    assert len(shots) == 1100
    for prompt in {shot.prompt for shot in shots}:
        assert_exact_spans(sdxl_spec, sdxl_tokenizers, prompt)

"""A scene is its id, or else its exact prompt and cast."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyloom import Story
from storyloom.project.matching import match_scenes


def slots_after(scenes, slots=(), held=False):
    story = Story.parse({"characters": {"pip": "a fox", "bo": "an owl"}, "scenes": scenes})
    return match_scenes(story, slots, (), lambda _: held)


def origins(before, after, held=False):
    """For each scene of `after`, the index of the scene in `before` whose takes it gets."""
    old, _ = slots_after(before)
    indices = {slot.key: index for index, slot in enumerate(old)}
    return [indices.get(slot.key) for slot in slots_after(after, old, held)[0]]


@given(st.lists(st.sampled_from("abcdef"), min_size=1), st.data())
def test_any_insertion_and_reordering_keeps_every_scene_s_takes(before, data):
    after = data.draw(st.permutations([*before, "new", "newer"]))
    found = origins(before, after)
    assert sorted(k for k in found if k is not None) == list(range(len(before)))
    assert all(before[k] == scene for k, scene in zip(found, after, strict=True) if k is not None)


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["a", "b"], [{"id": "x", "prompt": "b"}], [1]),
        ([{"id": "x", "prompt": "a"}, "b"], ["b", {"id": "x", "prompt": "z"}], [1, 0]),
        ([{"id": "x", "prompt": "a"}], ["a", {"id": "x", "prompt": "z"}], [None, 0]),
        (["a", {"prompt": "a", "seed": 1}], [{"prompt": "a", "seed": 1}, "a"], [1, 0]),
        (["a", "in deep snow", "c"], ["a", "in the deep snow", "c"], [0, None, 2]),
        (
            [{"prompt": "a", "caption": "Morning."}],
            [{"prompt": "z", "caption": "Morning."}],
            [None],
        ),
        ([{"prompt": "at home", "cast": "pip"}], [{"prompt": "at home", "cast": "bo"}], [None]),
    ],
)
def test_edits(before, after, expected, held):
    assert origins(before, after, held) == expected


@pytest.mark.parametrize(("before", "after"), [(["a", "a"], ["a"]), (["a"], ["a", "a"])])
def test_a_lock_among_identical_scenes_is_not_placed_by_a_guess(before, after):
    old, _ = slots_after(before)
    matched, left = slots_after(after, old, held=True)
    assert not {slot.key for slot in matched} & {slot.key for slot in old}
    assert all(slot.unplaced for slot in left)

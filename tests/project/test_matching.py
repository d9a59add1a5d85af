import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyloom import Story
from storyloom.project.matching import match


def slots_after(scenes, slots=(), shelf=()):
    return match(
        Story.parse({"characters": {"pip": "a fox", "bo": "an owl"}, "scenes": scenes}),
        slots,
        shelf,
    )


def origins(before, after, locked=False):
    """For each scene of `after`, the index of the scene in `before` whose takes it gets."""
    old = [slot.model_copy(update={"locked": locked}) for slot in slots_after(before)[0]]
    indices = {slot.key: index for index, slot in enumerate(old)}
    return [indices.get(slot.key) for slot in slots_after(after, old)[0]]


@given(st.lists(st.sampled_from("abcdef"), min_size=1), st.data())
def test_any_insertion_and_reordering_keeps_every_scene_s_takes(before, data):
    after = data.draw(st.permutations([*before, "new", "newer"]))
    found = origins(before, after)
    assert sorted(k for k in found if k is not None) == list(range(len(before)))
    assert all(before[k] == scene for k, scene in zip(found, after, strict=True) if k is not None)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["a", "in deep snow", "c"], ["a", "in the snow", "c"], [0, 1, 2]),
        (["a", "in deep snow"], ["a", "new", "in the snow"], [0, None, 1]),
        (["a", "in snow"], ["a", "at sea"], [0, None]),
        (["a", "b"], [{"id": "x", "prompt": "b"}], [1]),
        ([{"id": "x", "prompt": "a"}, "b"], ["b", {"id": "x", "prompt": "z"}], [1, 0]),
        ([{"prompt": "a", "caption": "Hi"}, "b"], ["b", {"prompt": "z", "caption": "Hi"}], [1, 0]),
        (["a", {"prompt": "a", "seed": 1}], [{"prompt": "a", "seed": 1}, "a"], [1, 0]),
    ],
)
def test_edits(before, after, expected):
    assert origins(before, after) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["Pip in the snow"], ["Pip in the city"], [None]),
        (["Pip in the snow"], ["Bo in the snow", "Pip in the deep snow"], [None, 0]),
        ([{"prompt": "at home", "cast": "pip"}], [{"prompt": "at home", "cast": "bo"}], [None]),
        (
            [{"prompt": "in snow", "caption": "TODO"}],
            [{"prompt": "at sea", "caption": "TODO"}],
            [None],
        ),
        (
            [{"id": "a", "prompt": "in the snow"}],
            [{"id": "b", "prompt": "in the deep snow"}],
            [None],
        ),
    ],
)
def test_a_new_scene_does_not_inherit_a_lock(before, after, expected):
    assert origins(before, after, locked=True) == expected

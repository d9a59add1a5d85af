from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyloom.story.editing.conflicts import is_settled, with_incoming
from storyloom.story.editing.long_form import long_form, value_at
from storyloom.story.editing.merge import merge

BASE = long_form(
    {
        "title": "Days",
        "characters": {"pim": "an otter", "bo": "an owl"},
        "scenes": [
            {"id": "a", "prompt": "at home", "caption": {"en": "Hello", "fr": "Salut"}},
            {"id": "b", "prompt": "by the sea", "dialogue": ["Pim: Cold."]},
            {"id": "c", "prompt": "at night"},
        ],
    }
)


def put(path, value):
    def change(story):
        if path[:-1] == ("scenes",):
            story["scenes"] = [scene for scene in story["scenes"] if scene["id"] != path[-1]]
        elif value is None:
            del value_at(story, path[:-1])[path[-1]]
        else:
            value_at(story, path[:-1])[path[-1]] = value

    return change


def order(ids):
    def change(story):
        by_id = {scene["id"]: scene for scene in story["scenes"]}
        story["scenes"] = [by_id.get(key, {"id": key, "prompt": key}) for key in ids]

    return change


def edited(*changes):
    story = deepcopy(BASE)
    for change in changes:
        change(story)
    return story


def ids(story):
    return "".join(scene["id"] for scene in story["scenes"])


def test_changes_to_different_values_are_all_kept():
    stored = [put(("title",), "Nights"), put(("scenes", "a", "caption", "en"), "Hi"), order("abxc")]
    incoming = [put(("scenes", "a", "caption", "fr"), "Bonjour"), put(("settings", "seed"), "3")]
    merged = merge(BASE, edited(*stored), edited(*incoming))
    assert (merged.data, merged.conflicts) == (edited(*stored, *incoming), [])


@pytest.mark.parametrize(
    ("stored", "incoming", "expected"),
    [
        ("abxc", "cab", "cabx"),
        ("cab", "aybc", "cayb"),
        ("axbc", "ayb", "axyb"),
        ("bac", "bac", "bac"),
    ],
)
def test_an_added_scene_stays_after_the_one_that_it_follows(stored, incoming, expected):
    merged = merge(BASE, edited(order(stored)), edited(order(incoming)))
    assert (ids(merged.data), merged.conflicts) == (expected, [])


@pytest.mark.parametrize(
    ("stored", "incoming", "path"),
    [
        (put(("title",), "One"), put(("title",), "Two"), ("title",)),
        (put(("title",), None), put(("title",), "Two"), ("title",)),
        (put(("scenes", "b"), None), put(("scenes", "b", "notes"), "x"), ("scenes", "b")),
        (put(("scenes", "b", "notes"), "x"), put(("scenes", "b"), None), ("scenes", "b")),
        (
            put(("characters", "bo", "seed"), "3"),
            put(("characters", "bo"), None),
            ("characters", "bo"),
        ),
        (order("bac"), order("acb"), ("scenes",)),
    ],
)
def test_a_conflict_keeps_the_stored_value_and_can_give_the_incoming_one(stored, incoming, path):
    merged = merge(BASE, edited(stored), edited(incoming))
    [conflict] = merged.conflicts
    assert (merged.data, conflict.path) == (edited(stored), path)
    assert not is_settled(merged.data, conflict)
    assert with_incoming(merged.data, conflict) == edited(incoming)
    assert is_settled(edited(incoming), conflict)


def test_a_prompt_is_not_joined_to_a_cast_that_was_chosen_for_another():
    stored = edited(put(("scenes", "c", "cast"), ["pim"]))
    merged = merge(BASE, stored, edited(put(("scenes", "c", "prompt"), "Bo at night")))
    assert merged.data == stored
    assert [conflict.incoming for conflict in merged.conflicts] == ["Bo at night"]


def test_an_empty_box_is_the_same_as_no_value():
    base = edited(put(("scenes", "c", "notes"), ""))
    incoming = edited(put(("scenes", "c", "notes"), "Slowly"))
    merged = merge(base, BASE, incoming)
    assert (merged.data, merged.conflicts) == (incoming, [])


def test_a_renamed_character_keeps_its_place():
    incoming = BASE | {
        "characters": {"Rusty": {"description": "an otter"}, "bo": {"description": "an owl"}}
    }
    merged = merge(BASE, edited(put(("characters", "bo", "seed"), "3")), incoming)
    assert list(merged.data["characters"]) == ["Rusty", "bo"]


def test_two_placings_of_a_balloon_are_a_conflict():
    def placed(x):
        speech = {"speaker": "Pim", "text": "Cold.", "balloon": [x, "0.1"]}
        return edited(put(("scenes", "b", "dialogue"), [speech]))

    assert len(merge(BASE, placed("0.2"), placed("0.8")).conflicts) == 1


@st.composite
def sides(draw, mark):
    """An edit of the base, in which every new value is unique and has the mark."""
    story = edited(order(draw(st.lists(st.sampled_from(["a", "b", "c", mark]), unique=True))))
    for scene in story["scenes"]:
        for key in draw(st.sets(st.sampled_from(["prompt", "cast", "caption", "notes"]))):
            scene[key] = f"{mark} {scene['id']} {key}"
    return story


@given(sides("STORED"), sides("INCOMING"))
def test_no_edit_is_ever_dropped(stored, incoming):
    merged = merge(BASE, stored, incoming)
    offered = [conflict.incoming for conflict in merged.conflicts]
    for side, mark, kept in (
        (stored, "STORED", merged.data),
        (incoming, "INCOMING", merged.data | {"offered": offered}),
    ):
        for scene in side["scenes"]:
            assert all(repr(value) in repr(kept) for value in scene.values() if mark in value)
    assert merge(BASE, BASE, incoming).data["scenes"] == incoming["scenes"]
    assert merge(BASE, merged.data, incoming).data == merged.data

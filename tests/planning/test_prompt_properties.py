"""Whatever the descriptions, a prompt has no broken phrase and loses no word of the author's."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from storyloom import Method, Story
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.plan import plan_story

MODEL = Capabilities(methods=("plain", "reference"), max_references=4)
OPENINGS = ["a", "a small", "a 7-year-old", "a very old, grey", "an excitable", "the last"]
# Each is one subject, whatever its first word may suggest.
SUBJECTS = [
    "girl", "farmer", "robot", "otter", "polar bear", "glorp", "fox terrier", "lighthouse keeper",
    "bear cub", "queen bee", "sea-witch", "toy soldier", "dog walker", "duckling", "king crab",
]  # fmt: skip
DETAILS = [
    "", ".", " made of tin", " about seven", ", curly hair, freckles", " (age:7)",
    " named after rain",
    " with brown skin and a red duffle coat", " in a black and white scarf", " who never smiles",
    " riding a bike", " aged 60, heavy, immaculate in a grey uniform", " -- tall and thin",
    " wearing boots and round glasses", " from the north", ": bald, kind", " covered in moss",
]  # fmt: skip
PROMPTS = [
    "Ada waves at Tik", "Ada and Tik dance", "Tik asleep in Ada's bed", "little Ada hugs Tik.",
    "rain on Ada, while Tik laughs", "Ada's hat lands on Tik!", "Snow falls on Tik and Ada",
    "Ada gives Tik a cake (age:7)--", "At Rosehill, Ada follows Tik to Rosehill's gate",
]  # fmt: skip
OUTFITS = [None, "in striped pyjamas", "wearing a yellow raincoat", "green wellies"]
SMALL_WORDS = {"a", "an", "the", "s", "and", "in", "with", "wearing"}
CLOTHES = {"red", "duffle", "coat", "black", "white", "scarf", "boots", "grey", "uniform"}
BROKEN = re.compile(
    r"\b(?:an?|the) (?:an?|the|in|with|of|and|made|about|seven|freckles|their|its)\b"
    r"|\b(?:an?|the|of|with|in|and)(?:[,.]|$)|, ?[,.]|\.,|\. and\b|  |\band (?:and|in|with)\b"
    r"|\b(?:coat|scarf|pyjamas|tin|bike|glasses|moss)'s"
)

descriptions = st.builds("{} {}{}".format, *map(st.sampled_from, (OPENINGS, SUBJECTS, DETAILS)))
examples = given(descriptions, descriptions, st.sampled_from(PROMPTS), st.sampled_from(OUTFITS))


def text_for(method, ada, tik, prompt, outfit):
    story = Story.parse(
        {
            "characters": {"Ada": ada, "Tik": tik},
            "places": {"Rosehill": "a cottage with a blue door"},
            "scenes": [{"prompt": prompt, "characters": {"Ada": outfit} if outfit else {}}],
        }
    )
    words = plan_story(story, MODEL, Method.named(method)).scene_shots[0].prompt.words()
    assert set(words.weights) == {1}
    return words.text


def words_of(*texts):
    return set(re.findall(r"\w+", " ".join(filter(None, texts)).lower())) - SMALL_WORDS


@settings(max_examples=400, derandomize=True, deadline=None)
@examples
def test_clip_s_prompts(ada, tik, prompt, outfit):
    text = text_for("plain", ada, tik, prompt, outfit)
    assert not BROKEN.search(text)
    assert tik.rstrip(".") in text
    names = {"ada", "tik", "rosehill"}
    replaced = CLOTHES if outfit else set()
    assert words_of(ada) - replaced <= words_of(text)
    assert words_of(prompt, outfit) - names <= words_of(text)
    assert names.isdisjoint(words_of(text))


@settings(max_examples=400, derandomize=True, deadline=None)
@examples
def test_the_prompts_of_a_model_that_takes_references(ada, tik, prompt, outfit):
    text = text_for("reference", ada, tik, prompt, outfit)
    assert not BROKEN.search(text)
    assert f"The scene: {prompt}" in text
    assert f"shows Tik: {tik}" in text
    replaced = CLOTHES if outfit else set()
    assert words_of(ada, outfit) - replaced <= words_of(text)

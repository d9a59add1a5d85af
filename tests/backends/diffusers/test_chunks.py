"""Chunks, spans, windows and warnings for long and weighted prompts, on SDXL's real tokenizers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyloom import StoryloomError
from storyloom.planning.prompt import Prompt
from tests.backends.diffusers.test_fitting import shots_of
from tests.backends.remedies import warned_with


def chunks_of(spec, text):
    return [chunk.text for chunk in spec.chunks(Prompt(identity=text))]


@pytest.mark.parametrize(
    ("text", "chunks"),
    [
        ("snow " * 74 + "ice", ["snow " * 74 + "ice"]),
        ("snow " * 75 + "ice", ["snow " * 74 + "snow", "ice"]),
        ("snow " * 74 + "zigzagging", ["snow " * 73 + "snow", "zigzagging"]),
        ("snow " * 71 + "!!! ice sea", ["snow " * 71 + "!!! ice", "sea"]),  # the second tokenizer
        ("snow " * 53 + "ice," + "sea " * 21, ["snow " * 53 + "ice,", "sea " * 20 + "sea"]),
        (
            "snow " * 52 + "ice, " + "sea " * 22,
            ["snow " * 52 + "ice, " + "sea " * 20 + "sea", "sea"],
        ),
        ("BREAK a fox BREAK, snow BREAK", ["a fox", "snow"]),
        ("", [""]),
    ],
    ids=range(8),
)
def test_a_chunk_ends_at_a_break_a_late_comma_or_a_word(sdxl_spec, text, chunks):
    assert chunks_of(sdxl_spec, text) == chunks


def test_text_without_spaces_is_divided_and_none_is_lost(sdxl_spec):
    text = "在雪地里跑" * 30
    assert "".join(chunks_of(sdxl_spec, text)) == text
    for layout in sdxl_spec.token_rows(Prompt(identity=text)):
        assert max(layout.counts) <= 75 < sum(layout.counts)


# Each is as typed, as read, and its weight.
PHRASES = st.sampled_from(
    [
        *((text, text, 1) for text in ("fox", "hooray!!!", "snow,", "Zoë's 雪🦊", "(torn)")),
        ("zigzagging far away " * 4 + "again", "zigzagging far away " * 4 + "again", 1),
        ("(red fox:1.3)", "red fox", 1.3),
        ("(old!!! oak)0.5", "old!!! oak", 0.5),
        ("fox BREAK fox", "fox fox", 1),
    ]
)


@given(st.lists(st.lists(PHRASES, min_size=1, max_size=12), min_size=2, max_size=4))
def test_spans_and_weights_are_exact_across_chunks(sdxl_spec, sdxl_tokenizers, segments):
    identity, *scenes = (" ".join(typed for typed, _, _ in phrases) for phrases in segments)
    layouts = sdxl_spec.token_rows(Prompt(identity=identity, scenes=scenes))
    for layout, backend in zip(layouts, sdxl_tokenizers, strict=True):
        spans = layout.spans
        rows = []
        for chunk in layout.chunks:
            ids = backend(chunk.text, padding="max_length", truncation=True).input_ids
            weights = [1] * 77
            for span, weight in layout.weights(chunk):
                weights[span] = [weight] * len(weights[span])
            rows += zip(ids, weights, strict=True)
        assert sorted(layout.order) == list(range(len(rows)))
        rows = [rows[k] for k in layout.order]
        for phrases, span in zip(segments, [spans.identity, *spans.scenes], strict=True):
            assert rows[span] == [
                (token, weight)
                for _, text, weight in phrases
                for token in backend(text, add_special_tokens=False).input_ids
            ]
        assert set(rows[spans.end]) <= {(backend.eos_token_id, 1), (backend.pad_token_id, 1)}
        starts = [rows[0], *rows[spans.end.stop :]]
        assert starts == [(backend.bos_token_id, 1)] * len(layout.chunks)


@pytest.mark.parametrize(
    ("character", "scenes", "sizes"),
    [
        ("a fox", ["at home", "in town", "snow " * 80, "at sea"], [2, 2, 1, 1]),
        ("a fox", ["at home", "in town", "snow BREAK ice"], [2, 2, 1]),
        ("red " * 80 + "fox", ["snow " * 30] * 3, [2, 2, 2]),
        ("red " * 70 + "fox BREAK", ["snow " * 25] * 3, [3, 3, 3]),
        ("a fox", ["(snow:1.1) " * 24] * 3, [3, 3, 3]),
    ],
    ids=range(5),
)
def test_a_window_stays_in_the_identity_s_last_chunk(sdxl_spec, character, scenes, sizes):
    shots = shots_of(sdxl_spec, character, scenes)
    assert [len(shot.prompt.scenes) for shot in shots] == sizes


@pytest.mark.parametrize(
    ("scene", "negative", "message"),
    [
        ("ox " * 1199, None, "scene 1 .* 1201 tokens, and the limit is 16 chunks of up to 75"),
        ("at home", "ox " * 1201, "the negative prompt does not fit"),
        ("ice BREAK " * 17, None, "fewer BREAKs"),
        ("BREAK", None, "only BREAK"),
    ],
    ids=range(4),
)
def test_what_cannot_be_encoded_is_refused(sdxl_spec, scene, negative, message):
    with pytest.raises(StoryloomError, match=message):
        shots_of(sdxl_spec, "a fox", [scene], negative=negative)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ("in __places__", "at random"),
        ("in {snow|rain}", "at random"),
        ("in [snow:rain:0.4]", "switch or blend"),
        ("in [snow|rain]", "switch or blend"),
        ("[NC] a hill", "cast: "),
        ("waving at [Nils]", "without brackets"),
        ("on a COFFEE BREAK", "commas round BREAK"),
        *((text, "For a weight") for text in ("reading C++", "(fog)-- and ice", "(red:2)")),
        *((text, "For a weight") for text in ("(red:-1)", "red:1.3)", "(ice), (red:1.3)")),
        *((text, "For a weight") for text in ("(red:1,3)", "(red:+1.3)", "(red\uff1a1.3)")),
        ("(red:2.5)", "over 2"),
        ("in snow AND a dog", "does not blend"),
    ],
)
def test_what_is_not_read_or_is_doubtful_gets_one_warning(sdxl_spec, scene, message):
    with warned_with(f"scene 1.*{message}"):
        [shot] = shots_of(sdxl_spec, "a fox", [scene])
    assert shot.prompt.scenes == (scene,)


@pytest.mark.parametrize("tag", ["<lora:ink:0.8>", "embedding:bad_hands"])
def test_a_tag_that_asks_for_an_add_on_is_refused(sdxl_spec, tag):
    with pytest.raises(StoryloomError, match=f"scene 1.* has '{tag}', but a prompt cannot load"):
        shots_of(sdxl_spec, "a fox", [f"in snow, {tag}"])


def test_clear_syntax_and_clear_text_get_no_warning(sdxl_spec):
    scenes = [
        "(at 3:30) -- a B+ (torn) (age:7)",
        r"C\+\+ \{a|b\} \[NC\]",
        "((red)) BREAK pines++, fog--",
    ]
    assert len(shots_of(sdxl_spec, "a fox", scenes, negative="ox " * 1200)) == 3

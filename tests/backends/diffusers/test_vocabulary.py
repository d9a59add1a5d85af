"""Tokens and configs that are read without torch, against transformers' and diffusers' own."""

import subprocess
import sys

import pytest
from diffusers.loaders import TextualInversionLoaderMixin
from hypothesis import example, given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from storyloom.backends.diffusers.families.encoders import Clip
from storyloom.backends.diffusers.loading.source import locate
from storyloom.backends.diffusers.text.vocabulary import read_clip, read_qwen, read_t5
from storyloom.builtin import MODEL_FOLDER
from storyloom.story import Settings

READERS = {
    "sdxl/tokenizer": read_clip,
    "sdxl/tokenizer_2": read_clip,
    "sd15/tokenizer": read_clip,
    "sd3/tokenizer_2": read_clip,
    "sd3/tokenizer_3": read_t5,
    "flux-schnell/tokenizer_2": read_t5,
    "flux2-klein-4b/tokenizer": read_qwen,
    MODEL_FOLDER / "tokenizer": read_clip,
}
PIECES = [
    *" \t\n\u00a0!,.-—'’1٣ßİﬁ雪🦊",  # noqa: RUF001
    *("  ", "Fox", "zigzagging", "'s", "'LL", "1984", "e\u0301", "?!", "<think>", "<|im_end|>"),
    *("</s>", "<extra_id_7>", "<|endoftext|>", "<|StartOfText|>"),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=20).map("".join)


@pytest.fixture(scope="module", params=READERS, ids=lambda name: str(name)[-24:])
def both(request, shared):
    folder = shared / "architectures" / request.param
    return READERS[request.param](folder).backend, AutoTokenizer.from_pretrained(folder)


@settings(max_examples=150)
@given(TEXTS)
@example("".join(PIECES))
def test_tokens_and_offsets_are_those_of_transformers(both, text):
    ours, stock = both
    ours.no_padding()
    ours.no_truncation()
    encoded = ours.encode(text, add_special_tokens=False)
    expected = stock(text, add_special_tokens=False, return_offsets_mapping=True)
    assert (encoded.ids, encoded.offsets) == (expected.input_ids, expected.offset_mapping)


def test_an_inversion_counts_as_the_pipeline_writes_it_out():
    stock = AutoTokenizer.from_pretrained(MODEL_FOLDER / "tokenizer")
    ours = Clip("", "").tokenizer(read_clip(MODEL_FOLDER / "tokenizer"), {})
    for tokenizer in (stock, ours.vocabulary.backend):
        tokenizer.add_tokens(["<pim>", "<pim>_1", "<pim>_2", "bobo"])
    for text in ("a <pim>, and <pim>", "bobo<pim>s", "a fox"):
        written_out = TextualInversionLoaderMixin().maybe_convert_prompt(text, stock)
        assert ours.count(text) == len(stock.tokenize(written_out))


@pytest.mark.parametrize("model", ["sdxl", "sd15", "sd3", "playground-v2.5", "flux2-klein-4b"])
def test_a_scheduler_s_config_says_what_the_built_one_does(shared, model):
    source = locate(Settings(model=str(shared / "architectures" / model)))
    built = source.scheduler
    assert source.scheduler_config.kind == type(built).__name__
    assert source.scheduler_config.prediction_type == built.config.get("prediction_type")


@pytest.mark.parametrize("model", ["builtin", "sdxl", "flux2-klein-4b"])
def test_check_needs_no_torch(shared, tmp_path, model):
    if model != "builtin":
        model = shared / "architectures" / model
    program = (
        "import sys; sys.modules.update(torch=None, diffusers=None, transformers=None);"
        "from storyloom.cli import main; main()"
    )
    arguments = ["check", "--character=a red fox", "--scene=at home", "--details", "--model", model]
    command = [sys.executable, "-c", program, *arguments]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (run.returncode, run.stderr) == (0, "")
    assert "  tokens: " in run.stdout

"""A few real questions to a small model's trained weights."""

import subprocess
import sys

import pytest
from PIL import Image

from storyloom.errors import StoryloomError
from storyloom.vision.local import LocalEyes
from tests.conftest import ONLINE
from tests.missing import skip_or_fail_in_ci

MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
BLANK = Image.new("RGB", (8, 8))


@pytest.fixture(scope="session")
def smolvlm():
    """Puts the real SmolVLM in the hub's cache."""
    program = (
        "from huggingface_hub import snapshot_download as get;"
        f"get('{MODEL}', allow_patterns=['*.json', '*.txt', '*.safetensors'])"
    )
    if subprocess.run([sys.executable, "-c", program], env=ONLINE, capture_output=True).returncode:
        skip_or_fail_in_ci(f"needs {MODEL}, which could not be downloaded")


def test_each_answer_is_about_its_own_picture_and_question(smolvlm, shared, capfd):
    eyes = LocalEyes(MODEL, None)
    blue = Image.open(shared / "pictures/dragon/3.jpg")
    purple = Image.open(shared / "pictures/dragon/2.jpg")
    colour = "What color is the dragon? Answer briefly."
    assert eyes.answer(blue, colour) == "Blue."
    assert eyes.answer(purple, colour) == "Purple."
    assert eyes.answer(blue, "Is the dragon purple? Answer yes or no.") == "No."
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("model", "device", "reason"),
    [
        ("nobody/nothing", None, "it is not downloaded"),
        ("a b/c/d", None, "neither a folder nor a hub id"),
        ("./missing", None, "not a folder that holds a config.json"),
        (MODEL, "abacus", "there is no device 'abacus'"),
    ],
)
def test_a_model_that_cannot_be_had_fails_at_its_first_question(model, device, reason):
    eyes = LocalEyes(model, device)
    with pytest.raises(StoryloomError, match=reason):
        eyes.answer(BLANK, "What is this?")


def test_another_kind_of_model_is_refused_without_its_path(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(StoryloomError, match="a bert model, which does not answer") as raised:
        LocalEyes(str(tmp_path), None).answer(BLANK, "What is this?")
    assert str(tmp_path) not in str(raised.value)


def test_a_models_own_code_is_never_run(tmp_path):
    config = '{"model_type": "novel", "auto_map": {"AutoConfig": "code.Config"}}'
    (tmp_path / "config.json").write_text(config)
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(StoryloomError, match="needs code of its own"):
        LocalEyes(str(tmp_path), None).answer(BLANK, "What is this?")
    assert not (tmp_path / "ran").exists()

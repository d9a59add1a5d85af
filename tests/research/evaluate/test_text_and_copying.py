import json
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image, ImageOps
from transformers import (
    AutoTokenizer,
    SiglipConfig,
    SiglipImageProcessorPil,
    SiglipModel,
)

from storyloom.builtin import MODEL_FOLDER
from storyloom.builtin.scenery import backdrop
from storyloom.research.evaluate.choices import MODELS
from storyloom.research.evaluate.encoders import Dino


def test_siglip_t_is_the_model_s_own_cosine(author, monkeypatch):
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL_FOLDER / "tokenizer")
    small = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    text = small | {"vocab_size": len(tokenizer)}
    model = SiglipModel(SiglipConfig(text_config=text, vision_config=small)).eval()
    processor = SiglipImageProcessorPil()
    for part in (model, tokenizer, processor):
        part.save_pretrained("siglip")
    monkeypatch.setitem(MODELS, "siglip-t", "siglip")
    Path("s").mkdir()
    image = backdrop("sea").convert("RGB")
    image.save("s/01_by the sea.png")
    ids = tokenizer(
        ["by the sea"], padding="max_length", max_length=64, return_tensors="pt"
    ).input_ids
    output = model(input_ids=ids, **processor([image], return_tensors="pt"))
    scores = json.loads(author("score", "s", "--metrics=siglip-t", "--json", "--device=cpu"))[
        "mean"
    ]
    assert scores == pytest.approx(
        {"siglip-t": (output.image_embeds @ output.text_embeds.T).item()}, abs=1e-6
    )


def test_a_pasted_subject_wins_on_identity_and_is_caught_by_copying(author, shared, dinov2):
    Path("real").mkdir(), Path("pasted").mkdir()
    for number in (1, 3):
        shutil.copy(shared / f"pictures/dragon/{number}.jpg", "real")
    source = Image.open("real/1.jpg")
    source.save("pasted/1.png")
    [mask] = Dino(MODELS["dino"], torch.device("cpu")).masks([source])
    size = (source.width * 4 // 5, source.height * 4 // 5)
    subject = ImageOps.mirror(source.resize(size))
    mask = ImageOps.mirror(mask.resize(size))
    other = backdrop("forest").convert("RGB").resize(source.size)
    other.paste(subject, (20, 40), mask)
    other.save("pasted/2.png")
    real, pasted = json.loads(author("score", "real", "pasted", "--json"))["folders"]
    assert pasted["diversity"] > 0.2
    assert real["copying"] < 0.45 < 0.7 < pasted["copying"]

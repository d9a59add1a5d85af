import json
from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate import cpu_offload
from PIL import Image

from storyloom import Story, StoryloomError
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.training import Learner
from storyloom.builtin.scenery import backdrop
from storyloom.research.baselines.chosen_one import most_cohesive
from storyloom.research.baselines.learning import new_learner, nouns_of
from storyloom.research.problems import ResearchProblem
from tests.tiny import save_ip_adapter, tiny_sd15, tiny_sdxl


def pixels(folder):
    return [Image.open(file).tobytes() for file in sorted(Path(folder).glob("*.png"))]


@pytest.mark.filterwarnings("ignore:This model draws best near")
def test_ip_adapter_is_the_stock_pipeline_given_the_first_picture(author, tmp_path, dinov2):
    stock = tiny_sdxl()
    stock.save_pretrained("model")
    save_ip_adapter(stock, tmp_path)
    Path("s.txt").write_text("a fox\nat home\nat sea")
    flags = [
        "--model=model",
        "--ip-adapter=ip.safetensors",
        "--steps=2",
        "--size=32x32",
        "--device=cpu",
    ]
    author(
        "bench",
        "s.txt",
        "--out=out",
        "--methods=ip-adapter:weight=0.9",
        "--metrics=copying",
        *flags,
    )

    def drawn(prompt, **more):
        seed = torch.Generator().manual_seed(42)
        return stock(
            prompt, num_inference_steps=2, width=32, height=32, generator=seed, **more
        ).images[0]

    first = drawn("a fox at home")
    stock.load_ip_adapter(str(tmp_path), "", "ip.safetensors")
    stock.set_ip_adapter_scale(0.9)
    second = drawn("a fox at sea", ip_adapter_image=first)
    assert pixels("out/ip-adapter_weight=0.9/001") == [first.tobytes(), second.tobytes()]


@pytest.mark.parametrize(("make", "rank"), [(tiny_sdxl, 0), (tiny_sd15, 2)])
def test_learning_changes_only_its_own_word_and_leaves_no_trace(make, rank, monkeypatch):
    monkeypatch.setattr("storyloom.backends.diffusers.training._LARGE", 0)
    pipe = make()
    learner = Learner(Backbone(pipe), ["fox"], rank, 0)

    def drawn(prompt):
        seed = torch.Generator().manual_seed(0)
        return (
            pipe(prompt, num_inference_steps=1, width=16, height=16, generator=seed)
            .images[0]
            .tobytes()
        )

    fox, owl = drawn("a fox"), drawn("an owl")
    with learner.applied():
        assert drawn("a fox") == fox
        learner.learn("a fox", [backdrop("sea").convert("RGB").resize((16, 16))], 3, 1, 0.1, 0.1)
        assert (drawn("a fox") == fox, drawn("an owl") == owl) == (False, not rank)
    assert (drawn("a fox"), drawn("an owl")) == (fox, owl)
    assert all(weight.grad is None and weight.requires_grad for weight in pipe.unet.parameters())


def test_an_offloaded_model_cannot_learn():
    pipe = tiny_sd15()
    cpu_offload(pipe.unet, torch.device("cpu"))
    with pytest.raises(StoryloomError) as refused:
        new_learner(Backbone(pipe), ["fox"], rank=0, seed=0)
    assert refused.value.problem.kind is ResearchProblem.MODEL_IS_OFFLOADED


def test_each_character_learns_a_word_of_its_own():
    looks = {
        "Al": "A middle-aged man, short hair, blue shirt",
        "Bo": "an old man",
        "Cy": "a jar filled with stars",
    }
    story = Story.parse({"characters": looks, "scenes": ["Al, Bo and Cy at home"]})
    assert nouns_of(story) == {"Al": "aged", "Bo": "old", "Cy": "jar"}


def test_the_tightest_cluster_is_chosen_unless_it_is_too_small():
    random = np.random.default_rng(0)
    groups = [(0, 3, 30), (500, 0.5, 28), (-900, 0.01, 2)]
    embeddings = np.concatenate([random.normal(at, spread, (n, 4)) for at, spread, n in groups])
    assert most_cohesive(embeddings, 20, 0) == list(range(30, 58))


def test_the_learnt_methods_are_rows_that_resume_and_leave_the_model_as_it_was(author, dinov2):
    learnt = [
        "textual-inversion:steps=2:rate=0.1",
        "chosen-one:pictures=2:rounds=1:steps=2:rate=0.01",
    ]
    run = ("bench", "builtin", "--limit=1", "--steps=2", "--out=out")
    printed = author(*run, f"--methods=plain,{','.join(learnt)}")
    first = json.loads(Path("out/results.json").read_text())
    plain, *trained = (row["folder"] for row in first["stories"])
    drawn = [pixels(f"out/{folder}") for folder in (f"{plain}/frames", *trained)]
    assert len({picture for story in drawn for picture in story}) >= 3 * len(set(drawn[0]))
    assert printed.count("written from its paper") == 2
    author(*run, f"--methods=plain,{','.join(learnt)}")
    assert json.loads(Path("out/results.json").read_text()) == first
    author(*run[:-1], "--out=after", "--methods=plain")
    assert pixels("after/plain/001/frames") == drawn[0]


def test_a_story_that_a_method_cannot_learn_fails_with_the_reason(storyloom):
    run = storyloom("bench", "builtin:pairs", "--limit=1", "--out=out", "--methods=chosen-one")
    assert "learns one character, not 2" in run.err
    assert (
        "Did you mean 'steps'"
        in storyloom("bench", "builtin", "--out=o", "--methods=chosen-one:step=1").err
    )

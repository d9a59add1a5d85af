"""The Chosen One (Avrahami et al., 2024): learns the most cohesive cluster of its own pictures."""

import warnings
from typing import ClassVar

import numpy as np
from PIL.Image import Image
from pydantic import Field
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import pdist

from storyloom.backends.diffusers.quiet import quiet
from storyloom.drawing.runner import Runner
from storyloom.errors import StoryloomError
from storyloom.methods import Method
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot, hashed_seed
from storyloom.research.baselines.baseline import Baseline, backend_of, rendered
from storyloom.research.baselines.learning import new_learner, nouns_of
from storyloom.research.baselines.textual_inversion import shot_of
from storyloom.research.evaluate.choices import MODELS
from storyloom.research.evaluate.encoders import Dino
from storyloom.story import Story

Array = np.typing.NDArray[np.floating]


class ChosenOne(Baseline):
    verified: ClassVar[str] = (
        "written from its paper; its effect was measured on builtin-stage only"
    )
    pictures: int = Field(128, ge=2, le=1024)
    """How many are drawn in each round."""
    cluster: int = Field(20, ge=2)
    """The usual size of a cluster. One of under a quarter of that is passed over."""
    rounds: int = Field(10, ge=1, le=100)
    convergence: float = Field(0.8, ge=0, le=1)
    """It stops once the pictures' mean squared distance is this share of the first round's."""
    steps: int = Field(500, ge=1, le=100_000)
    batch: int = Field(1, ge=1, le=64)
    rate: float = Field(3e-5, gt=0, le=1)
    word_rate: float = Field(3e-5, gt=0, le=1)
    """The learning rate of the word's embedding. `rate` is the LoRA's."""
    rank: int = Field(4, ge=1, le=128)

    def _draw(self, story: Story, runner: Runner) -> list[Image]:
        shots = runner.plan(story).scene_shots
        nouns = nouns_of(story)
        if len(nouns) != 1:
            raise StoryloomError(f"The Chosen One learns one character, not {len(nouns)}.")
        [name] = nouns
        portrait = shot_of(name, story, runner)
        seed = shots[0].sampling.seed
        text = portrait.prompt.words().text
        alone = Shot(
            prompt=Prompt(identity="", scenes=(text,)), method=Method(), sampling=portrait.sampling
        )
        with quiet():
            dino = Dino(MODELS["dino"], backend_of(runner).model.device)
        learner = new_learner(backend_of(runner).model.backbone, nouns.values(), self.rank, seed)
        spreads = []
        with learner.applied():
            for number in range(self.rounds):
                seeds = [hashed_seed(seed, f"{number} {k}") for k in range(self.pictures)]
                pictures = rendered(runner, list(map(alone.with_seed, seeds)))
                embeddings = np.concatenate([dino.embed([picture]).numpy() for picture in pictures])
                spreads.append(pdist(embeddings, "sqeuclidean").mean())
                chosen = [pictures[k] for k in most_cohesive(embeddings, self.cluster, seed)]
                learner.learn(text, chosen, self.steps, self.batch, self.word_rate, self.rate)
                if spreads[-1] < self.convergence * spreads[0]:
                    break
            return rendered(runner, shots)


def most_cohesive(embeddings: Array, usual_size: int, seed: int) -> list[int]:
    """The members of the K-means++ cluster with the least mean squared distance to its centre."""
    count = max(1, len(embeddings) // usual_size)
    with warnings.catch_warnings(action="ignore"):  # of an empty cluster
        _, labels = kmeans2(embeddings, count, minit="++", seed=np.random.default_rng(seed))
    clusters = [np.flatnonzero(labels == label) for label in range(count)]
    least_size = max(2, min(usual_size, len(labels)) / 4)
    large = [members for members in clusters if len(members) >= least_size]
    tightest = min(large, key=lambda members: embeddings[members].var(0).sum())
    return [int(member) for member in tightest]

"""Scores stories by averaging pairs within each story, and then stories with equal weight."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor

from storyloom.backends.diffusers.loading.hub import reason
from storyloom.backends.diffusers.quiet import quiet
from storyloom.errors import listed, warn
from storyloom.research.evaluate import metrics
from storyloom.research.evaluate.choices import (
    EXACT,
    MASKED,
    MODELS,
    PAIR_METRICS,
    READ_METRICS,
    STAGE,
    Scoring,
)
from storyloom.research.evaluate.copying import copying, nearby_pairs, reduced
from storyloom.research.evaluate.exact import exact_scores
from storyloom.research.evaluate.pictures import DrawnStory, Frame
from storyloom.research.evaluate.stage import stage_scores

Scores = dict[str, float | None]

_BATCH = 4
_TEXT_METRICS = {"clip-t": metrics.CLIP_T_OPENING, "siglip-t": ""}
_NEED_PROMPTS = (*_TEXT_METRICS, "scene", "character", "traits", *STAGE)


class Scorer:
    """Scores stories. A metric whose model cannot be loaded is skipped and listed in `missing`."""

    def __init__(
        self, scoring: Scoring, device: torch.device, models: Mapping[str, str] = MODELS
    ) -> None:
        self._scoring, self._models = scoring, models
        self._loaded: dict[str, Any] = {}
        self.missing: dict[str, str] = {}
        for role in self._roles(scoring.metrics):
            try:
                with quiet():
                    self._loaded[role] = _load(role, models[role], device)
            except Exception as error:  # A download or a damaged file can raise anything.
                why = f"cannot load {models[role]}: {reason(error)}"
                self.missing |= {n: why for n in scoring.metrics if role in scoring.needs(n)}
        self.names = [name for name in scoring.metrics if name not in self.missing]

    @property
    def provenance(self) -> dict[str, Any]:
        """The protocol, models, masks and seed that the scores depend on."""
        scoring, masks = self._scoring, self._models[self._scoring.masks]
        if scoring.masks == "dino":
            masks = f"patch features of {masks}"
        return {
            "protocol": scoring.protocol,
            "models": {role: self._models[role] for role in self._roles(self.names)},
            "masks": masks if set(MASKED) & set(self.names) else None,
            "seed": scoring.seed,
            "missing": self.missing,
        }

    def report(self, folders: Mapping[Path, Sequence[DrawnStory]]) -> dict[str, Any]:
        """`folders` has the stories in each folder, whose means are reported apart."""
        scored = {folder: [(s, self.score(s)) for s in own] for folder, own in folders.items()}
        every = [pair for own in scored.values() for pair in own]

        def means(pairs: Sequence[tuple[DrawnStory, Scores]]) -> Scores:
            return {name: metrics.mean(own[name] for _, own in pairs) for name in pairs[0][1]}

        return {
            "folders": [
                {"folder": str(folder), "stories": len(own), **means(own)}
                for folder, own in scored.items()
            ],
            "mean": means(every),
            "stories": [
                {
                    "folder": str(story.folder),
                    "pictures": len(story.frames),
                    "pairs": sum(1 for _ in metrics.same_cast_pairs(story.frames)),
                    **scores,
                    "prompts": [frame.prompt for frame in story.frames],
                }
                for story, scores in every
            ],
            **self.provenance,
        }

    def score(self, story: DrawnStory) -> Scores:
        frames, (embeddings, subjects) = story.frames, self._embed(story.frames)
        exact = exact_scores(frames) if set(EXACT) & set(self.names) else {}
        exact |= stage_scores(frames) if set(STAGE) & set(self.names) else {}
        prompted = all(frame.prompt for frame in frames)
        if not prompted and (skipped := [name for name in self.names if name in _NEED_PROMPTS]):
            warn(
                f"{story.folder} has no {listed(skipped)}: its file names are not prompts. "
                "Use --prompts."
            )
        scores: Scores = {}
        for name in self.names:
            if name in READ_METRICS:
                scores[name] = exact[name] if prompted or name not in _NEED_PROMPTS else None
            elif metric := PAIR_METRICS.get(name):
                pairs = metrics.same_cast_pairs if metric.part == "subject" else metrics.all_pairs
                cosine = metrics.mean_cosine(embeddings[name], pairs(frames))
                scores[name] = 1 - cosine if metric.is_distance and cosine is not None else cosine
            elif name == "copying":
                copies = (copying(*subjects[a], subjects[b][0]) for a, b in nearby_pairs(frames))
                scores[name] = metrics.mean(copies)
            else:
                raw = metrics.text_cosine(embeddings[name], embeddings[f"{name} text"])
                scores[name] = raw if prompted else None
                if name == "clip-t":
                    scaled = metrics.CLIP_T_SCALE * raw if prompted else None
                    scores |= {name: scaled, "clip-t-raw": scores[name]}
        return scores

    def _roles(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(role for name in names for role in self._scoring.needs(name)))

    def _embed(
        self, frames: Sequence[Frame]
    ) -> tuple[dict[str, Tensor], list[tuple[Image, Image]]]:
        """Opens each picture once, and keeps its embeddings and a small copy with its mask."""
        embeddings, loaded, scoring = defaultdict(list), self._loaded, self._scoring
        subjects = []
        for start in range(0, len(frames), _BATCH):
            batch = frames[start : start + _BATCH]
            images = [frame.open() for frame in batch]
            for name in _TEXT_METRICS.keys() & self.names:
                texts = [_TEXT_METRICS[name] + frame.prompt for frame in batch]
                embeddings[f"{name} text"].append(loaded[name].embed_texts(texts))
                embeddings[name].append(loaded[name].embed(images))
            if set(MASKED) & set(self.names):
                pairs = list(zip(images, loaded[scoring.masks].masks(images), strict=True))
                subjects += [(reduced(image), reduced(mask)) for image, mask in pairs]
                parts = [metrics.subject_and_background(*pair, scoring.seed) for pair in pairs]
                for name in PAIR_METRICS.keys() & self.names:
                    metric = PAIR_METRICS[name]
                    index = 0 if metric.part == "subject" else 1
                    embeddings[name].append(loaded[metric.model].embed([p[index] for p in parts]))
        return {name: torch.cat(batches) for name, batches in embeddings.items()}, subjects


def _load(role: str, name: str, device: torch.device) -> Any:
    from storyloom.research.evaluate.encoders import Clip, Dino, Siglip
    from storyloom.research.evaluate.paper_models import CarveKit, DreamSim

    if role in ("dreamsim", "carvekit"):
        return (DreamSim if role == "dreamsim" else CarveKit)(device)
    return {"dino": Dino, "siglip-t": Siglip}.get(role, Clip)(name, device)

"""Score stories: pairs are averaged within a story, then stories with equal weight."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from storyloom.backbones.hub import reason
from storyloom.backbones.quiet import quiet
from storyloom.errors import listed, warn
from storyloom.evaluate import metrics
from storyloom.evaluate.choices import EXACT, MODELS, NEEDS
from storyloom.evaluate.exact import exact_scores
from storyloom.evaluate.pictures import DrawnStory, Frame

Scores = dict[str, float | None]

_BATCH = 4
_NEED_PROMPTS = ("clip-t", "scene", "character", "traits")


class Scorer:
    """A metric whose model cannot be had goes into `missing`. Nothing stands in for it."""

    def __init__(
        self,
        names: Sequence[str],
        seed: int,
        device: torch.device,
        models: Mapping[str, str] = MODELS,
    ) -> None:
        self._seed, self._models = seed, models
        self._encoders: dict[str, Any] = {}
        self.missing: dict[str, str] = {}
        for role in dict.fromkeys(role for name in names for role in NEEDS[name]):
            try:
                with quiet():
                    from storyloom.evaluate.encoders import Clip, Dino

                    self._encoders[role] = (Dino if role == "dino" else Clip)(models[role], device)
            except Exception as error:  # a download or a damaged file can fail in any way
                why = f"cannot load {models[role]}: {reason(error)}"
                self.missing |= {name: why for name in names if role in NEEDS[name]}
        self.names = [name for name in names if name not in self.missing]

    def report(self, stories: Iterable[DrawnStory]) -> dict[str, Any]:
        scored = [(story, self._score(story)) for story in stories]
        columns = dict.fromkeys(name for _, scores in scored for name in scores)
        roles = dict.fromkeys(role for name in self.names for role in NEEDS[name])
        return {
            "mean": {name: metrics.mean(scores[name] for _, scores in scored) for name in columns},
            "stories": [
                {
                    "folder": str(story.folder),
                    "pictures": len(story.frames),
                    "pairs": sum(1 for _ in metrics.same_cast_pairs(story.frames)),
                    **scores,
                    "prompts": [frame.prompt for frame in story.frames],
                }
                for story, scores in scored
            ],
            "models": {role: self._models[role] for role in roles},
            "masks": f"patch features of {self._models['dino']}" if "dino" in roles else None,
            "seed": self._seed,
            "missing": self.missing,
        }

    def _score(self, story: DrawnStory) -> Scores:
        frames, found = story.frames, self._embed(story.frames)
        exact = exact_scores(frames) if set(EXACT) & set(self.names) else {}
        prompted = all(frame.prompt for frame in frames)
        if not prompted and (lost := [name for name in self.names if name in _NEED_PROMPTS]):
            warn(
                f"{story.folder} has no {listed(lost)}: its file names are not prompts. "
                "Use --prompts."
            )
        scores: Scores = {}
        for name in self.names:
            if name in EXACT:
                scores[name] = exact[name] if prompted or name not in _NEED_PROMPTS else None
            elif name == "diversity":
                alike = metrics.mean_cosine(found[name], metrics.all_pairs(frames))
                scores[name] = None if alike is None else 1 - alike
            elif name != "clip-t":
                scores[name] = metrics.mean_cosine(found[name], metrics.same_cast_pairs(frames))
            elif prompted:
                raw = metrics.text_cosine(found[name], found["text"])
                scores |= {name: metrics.CLIP_T_SCALE * raw, "clip-t-raw": raw}
            else:
                scores |= {name: None, "clip-t-raw": None}
        return scores

    def _embed(self, frames: Sequence[Frame]) -> dict[str, Tensor]:
        """Each picture is opened, masked and embedded once, and only embeddings are kept."""
        found, encoders = defaultdict(list), self._encoders
        for start in range(0, len(frames), _BATCH):
            batch = frames[start : start + _BATCH]
            images = [frame.open() for frame in batch]
            if "clip-t" in self.names:
                texts = [metrics.CLIP_T_OPENING + frame.prompt for frame in batch]
                found["text"].append(encoders["clip-t"].embed_texts(texts))
                found["clip-t"].append(encoders["clip-t"].embed(images))
            if masked := [name for name in self.names if "dino" in NEEDS[name]]:
                pairs = zip(images, encoders["dino"].masks(images), strict=True)
                parts = [metrics.subject_and_background(*pair, self._seed) for pair in pairs]
                for name in masked:
                    shown = [ground if name == "diversity" else own for own, ground in parts]
                    found[name].append(encoders[NEEDS[name][-1]].embed(shown))
        return {name: torch.cat(batches) for name, batches in found.items()}

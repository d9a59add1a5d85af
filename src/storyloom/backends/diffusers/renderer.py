"""Renders one shot, in the way of its method's strategy."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

from PIL.Image import Image

from storyloom.backends.diffusers.backbone import Backbone, OnStep
from storyloom.backends.diffusers.quiet import quiet
from storyloom.backends.diffusers.sharing.anchor import AnchorRenderer
from storyloom.backends.diffusers.sharing.consistory import render_consistory
from storyloom.backends.diffusers.sharing.leads import LeadsRenderer
from storyloom.backends.diffusers.sharing.storydiffusion import render_storydiffusion
from storyloom.backends.diffusers.text.edits import encode_and_edit, prompts_to_encode
from storyloom.errors import General, StoryloomError, is_out_of_memory
from storyloom.planning.found_words import FOUND_WORDS
from storyloom.planning.shot import Shot

# A diffusers pipeline is not thread-safe, and several callers may share one.
PIPELINE_LOCK = threading.RLock()


class _StrategyRenderer(Protocol):
    def render(
        self, shot: Shot, pictures: Mapping[str, Image], on_step: OnStep | None
    ) -> Image: ...


class ShotRenderer:
    """Turns a shot into a picture, which depends on nothing but the shot and the model."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self._anchor = AnchorRenderer(backbone)
        self._with_cast: dict[str, _StrategyRenderer] = {
            "anchor": self._anchor,
            "consistory": LeadsRenderer(backbone, render_consistory),
            "storydiffusion": LeadsRenderer(backbone, render_storydiffusion),
        }

    def encode_first(self, shots: Iterable[Shot]) -> None:
        """Encodes the shots' prompts now, if the family wants that, and offloads the encoder."""
        backbone = self.backbone
        if backbone.family.encodes_first:
            with using_the_pipeline(), backbone.texts.storing():
                for shot in shots:
                    for prompt, target in prompts_to_encode(shot):
                        backbone.encode(prompt, target, shot.sampling.clip_skip)
                    backbone.encode_negative(shot.sampling)
                backbone.pipe.maybe_free_model_hooks()

    def render(self, shot: Shot, pictures: Mapping[str, Image], on_step: OnStep | None) -> Image:
        """Renders the shot. `pictures` is keyed by the digests that the shot holds."""
        with using_the_pipeline():
            if shot.cast:
                return self._with_cast[shot.method.strategy.name].render(shot, pictures, on_step)
            # With nobody's attention to share, the stock pipeline does all of the work.
            text = encode_and_edit(shot, self.backbone.encode)
            return self.backbone.generate(text, shot, on_step, pictures)

    def as_read(self, shot: Shot, pictures: Mapping[str, Image]) -> Shot:
        """A shot that was rendered, with the prompt that the model got."""
        return self._anchor.worded(shot, pictures)

    def findings(self, shot: Shot, image: Image) -> dict[str, Any]:
        """What was found in rendering that shot as `image`, for the picture's details."""
        found = self._anchor.found_words(shot, image)
        if not found:
            return {}
        return {FOUND_WORDS: {digest: words.model_dump() for digest, words in found.items()}}


@contextmanager
def using_the_pipeline() -> Iterator[None]:
    try:
        with PIPELINE_LOCK, quiet():
            yield
    except (RuntimeError, MemoryError, OSError) as error:
        if not is_out_of_memory(error):
            raise
        raise StoryloomError("Out of memory.", General.OUT_OF_MEMORY) from error

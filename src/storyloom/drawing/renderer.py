"""Renders one shot, with whichever sharing method it asks for."""

import re
import threading
from collections.abc import Mapping

from PIL.Image import Image

from storyloom.backbones.backbone import Backbone, OnStep
from storyloom.backbones.quiet import quiet
from storyloom.drawing.sharing.anchor import AnchorRenderer
from storyloom.drawing.sharing.leads import LeadsRenderer
from storyloom.drawing.text_edits import encode_and_edit
from storyloom.errors import StoryloomError
from storyloom.planning.shot import Shot

# A diffusers pipeline is not thread-safe, and several callers may share one.
PIPELINE_LOCK = threading.RLock()


class ShotRenderer:
    """Turns a shot into a picture, which depends on nothing but the shot and the model."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self._anchor, self._leads = AnchorRenderer(backbone), LeadsRenderer(backbone)

    def render(self, shot: Shot, portraits: Mapping[str, Image], on_step: OnStep | None) -> Image:
        """Renders the shot. `portraits` is keyed by the digests that the shot holds."""
        try:
            with PIPELINE_LOCK, quiet():
                if shot.cast and shot.method.leads:
                    return self._leads.render(shot, on_step)
                text = encode_and_edit(shot, self.backbone.encode)
                if shot.is_portrait:
                    return self._anchor.render_portrait(text, shot, on_step)
                if shot.cast:
                    return self._anchor.render(text, shot, portraits, on_step)
                return self.backbone.generate(text, shot, on_step)
        except RuntimeError as error:
            # CUDA has a class for this error, but MPS and the CPU only say it in words.
            if not re.search("out of memory|can't allocate memory", str(error)):
                raise
            raise StoryloomError(
                "Out of memory. Close other programs, or use --memory offload, "
                "--memory sequential or a smaller --size. --compile also takes memory."
            ) from error

"""The edit that `anchor` makes to the UNet's estimate of the finished picture."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.sharing.blur import box_blur
from storyloom.backends.diffusers.sharing.head import blend_head, find_subject, head_masks
from storyloom.backends.diffusers.sharing.portrait import PortraitFeatures
from storyloom.backends.diffusers.unet_hooks import EditEstimates
from storyloom.backends.diffusers.vae import latent_of, pixels_of

Cast = Mapping[int, tuple[PortraitFeatures, Tensor]]
"""Each character's portrait and the mask of its region, by the character's place in the shot."""

# The subject is looked for at the first step that reaches each of these depths of noise.
SEARCH_DEPTHS = (0.76, 0.68, 0.6)
_LAST_DEPTH = 0.2
_LIMB_REACH = 1 / 16
PREVIEW_CELLS = 32


def head_blending(
    backbone: Backbone, cast: Cast, amount: float, on_found: Callable[[int, Tensor], None]
) -> EditEstimates:
    """Returns an edit that blends in each character's head, wherever the scene has put it.

    Whenever a character is found, `on_found` is given its key in `cast` and a mask of its area.
    """
    pipe, searches, heads = backbone.pipe, 0, list[tuple[Tensor, Tensor]]()
    previews = [_preview(backbone, portrait.latent) for portrait, _ in cast.values()]

    def search(estimate: Tensor) -> None:
        scene = _preview(backbone, estimate)
        heads.clear()
        for (number, (portrait, region)), preview in zip(cast.items(), previews, strict=True):
            if placement := find_subject(scene, preview, portrait.mask, region):
                # A latent cannot be turned or scaled as a picture can, so the pixels are moved.
                pixels = pipe.image_processor.preprocess(portrait.image)[0]
                [image] = pipe.image_processor.postprocess(
                    placement.applied_to(pixels, "border")[None]
                )
                masks = placement.applied_to(torch.cat([portrait.mask, *head_masks(portrait.mask)]))
                heads.append((latent_of(pipe, image).to(estimate), masks.to(estimate)))
                reach = max(1, round(_LIMB_REACH * min(region.shape[1:])))
                if (area := region * (box_blur(masks[:1].round(), reach) > 0)).any():
                    on_found(number, area)

    def edit(estimates: Tensor, depth: float) -> Tensor:
        nonlocal searches
        if depth < _LAST_DEPTH:
            return estimates
        if (due := sum(depth <= start for start in SEARCH_DEPTHS)) > searches:
            searches = due
            search(estimates[-1])
        for latent, masks in heads:
            estimates = blend_head(estimates, latent, masks, amount)
        return estimates

    return edit


def _preview(backbone: Backbone, latent: Tensor) -> Tensor:
    """Decodes a latent at a small size, which is enough to compare colours and is far quicker."""
    shrink = max(1, min(latent.shape[1:]) // PREVIEW_CELLS)
    size = (latent.shape[1] // shrink, latent.shape[2] // shrink)
    return pixels_of(backbone.pipe, adaptive_avg_pool2d(latent.cpu(), size))

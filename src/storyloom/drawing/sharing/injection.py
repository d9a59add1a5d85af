"""ConsiStory's feature injection: positions take after their likenesses in the anchors."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import normalize

from storyloom.methods.otsu import above_otsu


@dataclass(frozen=True)
class Matches:
    """Positions of the scene, and for each its row among the anchors' subject positions."""

    own: Tensor
    theirs: Tensor


def good_matches(features: Tensor, mask: Tensor, anchors: Tensor) -> Matches:
    """For masked rows, the nearest of `anchors` by cosine, where that is above Otsu's threshold."""
    own = mask.nonzero()[:, 0]
    cosines, theirs = (normalize(features[own], dim=1) @ normalize(anchors, dim=1).T).max(1)
    good = above_otsu(cosines) >= 0
    return Matches(own[good], theirs[good])


def injected(output: Tensor, anchors: Tensor, matches: Matches, share: float) -> Tensor:
    """Attention outputs, (branch, position, channel), with a share of their matches'."""
    mixed = output.clone()
    mixed[:, matches.own] = output[:, matches.own].lerp(
        anchors[:, matches.theirs].to(output), share
    )
    return mixed

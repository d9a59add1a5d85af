"""ConsiStory's feature injection, which blends positions with their best matches in the anchors."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import normalize

from storyloom.methods.otsu import above_otsu


@dataclass(frozen=True)
class Matches:
    """Scene positions (`own`), and the matching rows of the anchors' subjects (`theirs`)."""

    own: Tensor
    theirs: Tensor


def good_matches(features: Tensor, mask: Tensor, anchors: Tensor) -> Matches:
    """Matches masked rows to `anchors` by cosine, and keeps the matches above Otsu's threshold."""
    positions = mask.nonzero()[:, 0]
    similarity = normalize(features[positions], dim=1) @ normalize(anchors, dim=1).T
    cosines, anchor_rows = similarity.max(1)
    good = above_otsu(cosines) >= 0
    return Matches(positions[good], anchor_rows[good])


def injected(output: Tensor, anchors: Tensor, matches: Matches, share: float) -> Tensor:
    """Blends attention outputs (branch, position, channel) with `share` of their matches."""
    mixed, matched = output.clone(), anchors[:, matches.theirs].to(output)
    mixed[:, matches.own] = output[:, matches.own].lerp(matched, share)
    return mixed

"""ConsiStory's feature injection, which blends positions with their best matches in the leads."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import normalize

from storyloom.methods.otsu import above_otsu


@dataclass(frozen=True)
class Matches:
    """Positions in a scene, and the matching rows of the leads' subjects."""

    positions: Tensor
    lead_rows: Tensor


def good_matches(features: Tensor, mask: Tensor, leads: Tensor) -> Matches:
    """Matches masked rows to `leads` by cosine, and keeps the matches above Otsu's threshold."""
    positions = mask.nonzero()[:, 0]
    similarity = normalize(features[positions], dim=1) @ normalize(leads, dim=1).T
    cosines, lead_rows = similarity.max(1)
    good = above_otsu(cosines) >= 0
    return Matches(positions[good], lead_rows[good])


def injected(output: Tensor, leads: Tensor, matches: Matches, share: float) -> Tensor:
    """Blends attention outputs (branch, position, channel) with `share` of their matches."""
    matched = leads[:, matches.lead_rows].to(output)
    mixed = output.clone()
    mixed[:, matches.positions] = output[:, matches.positions].lerp(matched, share)
    return mixed

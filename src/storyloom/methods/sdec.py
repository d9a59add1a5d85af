"""Scene de-contextualisation (SDeC)."""

import torch
from torch import Tensor

from storyloom.methods.precision import cast_like, to_float64
from storyloom.methods.steps import Sdec

__all__ = ["Sdec", "decontextualise", "excursions"]

_BETA_1 = 0.9
_BETA_2 = 0.999
_ADAM_EPS = 1e-8
_EPS = 1e-6


def decontextualise(rows: Tensor, identity: slice, scene: Tensor, step: Sdec = Sdec()) -> Tensor:
    """Amplify the identity's singular directions that a pull towards the scene moves least.

    `rows` encodes the identity and a scene. `scene` encodes that scene alone: its start row, if
    the encoder has one, and its words, without the end row.
    """
    c = to_float64(rows)
    n = identity.stop
    if step.estimate == "project":
        words = to_float64(scene)[identity.start :]
        c[identity] = _without_shared(c[identity], words, step.shared_cosine)
        return cast_like(c, rows)
    u, s0, vt = torch.linalg.svd(c[:n], full_matrices=False)
    s = _descend(u, s0, vt, to_float64(scene), identity.start, step)
    w = weights(s - s0, step)
    c[:n] = u * (w * s0) @ vt
    return cast_like(c, rows)


def excursions(rows: Tensor, identity: slice, scene: Tensor, step: Sdec = Sdec()) -> Tensor:
    """Returns how far each of the identity's singular values moves, the largest value first."""
    u, s0, vt = torch.linalg.svd(to_float64(rows)[: identity.stop], full_matrices=False)
    moved: Tensor = _descend(u, s0, vt, to_float64(scene), identity.start, step) - s0
    return moved


def weights(s_diff: Tensor, step: Sdec = Sdec()) -> Tensor:
    """Returns each direction's gain: `max_amp` for the one that moved least, less for the rest."""
    r = 1 / (s_diff.abs() + _EPS)
    sign = s_diff.sign() if step.excursion == "signed" else 1
    w: Tensor = 1 + (step.max_amp - 1) * sign * r / r.max()
    return w


def _descend(u: Tensor, s0: Tensor, vt: Tensor, scene: Tensor, first: int, step: Sdec) -> Tensor:
    """Runs Adam on the singular values, and stops before convergence as the published code does.

    The rows of `vt` are orthonormal, so both losses are sums of independent quadratics in the
    singular values, and their gradients need no autograd.
    """
    n = len(u)
    width = vt.shape[1]
    m = min(n, len(scene))
    curvature = u[first:m].square().sum(0)
    pull = (u[first:m] * (scene[first:m] @ vt.T)).sum(0)
    s = s0
    mean = torch.zeros_like(s0)
    square = torch.zeros_like(s0)
    for t in range(1, step.steps + 1):
        align = 2 * (curvature * s - pull) / ((m - first) * width)
        if t <= step.phase_one_steps:
            gradient = step.phase_one_weight * align
        else:
            gradient = align + step.identity_weight * 2 * (s - s0) / (n * width)
        mean = _BETA_1 * mean + (1 - _BETA_1) * gradient
        square = _BETA_2 * square + (1 - _BETA_2) * gradient**2
        spread = (square / (1 - _BETA_2**t)).sqrt()
        s = s - step.lr * mean / (1 - _BETA_1**t) / (spread + _ADAM_EPS)
    return s


def _without_shared(identity: Tensor, scene: Tensor, least_cosine: float) -> Tensor:
    """Removes from `identity` its principal directions that lie close to the scene's row space."""
    v_id = torch.linalg.svd(identity, full_matrices=False).Vh
    v_scene = torch.linalg.svd(scene, full_matrices=False).Vh
    directions, cosines, _ = torch.linalg.svd(v_id @ v_scene.T, full_matrices=False)
    shared: Tensor = directions[:, cosines >= least_cosine].T @ v_id
    return identity - identity @ shared.T @ shared

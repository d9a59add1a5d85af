"""The readings and ablations that no published numbers cover."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from storyloom.methods.gram_schmidt import decorrelate
from storyloom.methods.ipca import append_identity
from storyloom.methods.npr import rescale
from storyloom.methods.sdec import Sdec, decontextualise, excursions
from storyloom.methods.svr import Svr, reweight

ROWS = 4 * torch.randn(20, 32, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
IDENTITY, SCENES, END = slice(1, 5), [slice(5, 8), slice(8, 12)], slice(12, 20)
ALONE = ROWS[[0, 13, 14, 15]]


def test_npr_doubles_its_scene_and_halves_the_others():
    factors = torch.tensor([1.0] * 5 + [0.5] * 3 + [2] * 4 + [1] * 8)
    assert torch.equal(rescale(ROWS, SCENES, 1), ROWS * factors[:, None])


def test_svr_as_printed_follows_algorithm_1():
    def rescaled(x, gain):
        u, sigma, vt = np.linalg.svd(x.T, full_matrices=False)
        return (u @ np.diag(gain(sigma) * sigma) @ vt).T

    c = ROWS.numpy().copy()
    express, suppress = np.r_[8:20], np.r_[5:8, 12:20]
    c[express] = rescaled(c[express], lambda sigma: np.exp(0.01 * sigma))
    c[suppress] = rescaled(c[suppress], lambda sigma: 0.05 * np.exp(-0.01 * sigma))
    ours = reweight(ROWS, SCENES, END, 1, Svr(end_rows="stack", order="enhance-first"))
    assert_close(ours, torch.from_numpy(c))


def test_ipca_as_printed_appends_the_identity_among_zeros():
    both = append_identity(ROWS, IDENTITY)
    assert torch.equal(both[:20], ROWS)
    assert torch.equal(both[21:25], ROWS[1:5])
    assert both[20:].any(dim=1).nonzero().flatten().tolist() == [1, 2, 3, 4]


def test_signed_sdec_mirrors_the_gain_of_directions_that_shrank():
    u, s, vt = torch.linalg.svd(ROWS[:5], full_matrices=False)
    absolute, signed = (
        (u.T @ decontextualise(ROWS, IDENTITY, ALONE, Sdec(excursion=kind))[:5] @ vt.T).diag() / s
        for kind in ("absolute", "signed")
    )
    signs = excursions(ROWS, IDENTITY, ALONE).sign()
    assert (signs < 0).any()
    assert_close(signed - 1, signs * (absolute - 1))


def test_projecting_sdec_removes_what_is_shared_and_no_more():
    rows = torch.eye(8, dtype=torch.float64)
    after = decontextualise(rows, slice(1, 4), rows[[0, 2, 6]], Sdec(estimate="project"))
    assert_close(after, torch.diag(torch.tensor([1.0, 1, 0, 1, 1, 1, 1, 1]).double()))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize(
    "edit",
    [
        lambda rows: decorrelate(rows, SCENES),
        lambda rows: reweight(rows, SCENES, END, 0),
        lambda rows: decontextualise(rows, IDENTITY, ALONE),
    ],
)
def test_edits_keep_the_type_and_work_in_inference_mode(edit, dtype):
    with torch.inference_mode():
        rows = ROWS.to(dtype)
        assert torch.equal(edit(rows), edit(rows.double()).to(dtype))
        assert edit(rows).dtype == dtype

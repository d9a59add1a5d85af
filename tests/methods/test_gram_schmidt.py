from itertools import accumulate, pairwise

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from storyloom.methods.gram_schmidt import GramSchmidt, decorrelate

UNGUARDED = GramSchmidt(min_residual=0)


@st.composite
def prompts(draw):
    """Correlated rows: an identity of four, then scenes, then end rows."""
    lengths = draw(st.lists(st.integers(1, 6), min_size=2, max_size=10))
    generator = torch.Generator().manual_seed(draw(st.integers(0, 10_000)))
    rows = 3 * torch.randn(77, 64, generator=generator, dtype=torch.float64) + 1
    return rows, [slice(a, b) for a, b in pairwise(accumulate(lengths, initial=4))]


def means(rows, scenes):
    return torch.stack([rows[span].mean(0) for span in scenes])


def test_one_row_scenes_give_equations_4_and_5():
    c = torch.randn(6, 32, dtype=torch.float64, generator=torch.Generator().manual_seed(0)) + 0.5
    printed = [c[0] / c[0].norm()]
    for row in c[1:]:
        rest = row - sum((row @ earlier) * earlier for earlier in printed)
        printed.append(rest / rest.norm())
    scenes = [slice(k, k + 1) for k in range(6)]
    literal = decorrelate(c, scenes, GramSchmidt(min_residual=0, unit_length=True))
    assert_close(literal, torch.stack(printed))
    assert_close(decorrelate(c, scenes), torch.stack(printed) * c.norm(dim=1, keepdim=True))


@given(prompts())
def test_means_become_orthogonal_at_their_old_lengths(prompt):
    rows, scenes = prompt
    after = means(decorrelate(rows, scenes, UNGUARDED), scenes)
    assert_close(after @ after.T, means(rows, scenes).square().sum(1).diag())


@given(prompts())
def test_only_the_means_of_scenes_move(prompt):
    rows, scenes = prompt
    before = rows.clone()
    after = decorrelate(rows, scenes)
    assert torch.equal(rows, before)
    assert torch.equal(after[:4], rows[:4])
    assert torch.equal(after[scenes[-1].stop :], rows[scenes[-1].stop :])
    for span in scenes:
        assert_close(after[span] - after[span].mean(0), rows[span] - rows[span].mean(0))


@given(prompts(), st.floats(0, 1))
def test_strength_scales_the_shift(prompt, strength):
    rows, scenes = prompt
    partly = decorrelate(rows, scenes, GramSchmidt(strength=strength))
    assert_close(partly - rows, strength * (decorrelate(rows, scenes) - rows))


@given(prompts(), st.booleans(), st.sampled_from([0, 0.5]))
def test_repeated_and_zero_scenes_stay_finite(prompt, unit_length, guard):
    rows, scenes = prompt
    rows[scenes[-1]] = rows[scenes[0]].mean(0)
    rows[70:72] = 0
    step = GramSchmidt(min_residual=guard, unit_length=unit_length)
    assert decorrelate(rows, [*scenes, slice(70, 72)], step).isfinite().all()


def test_a_near_repeat_is_left_alone_and_adds_no_direction():
    rows = torch.tensor([[1.0, 0, 0], [1, 0.2, 0], [0, 1, 1]])
    scenes = [slice(0, 1), slice(1, 2), slice(2, 3)]
    assert_close(decorrelate(rows, scenes), rows)
    assert_close(decorrelate(rows, scenes, UNGUARDED)[1], torch.tensor([0, 1.04**0.5, 0]))

"""The kernels for old cards and Macs give the stock results. They are run here on the CPU."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close

from storyloom import Story, StoryPipeline
from storyloom.backends.diffusers.attention.kernels import (
    Float32Kernels,
    SlicedAttention,
    frugal_kernels,
)
from storyloom.errors import warnings_to

STORY = Story.of("a red fox", ["in the snow"])


class Recorded(TorchFunctionMode):
    """Sees the calls that the mode inside it passes on to torch."""

    def __init__(self):
        self.dtypes = {scaled_dot_product_attention: set(), torch.conv2d: set()}
        self.most_scores = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [value for value in (*args, *kwargs.values()) if torch.is_tensor(value)]
        if func in self.dtypes:
            self.dtypes[func] |= {tensor.dtype for tensor in tensors}
        if func is scaled_dot_product_attention:
            query, key = tensors[:2]
            self.most_scores = max(self.most_scores, query.shape[:-1].numel() * key.shape[-2])
        return func(*args, **kwargs)


@pytest.mark.parametrize(
    ("device", "capability", "dtype", "mode"),
    [
        ("cuda", (6, 1), torch.bfloat16, Float32Kernels),
        ("cuda", (7, 5), torch.bfloat16, Float32Kernels),
        ("cuda", (7, 5), torch.float16, type(None)),
        ("cuda", (8, 0), torch.bfloat16, type(None)),
        ("mps", None, torch.bfloat16, SlicedAttention),
        ("cpu", None, torch.bfloat16, type(None)),
    ],
)
def test_the_kernels_for_each_device(monkeypatch, device, capability, dtype, mode):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    with frugal_kernels(torch.device(device), dtype) as entered:
        assert type(entered) is mode


@pytest.mark.parametrize("mask_shape", [None, (1, 1, 1, 40), (2, 1, 30, 40), (30, 40)])
@pytest.mark.parametrize("mode", [Float32Kernels(), SlicedAttention(2 * 3 * 40 * 4 * 7)])
def test_attention_is_the_stock_one(mode, mask_shape):
    torch.manual_seed(0)
    query = torch.randn(2, 3, 30, 16).bfloat16()
    key = torch.randn(2, 3, 40, 16).bfloat16()
    value = 1e6 * torch.randn(2, 3, 40, 16).bfloat16()  # float16 would overflow
    mask = torch.randn(mask_shape).bfloat16() if mask_shape else None
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        stock = scaled_dot_product_attention(query, key, value, attn_mask=mask, scale=0.2)
        with mode:
            ours = scaled_dot_product_attention(query, key, value, attn_mask=mask, scale=0.2)
    assert_close(ours, stock)


def drawn_with(monkeypatch, pipe, mode, method):
    """Returns how far the mode changes the picture, and the calls that it makes."""
    options = {"method": method, "width": 64, "height": 64, "num_inference_steps": 2}
    recorded = Recorded()

    @contextmanager
    def kernels(device, dtype):
        with recorded, mode:
            yield

    [stock] = pipe(STORY, **options).images
    monkeypatch.setattr("storyloom.backends.diffusers.backbone.frugal_kernels", kernels)
    [ours] = pipe(STORY, **options).images
    return np.abs(np.asarray(stock, float) - np.asarray(ours, float)), recorded


@pytest.mark.parametrize("method", ["reference", "1p1s"])
def test_klein_in_bfloat16_gives_those_kernels_only_float32(monkeypatch, klein_folder, method):
    with warnings_to(lambda _: None):
        pipe = StoryPipeline.from_pretrained(klein_folder, device="cpu", dtype="bfloat16")
        difference, recorded = drawn_with(monkeypatch, pipe, Float32Kernels(), method)
    assert list(recorded.dtypes.values()) == [{torch.float32}] * 2
    assert pipe.pipeline.transformer.dtype == torch.bfloat16
    assert difference.mean() < 1.5  # of 255


@pytest.mark.parametrize(("model", "method"), [("klein", "reference"), ("builtin", "1p1s")])
def test_slices_bound_the_scores_and_leave_the_picture(monkeypatch, klein_folder, model, method):
    with warnings_to(lambda _: None):
        pipe = StoryPipeline.from_pretrained(
            klein_folder if model == "klein" else model, device="cpu"
        )
        difference, recorded = drawn_with(monkeypatch, pipe, SlicedAttention(4 * 30_000), method)
    assert 0 < recorded.most_scores <= 30_000
    assert difference.max() <= 1

"""Our functions against the numbers that the authors' code gives."""

import json
from pathlib import Path

import pytest
import torch
from diffusers.models.attention_processor import Attention
from safetensors.torch import load_file

from storyloom.backends.diffusers.attention.key_bias import biased_keys
from storyloom.methods.ipca import attend, identity_bias
from storyloom.methods.sdec import Sdec, decontextualise, excursions
from storyloom.methods.svr import Svr, reweight
from tests.tiny import unet_of

VECTORS = Path(__file__).parents[1] / "vectors"


def cases(operation, count):
    names = sorted(file.stem for file in VECTORS.glob(f"{operation}_*.json"))
    assert len(names) == count
    return pytest.mark.parametrize("name", names)


def load(name):
    case = json.loads((VECTORS / f"{name}.json").read_text())
    return case, load_file(VECTORS / f"{name}.safetensors")


def worst_row(ours, theirs):
    return ((ours - theirs).norm(dim=-1) / theirs.double().norm(dim=-1)).max()


@cases("svr", 8)
def test_svr(name):
    case, tensors = load(name)
    ends = {"end_rows": "stack"} if case["mode"] == "svr" else {"end_scale": case["eot_scale"]}
    step = Svr(
        alpha=-case["alpha_enhance"],
        beta=case["beta_enhance"],
        alpha_weaken=case["alpha_weaken"],
        beta_weaken=case["beta_weaken"],
        **ends,
    )
    scenes, end = [slice(*span) for span in case["frame_spans"]], slice(*case["eot_span"])
    rows = tensors["embedding"].double()
    ours = torch.stack([reweight(rows, scenes, end, target, step) for target in case["targets"]])
    assert worst_row(ours, tensors["output_f64"]) < 1e-7
    assert worst_row(ours, tensors["output_f32"]) < 1e-5
    assert (step == Svr()) == (name in ("svr_eot_short", "svr_eot_single", "svr_eot_story"))


@cases("sdec", 3)
def test_sdec_at_its_defaults(name):
    case, tensors = load(name)
    rows, identity = tensors["embedding"].double(), slice(1, case["id_len"])
    scene = tensors["scene_embedding"][: case["scene_len"]]
    moved, ours = excursions(rows, identity, scene), decontextualise(rows, identity, scene)
    assert (moved - tensors["s_diff_f64"]).abs().max() < 1e-8
    assert (moved - tensors["s_diff_f32"]).abs().max() < 5e-3
    assert worst_row(ours, tensors["output_f64"]) < 1e-8
    assert worst_row(ours, tensors["output_f32"]) < 5e-3
    one_more = excursions(rows, identity, scene, Sdec(steps=101))
    assert (one_more - tensors["s_diff_f64"]).abs().max() > 1e-3


@cases("ipca", 2)
def test_ipca(name):
    case, tensors = load(name)
    q, k, v, k_id, v_id = (tensors[key].double() for key in ("q", "k", "v", "k_id", "v_id"))
    identity = slice(*case["identity_span"])
    negative, biased = through_the_stock_processor(q, k, v, identity_bias(77, identity))
    positives = [attend(q[1], k[1], v[1], k_id[1], v_id[1], identity)]
    if case["shared_prefix"]:
        positives.append(biased)
    for positive in positives:
        ours = torch.stack([negative, positive])
        assert worst_row(ours, tensors["output_f64"]) < 1e-12
        assert worst_row(ours, tensors["output_f32"]) < 1e-5


def through_the_stock_processor(q, k, v, bias):
    """A real attention layer whose projections hand over the given queries, keys and values."""
    _, heads, _, depth = q.shape
    width = heads * depth
    layer = (
        Attention(width, 2 * width, heads, dim_head=depth, out_bias=False)
        .double()
        .requires_grad_(False)
    )
    eye = torch.eye(2 * width)
    layer.to_k.weight.copy_(eye[:width])
    layer.to_v.weight.copy_(eye[width:])
    layer.to_q.weight.copy_(torch.eye(width))
    layer.to_out[0].weight.copy_(torch.eye(width))
    q, k, v = (x.transpose(1, 2).flatten(2) for x in (q, k, v))
    with biased_keys(unet_of(layer), bias):
        return layer(q, torch.cat([k, v], dim=-1)).unflatten(2, (heads, depth)).transpose(1, 2)

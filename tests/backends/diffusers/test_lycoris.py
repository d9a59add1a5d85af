"""LoHa, LoKr and DoRA, against changes that are computed here another way."""

import pytest
import torch
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import save_file
from torch.testing import assert_close

from storyloom import StoryloomError
from storyloom.backends.addon_problems import AddonProblem
from storyloom.backends.diffusers.families.unet import Sdxl
from storyloom.backends.diffusers.loading.addons import merge_lora
from storyloom.backends.diffusers.loading.loras import find_loras
from storyloom.backends.diffusers.loading.resolver import FileResolver
from storyloom.files.digests import Digests
from storyloom.story import Settings
from tests.original import unet_name
from tests.tiny import tiny_sdxl

RANK, ALPHA = 3, 1.5


def check(file):
    find_loras(Settings(lora=str(file)), Sdxl(), FileResolver(Digests()))


def factored(name, core, outputs, inputs, kernel):
    """Returns a matrix's tensors, and the matrix as a sum of outer products."""
    if core and kernel:
        t, a, b = (
            torch.randn(RANK, RANK, *kernel),
            torch.randn(RANK, outputs),
            torch.randn(RANK, inputs),
        )
        pairs = [(p, q) for p in range(RANK) for q in range(RANK)]
        matrix = sum(a[p].outer(b[q])[..., None, None] * t[p, q] for p, q in pairs)
        return {core: t, f"{name}_a": a, f"{name}_b": b}, matrix
    a, b = torch.randn(outputs, RANK), torch.randn(RANK, inputs, *kernel)
    return {f"{name}_a": a, f"{name}_b": b.flatten(1)}, torch.tensordot(a, b, 1)


def adapted(form, outputs, inputs, *kernel):
    tucker = "tucker" in form
    if form.startswith("loha"):
        first, w1 = factored("hada_w1", tucker and "hada_t1", outputs, inputs, kernel)
        second, w2 = factored("hada_w2", tucker and "hada_t2", outputs, inputs, kernel)
        return first | second, w1 * w2 * ALPHA / RANK
    first, w1 = factored("lokr_w1", None, 2, 2, ())
    second, w2 = factored("lokr_w2", tucker and "lokr_t2", outputs // 2, inputs // 2, kernel)
    blocks = torch.cat([torch.cat([value * w2 for value in row], dim=1) for row in w1])
    if form == "lokr whole":
        return {"lokr_w1": w1, "lokr_w2": w2.contiguous()}, blocks
    return (first if form == "lokr" else {"lokr_w1": w1}) | second, blocks * ALPHA / RANK


@pytest.mark.parametrize("form", ["loha", "loha tucker", "lokr", "lokr tucker", "lokr whole"])
def test_every_linear_and_convolution_changes_as_the_file_says(tmp_path, form):
    ours, expected, tensors = tiny_sdxl(), tiny_sdxl(), {}
    parts = {"unet": "unet", "text_encoder": "te1", "text_encoder_2": "te2"}
    for part, prefix in parts.items():
        for name, layer in getattr(expected, part).named_modules():
            if not isinstance(layer, torch.nn.Linear | torch.nn.Conv2d):
                continue
            if part == "unet" and form != "lokr":  # trainers use both kinds of name
                name = unet_name(f"{name}.weight", expected.unet).removesuffix(".weight")
            elif "encoder." in name:
                name = f"text_model.{name.removeprefix('text_model.')}"
            factors, change = adapted(form, *layer.weight.shape)
            key = f"lora_{prefix}_{name.replace('.', '_')}"
            tensors |= {
                f"{key}.{k}": v for k, v in (factors | {"alpha": torch.tensor(ALPHA)}).items()
            }
            layer.weight.data += 0.5 * change
    save_file(tensors, file := tmp_path / "a.safetensors")
    check(file)
    merge_lora(ours, Sdxl(), file, 0.5)
    for part in parts:
        weights = (getattr(pipe, part).state_dict() for pipe in (ours, expected))
        assert_close(*weights, rtol=1e-4, atol=1e-4)


def test_layers_that_do_not_fit_are_refused(tmp_path):
    pipe, file = tiny_sdxl(), tmp_path / "a.safetensors"

    def merge(**sizes):
        layers = {name: adapted("loha", *size)[0] for name, size in sizes.items()}
        save_file(
            {f"{n}.{k}": v for n, factors in layers.items() for k, v in factors.items()}, file
        )
        merge_lora(pipe, Sdxl(), file, 1)

    with pytest.raises(StoryloomError, match="only 1 of its 2 layers"):
        merge(lora_unet_conv_in=(8, 4, 3, 3), lora_unet_other=(2, 2))
    with pytest.raises(StoryloomError, match="none of its weights fit"):
        merge(lora_unet_other=(2, 2))
    with pytest.raises(StoryloomError, match="other sizes"):
        merge(lora_unet_conv_in=(4, 8, 3, 3))


def dora_layers():
    """peft's DoRA layers in a small UNet, with random weights, by name."""
    config = LoraConfig(
        r=RANK, target_modules=["to_v", "conv1"], init_lora_weights=False, use_dora=True
    )
    config.lora_alpha = ALPHA
    unet = inject_adapter_in_model(config, tiny_sdxl().unet)
    layers = {name: layer for name, layer in unet.named_modules() if hasattr(layer, "lora_A")}
    for layer in layers.values():
        magnitudes = layer.lora_magnitude_vector["default"].weight
        magnitudes.data = magnitudes.data * (0.5 + torch.rand_like(magnitudes))
    return layers


@pytest.mark.parametrize(("form", "weight"), [("kohya", 1), ("kohya", 0.5), ("peft", 0.5)])
def test_a_dora_moves_each_layer_towards_what_peft_merges(tmp_path, form, weight):
    layers = dora_layers()
    tensors = {}
    for name, layer in layers.items():
        down = layer.lora_A["default"].weight.data
        up = layer.lora_B["default"].weight.data
        magnitudes = layer.lora_magnitude_vector["default"].weight.data.flatten()
        if form == "kohya":
            key = f"lora_unet_{name.replace('.', '_')}"
            tensors[f"{key}.lora_down.weight"] = down
            tensors[f"{key}.lora_up.weight"] = up
            tensors[f"{key}.alpha"] = torch.tensor(ALPHA)
            tensors[f"{key}.dora_scale"] = magnitudes.view(-1, *[1] * (up.ndim - 1))
        else:
            tensors[f"unet.{name}.lora_A.weight"] = down
            tensors[f"unet.{name}.lora_B.weight"] = up * ALPHA / RANK
            saved = layer.lora_magnitude_vector["default"].weight.data
            tensors[f"unet.{name}.lora_magnitude_vector"] = saved
    file = tmp_path / "a.safetensors"
    save_file(tensors, file)
    check(file)
    ours = tiny_sdxl()
    merge_lora(ours, Sdxl(), file, weight)
    for name, layer in layers.items():
        before = layer.weight.clone()
        layer.merge()
        assert_close(ours.unet.get_submodule(name).weight, before.lerp(layer.weight, weight))


def test_a_dora_may_give_each_input_its_magnitude(tmp_path):
    pipe = tiny_sdxl()
    weights = pipe.unet.conv_in.weight
    factors, change = adapted("loha", *weights.shape)
    directions = weights.detach() + change
    magnitudes = torch.rand(1, 4, 1, 1)
    factors |= {"dora_scale": magnitudes, "alpha": torch.tensor(ALPHA)}
    file = tmp_path / "a.safetensors"
    save_file({f"lora_unet_conv_in.{name}": value for name, value in factors.items()}, file)
    merge_lora(pipe, Sdxl(), file, 1)
    for k, magnitude in enumerate(magnitudes.flatten()):
        assert_close(weights[:, k], magnitude * directions[:, k] / directions[:, k].norm())


def test_magnitudes_that_cannot_be_read_are_refused(tmp_path):
    file = tmp_path / "a.safetensors"
    save_file({"x.lora_A.weight": torch.ones(1), "x.magnitude": torch.ones(1)}, file)
    with pytest.raises(StoryloomError, match="DoRA") as refused:
        check(file)
    assert refused.value.problem.kind is AddonProblem.LORA_NOT_READ_WHOLE

import pytest
import torch
from diffusers.models.attention_processor import Attention, IPAdapterAttnProcessor2_0
from torch.testing import assert_close

from storyloom.backends.diffusers.attention.key_bias import biased_keys
from storyloom.methods.ipca import identity_bias
from tests.tiny import unet_of

BIAS = identity_bias(7, slice(1, 3))


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return Attention(8, 8, heads=2, dim_head=4, processor=IPAdapterAttnProcessor2_0(8, 8))


def test_it_works_around_ip_adapter_and_its_masks(layer):
    x, text, picture = torch.randn(1, 16, 8), torch.randn(1, 7, 8), [torch.randn(1, 1, 4, 8)]
    masks = [torch.rand(1, 1, 4, 4).round()]
    repeated = layer(x, (torch.cat([text, text[:, :3]], 1), picture), ip_adapter_masks=masks)
    weights = set(layer.parameters())
    with biased_keys(unet_of(layer), BIAS):
        assert_close(layer(x, (text, picture), ip_adapter_masks=masks), repeated)
        assert set(layer.parameters()) == weights


def test_processors_are_restored_when_drawing_raises(layer):
    processor, names = layer.processor, list(layer.state_dict())
    with pytest.raises(KeyboardInterrupt), biased_keys(unet_of(layer), BIAS):
        raise KeyboardInterrupt
    assert layer.processor is processor
    assert list(layer.state_dict()) == names

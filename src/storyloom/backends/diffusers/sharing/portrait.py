"""Extracts from a finished portrait the mask, tokens and words that `anchor` needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d

from storyloom.backends.diffusers.attention.hooks import (
    AttentionCall,
    attention_layers,
    hooked_attention,
    nearest_to,
)
from storyloom.backends.diffusers.attention.maps import attention_to, on_grid
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.noise_levels import NoiseSchedule
from storyloom.backends.diffusers.sharing.look_words import (
    MOST_CANDIDATES,
    find_look_words,
)
from storyloom.backends.diffusers.unet_hooks import denoiser
from storyloom.backends.diffusers.vae import latent_of
from storyloom.files.pictures import padded
from storyloom.methods.otsu import above_otsu
from storyloom.planning.found_words import LookWords
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot, Subject

# Each is the signal to noise in a patch, as `noise_levels.depth_for` takes it.
MASK_SNRS = (2.278, 1.127, 0.765, 0.484)
COLOUR_SNR = 0.268
ACCESSORY_SNR = 0.765
# The record must hold the finest detail at any size, so it is made with almost no noise.
_RECORD_DEPTH = 0.05
_GROWTH = 0.2
STUDY_PASSES = 2 * len(MASK_SNRS) + 1
SEARCH_PASSES = 2 * MOST_CANDIDATES
"""The most UNet passes that a search for words can take."""


@dataclass
class PortraitFeatures:
    """A portrait's features, held on the CPU and reused at every step of every scene."""

    latent: Tensor
    mask: Tensor
    tokens: dict[str, Tensor]
    """The subject's inputs to each self-attention layer."""


def analyse_portrait(
    backbone: Backbone, image: Image.Image, role: Subject, shot: Shot
) -> PortraitFeatures:
    """Finds the subject in a picture of `role`, and records its tokens at the shot's size."""
    image = padded(image, (shot.sampling.width, shot.sampling.height))
    latent = latent_of(backbone.pipe, image)
    schedule = NoiseSchedule(backbone.pipe.scheduler)
    grid = (latent.shape[1], latent.shape[2])
    unet = backbone.pipe.unet
    generator = torch.Generator("cpu").manual_seed(0)
    prompt = Prompt(identity=f"{shot.style} {role.description}".strip())
    skip = shot.sampling.clip_skip
    named = denoiser(backbone, backbone.encode(prompt, 0, skip), shot)
    unnamed = denoiser(backbone, backbone.encode(Prompt(identity=shot.style), 0, skip), shot)
    rows = backbone.spec.token_rows(prompt)[0].rows(len(shot.style), len(prompt.text))
    up_layers = [layer for layer in attention_layers(unet, cross=True) if layer.is_up]
    layers = nearest_to(32, up_layers, grid)
    changes = []
    maps = []
    for patch_snr in MASK_SNRS:
        level = schedule.at(schedule.depth_for(patch_snr, grid))
        sample = level.noised(latent, torch.randn(latent.shape, generator=generator))
        with attention_to(rows, layers) as step_maps:
            output = named(sample, level)
        changes.append((output - unnamed(sample, level)).norm(dim=0, keepdim=True))
        maps += [attention.view(1, *layers[0].grid(grid)) for attention in step_maps]
    core, mask = subject_masks(changes, maps)
    tokens = {}

    def record(call: AttentionCall) -> Tensor:
        tokens[call.layer.name] = call.hidden_states.cpu()[:, on_grid(core, call.layer.grid(grid))]
        return call.attend(call.hidden_states, None, call.bias)

    level = schedule.at(_RECORD_DEPTH)
    with hooked_attention(attention_layers(unet, cross=False), record):
        named(level.noised(latent, torch.randn(latent.shape, generator=generator)), level)
    backbone.pipe.maybe_free_model_hooks()
    return PortraitFeatures(latent, matte(latent, core, mask), tokens)


def words_for(
    backbone: Backbone, portrait: PortraitFeatures, role: Subject, shot: Shot
) -> LookWords:
    """Searches for words for the portrait's look."""
    radius = max(1, min(portrait.mask.shape[1:]) // 16)
    near = _box_blur(portrait.mask, radius)
    top = _box_blur(_upper_part(portrait.mask, 2 * radius), radius)
    errors = partial(_denoising_errors, backbone, portrait.latent, shot)
    # Colours are judged on the subject's blurred inside, and accessories round its upper part.
    words = find_look_words(
        role.description,
        partial(errors, COLOUR_SNR, lambda error: near**3 * _box_blur(error, radius) ** 2),
        partial(errors, ACCESSORY_SNR, lambda error: top * error**2),
        backbone.spec.tokenizers[0].known_words,
    )
    backbone.pipe.maybe_free_model_hooks()
    return words


def _denoising_errors(
    backbone: Backbone,
    latent: Tensor,
    shot: Shot,
    patch_snr: float,
    squared: Callable[[Tensor], Tensor],
    descriptions: Sequence[str],
) -> list[float]:
    """Returns each description's error in denoising the latent, from the same two noisy copies."""
    schedule = NoiseSchedule(backbone.pipe.scheduler)
    level = schedule.at(schedule.depth_for(patch_snr, backbone.grid(shot)))
    noise = torch.randn(latent.shape, generator=torch.Generator("cpu").manual_seed(0))
    # Opposite noises cancel much of each other's effect.
    samples = [level.noised(latent, noise), level.noised(latent, -noise)]
    prompts = (Prompt(identity=f"{shot.style} {words}".strip()) for words in descriptions)
    # All are prepared first, so that an offloaded UNet is moved only once.
    texts = [backbone.encode(prompt, 0, shot.sampling.clip_skip) for prompt in prompts]
    denoisers = [denoiser(backbone, text, shot) for text in texts]
    errors = []
    for denoise in denoisers:
        estimates = [level.estimate(sample, denoise(sample, level)) for sample in samples]
        errors.append(sum(float(squared(estimate - latent).sum()) for estimate in estimates))
    return errors


def subject_masks(changes: list[Tensor], maps: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Returns a core mask for attention, which must exclude scenery, and a grown one for words.

    The core is where the subject's words both change the UNet's output and are attended to. It is
    grown into the areas that they only change, such as the subject's clothes.
    """
    change = torch.stack([_unit_range(difference) for difference in changes]).mean(0)
    side = min(change.shape[1:])
    radius = side // 32
    change = avg_pool2d(change, 2 * radius + 1, stride=1, padding=radius, count_include_pad=False)
    change = _unit_range(change)
    attention = interpolate(torch.stack(maps).mean(0)[None], change.shape[1:], mode="bilinear")[0]
    core = (above_otsu((change * _unit_range(attention)).sqrt()) >= 0).float()
    changed = above_otsu(change.sqrt()) >= 0
    grown = core
    for _ in range(round(_GROWTH * side)):
        grown = grown.maximum(max_pool2d(grown, 3, 1, 1) * changed)
    return core, grown


def matte(latent: Tensor, core: Tensor, grown: Tensor) -> Tensor:
    """Fades the mask's edge wherever it resembles the scenery just outside it.

    Otherwise the colour of the portrait's wall could be taken for the subject's.
    """
    radius = max(1, min(latent.shape[1:]) // 16)

    def dilate(mask: Tensor, times: int) -> Tensor:
        return max_pool2d(mask, 2 * radius * times + 1, 1, radius * times)

    outside = (dilate(grown, 3) - grown)[0] > 0
    if not outside.any():
        return grown
    scenery = latent[:, outside].T
    distance = torch.cdist(latent.flatten(1).T, scenery[:: radius**2]).amin(1).view_as(grown)
    unlike = (distance / distance[core > 0].median().clamp(1e-6)).clamp(max=1) ** 2
    return torch.maximum(grown * unlike, 1 - dilate(1 - core, 1))


def _upper_part(mask: Tensor, reach: int) -> Tensor:
    """Returns the mask down to its middle row, and `reach` rows above it, where a hat could be."""
    rows = torch.arange(mask.shape[1]).view(1, -1, 1)
    middle = (mask * rows).sum() / mask.sum()
    taller = max_pool2d(mask.round(), (2 * reach + 1, 1), 1, (reach, 0))
    return taller * (rows <= middle)


def _box_blur(picture: Tensor, radius: int) -> Tensor:
    """Averages over a square window in two one-dimensional passes, which is far quicker."""
    side = 2 * radius + 1
    return avg_pool2d(avg_pool2d(picture, (side, 1), 1, (radius, 0)), (1, side), 1, (0, radius))


def _unit_range(values: Tensor) -> Tensor:
    return (values - values.min()) / (values.max() - values.min()).clamp(1e-12)

"""Extracts from a finished portrait the mask, tokens, words and cutouts that `anchor` needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, interpolate, max_pool2d, pad

from storyloom.backends.diffusers.attention.hooks import (
    AttentionCall,
    attention_layers,
    hooked_attention,
    nearest_to,
)
from storyloom.backends.diffusers.attention.maps import attention_to, on_grid
from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.noise_levels import NoiseSchedule
from storyloom.backends.diffusers.sharing.head import head_masks
from storyloom.backends.diffusers.sharing.look_words import (
    MOST_CANDIDATES,
    LookWords,
    find_look_words,
)
from storyloom.backends.diffusers.sharing.trace import Cutout, box_blur
from storyloom.backends.diffusers.unet_hooks import denoiser
from storyloom.backends.diffusers.vae import latent_of
from storyloom.files.pictures import padded
from storyloom.methods.otsu import above_otsu
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot, Subject
from storyloom.story.noun_phrases import noun_span

_MASK_DEPTHS = (0.3, 0.5, 0.6, 0.7)
_GROWTH = 0.2
_RECORD_DEPTH = 0.05
_COLOUR_DEPTH, _ACCESSORY_DEPTH = 0.8, 0.6
PASSES = 2 * len(_MASK_DEPTHS) + 1 + 2 * MOST_CANDIDATES
"""The most UNet passes that studying a portrait can take."""
_OVERHANG = 1.25  # A mask is wider than its subject, so it may exceed the region.
_SCALES = (1, 0.75, 0.5, 0.35, 0.25)


@dataclass
class PortraitFeatures:
    """A portrait's features, held on the CPU and reused at every step of every scene."""

    image: Image.Image
    latent: Tensor
    mask: Tensor
    tokens: dict[str, Tensor]
    """The subject's inputs to each self-attention layer."""
    words: LookWords | None = None
    """The words for its look, once they have been searched for."""
    _cutouts: dict[float, list[Cutout]] = field(default_factory=dict)

    def cutouts(self, backbone: Backbone, region: Tensor) -> list[Cutout]:
        """Returns the subject and its mirror image, scaled down if needed to fit the region."""
        room = min(_extent(region, axis) / _extent(self.mask, axis) for axis in (1, 2))
        scale = next((scale for scale in _SCALES if scale <= _OVERHANG * room), _SCALES[-1])
        if scale not in self._cutouts:
            (height, width), factor = self.mask.shape[1:], backbone.pipe.vae_scale_factor
            high, wide = (max(1, round(side * scale)) for side in (height, width))
            image = self.image.resize((wide * factor, high * factor), Image.Resampling.LANCZOS)
            mask = adaptive_avg_pool2d(self.mask, (high, wide))
            views = ((image, mask), (ImageOps.mirror(image), mask.flip(2)))
            padding = (0, width - wide, 0, height - high)
            self._cutouts[scale] = [
                Cutout(pad(latent_of(backbone.pipe, view), padding), pad(alpha, padding))
                for view, alpha in views
            ]
        return self._cutouts[scale]


def analyse_portrait(
    backbone: Backbone, image: Image.Image, role: Subject, shot: Shot
) -> PortraitFeatures:
    """Finds the subject in a picture of `role`, and records its tokens at the shot's size."""
    image = padded(image, (shot.sampling.width, shot.sampling.height))
    latent, schedule = latent_of(backbone.pipe, image), NoiseSchedule(backbone.pipe.scheduler)
    grid, unet = (latent.shape[1], latent.shape[2]), backbone.pipe.unet
    generator = torch.Generator("cpu").manual_seed(0)
    prompt = Prompt(identity=f"{shot.style} {role.description}".strip())
    skip = shot.sampling.clip_skip
    named = denoiser(backbone, backbone.encode(prompt, 0, skip), shot)
    unnamed = denoiser(backbone, backbone.encode(Prompt(identity=shot.style), 0, skip), shot)
    rows = backbone.spec.token_rows(prompt)[0].rows(len(shot.style), len(prompt.text))
    layers = nearest_to(32, [c for c in attention_layers(unet, cross=True) if c.is_up], grid)
    changes, maps = [], []
    for level in map(schedule.at, _MASK_DEPTHS):
        sample = level.noised(latent, torch.randn(latent.shape, generator=generator))
        with attention_to(rows, layers) as step_maps:
            output = named(sample, level)
        changes.append((output - unnamed(sample, level)).norm(dim=0, keepdim=True))
        maps += [attention.view(1, *layers[0].grid(grid)) for attention in step_maps]
    (core, mask), tokens = subject_masks(changes, maps), {}

    def record(call: AttentionCall) -> Tensor:
        tokens[call.layer.name] = call.hidden_states.cpu()[:, on_grid(core, call.layer.grid(grid))]
        return call.attend(call.hidden_states, None, call.bias)

    level = schedule.at(_RECORD_DEPTH)
    with hooked_attention(attention_layers(unet, cross=False), record):
        named(level.noised(latent, torch.randn(latent.shape, generator=generator)), level)
    backbone.pipe.maybe_free_model_hooks()
    return PortraitFeatures(image, latent, matte(latent, core, mask), tokens)


def words_for(
    backbone: Backbone, portrait: PortraitFeatures, role: Subject, shot: Shot
) -> LookWords:
    """Returns the words for the portrait's look, which are searched for only once."""
    if portrait.words is None:
        radius = max(1, min(portrait.mask.shape[1:]) // 16)
        near = box_blur(portrait.mask, radius)
        head = box_blur(torch.maximum(*head_masks(portrait.mask)), radius)
        errors = partial(_denoising_errors, backbone, portrait.latent, shot)
        # Colours are judged on the subject's blurred inside, and accessories round its head.
        portrait.words = find_look_words(
            role.description,
            noun_span(role.description)[0],
            partial(errors, _COLOUR_DEPTH, lambda error: near**3 * box_blur(error, radius) ** 2),
            partial(errors, _ACCESSORY_DEPTH, lambda error: head * error**2),
            backbone.spec.tokenizers[0].known_words,
        )
        backbone.pipe.maybe_free_model_hooks()
    return portrait.words


def _denoising_errors(
    backbone: Backbone,
    latent: Tensor,
    shot: Shot,
    depth: float,
    squared: Callable[[Tensor], Tensor],
    descriptions: Sequence[str],
) -> list[float]:
    """Returns each description's error in denoising the latent, from the same two noisy copies."""
    level = NoiseSchedule(backbone.pipe.scheduler).at(depth)
    noise = torch.randn(latent.shape, generator=torch.Generator("cpu").manual_seed(0))
    # Opposite noises cancel much of each other's effect.
    samples = [level.noised(latent, noise), level.noised(latent, -noise)]
    prompts = (Prompt(identity=f"{shot.style} {words}".strip()) for words in descriptions)
    # All are prepared first, so that an offloaded UNet is moved only once.
    texts = [backbone.encode(prompt, 0, shot.sampling.clip_skip) for prompt in prompts]
    denoisers = [denoiser(backbone, text, shot) for text in texts]
    return [
        sum(float(squared(level.estimate(x, denoise(x, level)) - latent).sum()) for x in samples)
        for denoise in denoisers
    ]


def subject_masks(changes: list[Tensor], maps: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Returns a core mask for attention, which must exclude scenery, and a grown one for tracing.

    The core is where the subject's words both change the UNet's output and are attended to. It is
    grown into the areas that they only change, such as an object that the subject holds.
    """
    change = torch.stack([_unit_range(difference) for difference in changes]).mean(0)
    side = min(change.shape[1:])
    change = _unit_range(avg_pool2d(change, 2 * (side // 32) + 1, 1, side // 32, False, False))
    attention = interpolate(torch.stack(maps).mean(0)[None], change.shape[1:], mode="bilinear")[0]
    core = grown = (above_otsu((change * _unit_range(attention)).sqrt()) >= 0).float()
    changed = above_otsu(change.sqrt()) >= 0
    for _ in range(round(_GROWTH * side)):
        grown = grown.maximum(max_pool2d(grown, 3, 1, 1) * changed)
    return core, grown


def matte(latent: Tensor, core: Tensor, grown: Tensor) -> Tensor:
    """Fades the mask's edge wherever it resembles the scenery just outside it.

    Otherwise the model could turn a patch of the portrait's wall, on a night sky, into a hat.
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


def _unit_range(values: Tensor) -> Tensor:
    return (values - values.min()) / (values.max() - values.min()).clamp(1e-12)


def _extent(mask: Tensor, axis: int) -> float:
    """Measures a mask's width along `axis` from its variance, so stray specks count for little."""
    return (12 * float((mask > 0.5).nonzero()[:, axis].float().var(correction=0)) + 1) ** 0.5  # type: ignore[no-any-return]

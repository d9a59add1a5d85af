"""The `anchor` method: a scene takes each character's words, details and head from a portrait."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import pairwise

import torch
from PIL.Image import Image
from torch import Tensor

from storyloom.backends.diffusers.attention.hooks import (
    AttentionCall,
    AttentionHook,
    AttentionLayer,
    attention_layers,
    hooked_attention,
)
from storyloom.backends.diffusers.attention.key_bias import biased_keys
from storyloom.backends.diffusers.attention.maps import on_grid
from storyloom.backends.diffusers.attention.regions import region_mask
from storyloom.backends.diffusers.attention.shared import attend_also
from storyloom.backends.diffusers.backbone import Backbone, OnStep
from storyloom.backends.diffusers.sharing.blending import head_blending
from storyloom.backends.diffusers.sharing.look_words import (
    LookWords,
    changes_an_accessory,
    with_look_words,
)
from storyloom.backends.diffusers.sharing.portrait import (
    PortraitFeatures,
    analyse_portrait,
    words_for,
)
from storyloom.backends.diffusers.text.edits import encode_and_edit
from storyloom.backends.diffusers.unet_hooks import counting_steps, editing_estimate
from storyloom.methods.steps import Anchor
from storyloom.planning.shot import Shot
from storyloom.story.regions import WHOLE

CastSpans = list[list[tuple[int, int]]]
"""For each character, the stretches of the prompt that belong to it."""

# Portraits are unused above this noise depth, where they would force a layout of one figure.
_LAYOUT_DEPTH = 0.88
_CLAUSE_END = re.compile(r"(,|\band|\bwhile|\bas) the $", re.I)
_PREPOSITION = (
    "in|into|inside|outside|at|on|by|near|beside|under|over|through|across|along|among|behind"
    "|up|down|to|towards?|during"
)
_LAST_ACTION = re.compile(rf"( [\w'-]+){{0,3}}?(?= ({_PREPOSITION})\b|[,.;]|$)", re.I)
_CACHED_PORTRAITS = 6
# This is low enough to hide a key, and still finite in half precision.
_MASK_BIAS = -1e4
# A character can vanish if its description is wholly hidden from the rest of the picture.
_SOFT_BIAS = -4.0


class AnchorRenderer:
    """Renders shots with the `anchor` method, caching the features of the latest few portraits."""

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone
        self._cache: dict[object, PortraitFeatures] = {}

    def render(self, shot: Shot, pictures: Mapping[str, Image], on_step: OnStep | None) -> Image:
        if shot.is_portrait:
            return self._render_portrait(shot, on_step)
        backbone = self._backbone
        unet = backbone.pipe.unet
        settings = shot.method.strategy
        assert isinstance(settings, Anchor)
        portraits = self._portraits(shot, pictures)
        [scene] = shot.scene_prompt.scenes
        if settings.words:
            shot = with_look_words(shot, list(self._cast_words(shot, portraits)))
        text = encode_and_edit(shot, backbone.encode)
        regions = [region_mask(role.region, backbone.grid(shot)) for role in shot.cast]
        amount = 2 * settings.strength - 1
        blended = {}
        if amount > 0 and not changes_an_accessory(scene):
            for number, role in enumerate(shot.cast):
                if not role.altered:
                    blended[number] = (portraits[number], regions[number])
        records = [portrait.tokens for portrait in portraits]
        areas = list(regions)
        attend = portrait_attention(records, regions, settings.strength)

        def confine_attention(number: int, area: Tensor) -> None:
            # Scenery that went on attending to the portrait would take on its colours.
            nonlocal attend
            areas[number] = area
            attend = portrait_attention(records, areas, settings.strength)

        with counting_steps(backbone) as counter, ExitStack() as patches:

            def after_layout() -> bool:
                # Some schedules start below the layout's depth, so the first step is always free.
                is_first_of_several = counter.step == 0 and counter.steps > 1
                return counter.depth <= _LAYOUT_DEPTH and not is_first_of_several

            def before_last_step() -> bool:
                # The last step hides the blend's edges, however few steps there are.
                return after_layout() and counter.step < counter.steps - 1

            layers = attention_layers(unet, cross=False)
            patches.enter_context(hooked_attention(layers, lambda call: attend(call), after_layout))
            if any(role.region != WHOLE for role in shot.cast):
                bias = _text_bias(backbone, shot, regions, text.encoders[0].rows)
                patches.enter_context(biased_keys(unet, bias, after_layout))
            if blended:
                edit = head_blending(backbone, blended, amount, confine_attention)
                patches.enter_context(editing_estimate(backbone, edit, before_last_step))
            return backbone.generate(text, shot, on_step)

    def _render_portrait(self, shot: Shot, on_step: OnStep | None) -> Image:
        """Draws a plain sketch, then draws it again from the same noise with words for its look.

        A sketch can be ambiguous, such as showing half a hat. Each scene would resolve that
        differently, so the second drawing resolves it once for all of them.
        """
        backbone = self._backbone
        [role] = shot.cast
        sketch = backbone.generate(encode_and_edit(shot, backbone.encode), shot, None)
        words = words_for(backbone, analyse_portrait(backbone, sketch, role, shot), role, shot)
        worded = with_look_words(shot, [words])
        return backbone.generate(encode_and_edit(worded, backbone.encode), worded, on_step)

    def _cast_words(self, shot: Shot, portraits: Sequence[PortraitFeatures]) -> Iterator[LookWords]:
        for portrait, role in zip(portraits, shot.cast, strict=True):
            words = words_for(self._backbone, portrait, role, shot)
            if role.altered:
                outfit = shot.prompt.identity[slice(*role.span)]
                words = words.for_outfit(outfit, role.noun[0] - role.span[0])
            yield words.for_scene(shot.scene_prompt.scenes[0])

    def _portraits(self, shot: Shot, pictures: Mapping[str, Image]) -> list[PortraitFeatures]:
        grid = self._backbone.grid(shot)
        options = (shot.sampling.freeu, shot.sampling.clip_skip)
        portraits = []
        for role in shot.cast:
            key = (role.portrait, role.description, shot.style, grid, options)
            features = self._cache.pop(key, None)  # It is put back as the newest.
            if features is None:
                features = analyse_portrait(self._backbone, pictures[role.portrait], role, shot)
            self._cache[key] = features
            portraits.append(features)
        while len(self._cache) > max(_CACHED_PORTRAITS, len(portraits)):
            oldest = next(iter(self._cache))
            del self._cache[oldest]
        return portraits


def _text_bias(
    backbone: Backbone, shot: Shot, regions: Sequence[Tensor], like: Tensor
) -> Callable[[AttentionCall], Tensor]:
    """Hides each character's words outside its region; its description only in part."""
    token_rows = backbone.spec.token_rows(shot.prompt)[0]
    grid = backbone.grid(shot)
    descriptions = []
    others = []
    for description, *in_scene in mentions_and_clauses(shot):
        descriptions.append(token_rows.rows(*description))
        others.append([row for span in in_scene for row in token_rows.rows(*span)])

    @cache
    def bias(cells: tuple[int, int], keys: int) -> Tensor:
        soft = region_text_bias(descriptions, regions, cells, keys).clamp(min=_SOFT_BIAS)
        return soft.minimum(region_text_bias(others, regions, cells, keys)).to(like)

    def bias_for(call: AttentionCall) -> Tensor:
        # A longer negative prompt pads the text, so the keys are counted here.
        keys = call.context[0] if isinstance(call.context, tuple) else call.context
        return bias(call.layer.grid(grid), keys.shape[1])

    return bias_for


def region_of_tokens(regions: Sequence[Tensor], grid: tuple[int, int]) -> Tensor:
    """Returns, for each token, the index of the smallest region that covers it, or -1."""
    owner = torch.full((grid[0] * grid[1],), -1)
    for number in sorted(range(len(regions)), key=lambda k: -float(regions[k].sum())):
        owner[on_grid(regions[number], grid, 0.5)] = number
    return owner


def mentions(shot: Shot) -> CastSpans:
    """Returns each character's spans: its description, and its noun if no other shares it."""
    text = shot.prompt.text
    scenes_start = len(shot.prompt.identity)
    nouns = [text[slice(*role.noun)].lower() for role in shot.cast]
    cast_spans = []
    for role, noun in zip(shot.cast, nouns, strict=True):
        spans = [role.span]
        if nouns.count(noun) == 1:
            whole_word = re.compile(rf"\b{re.escape(noun)}\b", re.I)
            spans += [match.span() for match in whole_word.finditer(text, scenes_start)]
        cast_spans.append(spans)
    return cast_spans


def mentions_and_clauses(shot: Shot) -> CastSpans:
    """Adds to `mentions` each clause that ends where another character's begins.

    In `the fox waving and the cat sitting at night`, this keeps `waving` from the cat and `sitting`
    from the fox. The last clause counts only if it is short, and stops before any preposition.
    """
    spans = mentions(shot)
    text = shot.prompt.text
    in_scene = []
    for number, (_description, *nouns) in enumerate(spans):
        in_scene += [(start, stop, number) for start, stop in nouns]
    in_scene.sort()
    for (_, stop, number), (start, end, following) in pairwise(in_scene):
        clause_end = _CLAUSE_END.search(text, stop, start)
        in_one_scene = not any(stop < edge <= start for edge in shot.prompt.edges)
        if following != number and in_one_scene and clause_end:
            spans[number].append((stop, start))
            # In `the fox and the cat sitting`, both sit.
            if end == in_scene[-1][1] and text[stop : clause_end.start()].strip(" ,"):
                action = _LAST_ACTION.match(text, end)
                if action and action[0]:
                    spans[following].append(action.span())
    return spans


def region_text_bias(
    words: Sequence[Sequence[int]], regions: Sequence[Tensor], grid: tuple[int, int], keys: int
) -> Tensor:
    """Returns a bias for each query and key that hides a character's words outside its region."""
    owner = region_of_tokens(regions, grid)
    bias = torch.zeros(grid[0] * grid[1], keys)
    for number, rows in enumerate(words):
        bias[(owner != number).nonzero(), list(rows)] = _MASK_BIAS
    return bias


def portrait_attention(
    records: Sequence[Mapping[str, Tensor]], regions: Sequence[Tensor], weight: float
) -> AttentionHook:
    """Makes each region attend to its portrait, in the positive branch so guidance amplifies it."""
    latent = (regions[0].shape[1], regions[0].shape[2])

    @cache
    def groups(layer: AttentionLayer, device: torch.device) -> list[tuple[Tensor, Tensor | None]]:
        owner = region_of_tokens(regions, layer.grid(latent))
        found = []
        for number in sorted(set(owner.tolist())):
            positions = (owner == number).nonzero()[:, 0].to(device)
            shared = records[number][layer.name].to(device) if number >= 0 else None
            found.append((positions, shared))
        return found

    def attend_to(call: AttentionCall) -> Tensor:
        negative = call.hidden_states[:-1]
        positive = call.hidden_states[-1:]

        def attended(queries: Tensor, shared: Tensor | None) -> Tensor:
            if shared is None:
                return call.attend(queries, positive, None)
            return attend_also(call, queries, positive, shared, weight)

        parts = groups(call.layer, positive.device)
        if len(parts) == 1:
            output = attended(positive, parts[0][1])
        else:
            output = torch.empty_like(positive)
            for positions, shared in parts:
                queries = positive.index_select(1, positions)
                output.index_copy_(1, positions, attended(queries, shared))
        if len(negative) == 0:
            return output
        return torch.cat([call.attend(negative, None, None), output])

    return attend_to

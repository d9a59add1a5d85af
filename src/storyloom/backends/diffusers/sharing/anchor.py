"""The `anchor` method: each character in a scene attends to its portrait, and takes its words."""

import re
from collections.abc import Callable, Mapping, Sequence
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
from storyloom.backends.diffusers.noise_levels import NoiseSchedule
from storyloom.backends.diffusers.sharing.look_words import (
    for_outfit,
    for_scene,
    with_look_words,
)
from storyloom.backends.diffusers.sharing.portrait import (
    PortraitFeatures,
    analyse_portrait,
    words_for,
)
from storyloom.backends.diffusers.text.edits import encode_and_edit
from storyloom.backends.diffusers.unet_hooks import counting_steps
from storyloom.files.pictures import pixel_digest
from storyloom.methods.steps import Anchor
from storyloom.planning.found_words import FoundWords, LookWords
from storyloom.planning.shot import Shot, Subject
from storyloom.planning.strategies.anchor import for_built_in_model
from storyloom.story.regions import WHOLE

CastSpans = list[list[tuple[int, int]]]
"""For each character, the stretches of the prompt that belong to it."""

LAYOUT_SNR = 0.137
"""Portraits are unused below this signal to noise, where they would force a lone figure."""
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
        self._features: dict[object, PortraitFeatures] = {}
        self._words: dict[object, FoundWords] = {}

    def render(self, shot: Shot, pictures: Mapping[str, Image], on_step: OnStep | None) -> Image:
        if shot.is_portrait:
            return self._render_portrait(shot, on_step)
        backbone = self._backbone
        unet = backbone.pipe.unet
        grid = backbone.grid(shot)
        shot = self.worded(shot, pictures)
        records = [self._studied(pictures[role.portrait], role, shot).tokens for role in shot.cast]
        text = encode_and_edit(shot, backbone.encode)
        regions = [region_mask(role.region, grid) for role in shot.cast]
        attend = portrait_attention(records, regions, _settings(shot).strength)
        layout_depth = NoiseSchedule(backbone.pipe.scheduler).depth_for(LAYOUT_SNR, grid)

        with counting_steps(backbone) as counter, ExitStack() as patches:

            def after_layout() -> bool:
                # Some schedules start below the layout's depth, so the first step is always free.
                is_first_of_several = counter.step == 0 and counter.steps > 1
                return counter.depth <= layout_depth and not is_first_of_several

            layers = attention_layers(unet, cross=False)
            patches.enter_context(hooked_attention(layers, attend, after_layout))
            if any(role.region != WHOLE for role in shot.cast):
                bias = _text_bias(backbone, shot, regions, text.encoders[0].rows)
                patches.enter_context(biased_keys(unet, bias, after_layout))
            return backbone.generate(text, shot, on_step)

    def worded(self, shot: Shot, pictures: Mapping[str, Image]) -> Shot:
        """A scene's shot, with any words that are added for its portraits."""
        if shot.is_portrait or not (shot.method.uses("anchor") and self._adds_words(shot)):
            return shot
        cast_words = [self._words_in_scene(pictures, role, shot) for role in shot.cast]
        return with_look_words(shot, cast_words)

    def found_words(self, shot: Shot, image: Image) -> dict[str, FoundWords]:
        """For a shot that was rendered as `image`: its portraits' words, by their digests."""
        if not (shot.cast and shot.method.uses("anchor") and self._adds_words(shot)):
            return {}
        found = {}
        for role in shot.cast:
            digest = pixel_digest(image) if shot.is_portrait else role.portrait
            found[digest] = role.found_words or self._words[_key(digest, role, shot)]
        return found

    @property
    def _is_built_in(self) -> bool:
        return self._backbone.spec.tokenizers[0].known_words is not None

    def _adds_words(self, shot: Shot) -> bool:
        words = _settings(shot).words
        return self._is_built_in if words == "auto" else words

    def _render_portrait(self, shot: Shot, on_step: OnStep | None) -> Image:
        """With words, it draws a sketch, and then draws that again with the sketch's words.

        A sketch can be ambiguous, such as showing half a hat. Each scene would resolve that
        differently, so the second drawing resolves it once for all of them.
        """
        backbone = self._backbone
        if self._is_built_in:
            shot = for_built_in_model(shot)
        text = encode_and_edit(shot, backbone.encode)
        if not self._adds_words(shot):
            return backbone.generate(text, shot, on_step)
        [role] = shot.cast
        sketch = backbone.generate(text, shot, None)
        words = words_for(backbone, analyse_portrait(backbone, sketch, role, shot), role, shot)
        worded = with_look_words(shot, [words])
        image = backbone.generate(encode_and_edit(worded, backbone.encode), worded, on_step)
        # The scenes need the words for this picture, which may not be quite like its sketch.
        self._search(image, role.model_copy(update={"portrait": pixel_digest(image)}), shot)
        return image

    def _words_in_scene(
        self, pictures: Mapping[str, Image], role: Subject, shot: Shot
    ) -> LookWords:
        found = role.found_words
        if found is None:
            # At one size, so that the words do not depend on which scene is drawn first.
            width, height = self._backbone.spec.capabilities.size
            sampling = shot.sampling.model_copy(update={"width": width, "height": height})
            at_usual_size = shot.model_copy(update={"sampling": sampling})
            found = self._search(pictures[role.portrait], role, at_usual_size)
        words = found.words
        if role.altered:
            words = for_outfit(words, shot.prompt.identity[slice(*role.span)])
        return for_scene(words, shot.scene_prompt.scenes[0])

    def _search(self, portrait: Image, role: Subject, shot: Shot) -> FoundWords:
        key = _key(role.portrait, role, shot)
        if key not in self._words:
            words = words_for(self._backbone, self._studied(portrait, role, shot), role, shot)
            self._words[key] = FoundWords(description=role.description, words=words)
        return self._words[key]

    def _studied(self, portrait: Image, role: Subject, shot: Shot) -> PortraitFeatures:
        key = (_key(role.portrait, role, shot), self._backbone.grid(shot))
        features = self._features.pop(key, None)  # It is put back as the newest.
        if features is None:
            features = analyse_portrait(self._backbone, portrait, role, shot)
        self._features[key] = features
        while len(self._features) > max(_CACHED_PORTRAITS, len(shot.cast)):
            oldest = next(iter(self._features))
            del self._features[oldest]
        return features


def _settings(shot: Shot) -> Anchor:
    settings = shot.method.strategy
    assert isinstance(settings, Anchor)
    return settings


def _key(digest: str, role: Subject, shot: Shot) -> object:
    """All that the study of a portrait depends on, except the size."""
    return digest, role.description, shot.style, shot.sampling.freeu, shot.sampling.clip_skip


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

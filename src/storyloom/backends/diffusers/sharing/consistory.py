"""ConsiStory (Tewel et al. 2024): masked sharing, query blending and feature injection.

The first scenes, which the others attend to, are the leads. The paper calls them anchors.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import torch
from PIL.Image import Image
from torch import Tensor
from torch.nn.functional import interpolate

from storyloom.backends.diffusers.attention.hooks import (
    AttentionCall,
    AttentionHook,
    AttentionLayer,
    attention_layers,
    hooked_attention,
    nearest_to,
)
from storyloom.backends.diffusers.attention.maps import attention_to, on_grid
from storyloom.backends.diffusers.attention.shared import attend_also, random_share
from storyloom.backends.diffusers.backbone import Backbone, OnStep
from storyloom.backends.diffusers.sharing.injection import Matches, good_matches, injected
from storyloom.backends.diffusers.sharing.token_bank import TokenBank
from storyloom.backends.diffusers.text.edits import encode_and_edit
from storyloom.backends.diffusers.unet_hooks import StepCounter, StopDrawing, counting_steps
from storyloom.methods.otsu import above_otsu
from storyloom.methods.steps import Consistory
from storyloom.planning.shot import Shot

# Steps count on a 50-step schedule, and grid sides are those of SDXL at 1024 px.
_LAST_BLENDED = 5
_FIRST_BLEND = 0.9
_LAST_BLEND = 0.82
_FIRST_INJECTED = 5
_LAST_INJECTED = 16
_INJECTED_SIDE = 64
_INJECTED_SHARE = 0.8
_MASKED_FROM = 30
_MASK_SIDE = 32
_MATCH_DEPTH = 0.261


@dataclass
class Recording:
    """The activations recorded while drawing a scene. A lead keeps only its subject's rows."""

    inputs: TokenBank = field(default_factory=TokenBank)
    outputs: TokenBank = field(default_factory=TokenBank)
    features: Tensor = field(default_factory=lambda: torch.empty(0))
    """The features used for matching, with a row for each position of the injected layers."""
    mask: Tensor = field(default_factory=lambda: torch.empty(0))


@dataclass(frozen=True)
class SharedInputs:
    """The activations from earlier passes that one pass reads."""

    leads: Sequence[Recording] = ()
    plain: TokenBank = field(default_factory=TokenBank)
    matches: Matches | None = None


def render_consistory(
    backbone: Backbone, shot: Shot, leads: list[Recording], record: bool, on_step: OnStep | None
) -> tuple[Image, Recording]:
    scene = _Scene(backbone, shot)
    plain = TokenBank()
    matches = None
    if leads and scene.settings.query_blending:
        plain = scene.plain_inputs()
    if leads and scene.settings.feature_injection:
        _, first = scene.run(SharedInputs(leads, plain), False, None)
        lead_features = torch.cat([lead.features for lead in leads])
        subject = on_grid(first.mask, scene.fine_grid)
        matches = good_matches(first.features, subject, lead_features)
    return scene.run(SharedInputs(leads, plain, matches), record, on_step)


def sharing(
    settings: Consistory,
    counter: StepCounter,
    sources: SharedInputs,
    fine: Sequence[AttentionLayer],
    kept: Recording | None,
    seed: int,
) -> AttentionHook:
    leads = sources.leads

    def share(call: AttentionCall) -> Tensor:
        layer = call.layer
        hidden_states = call.hidden_states
        key = (counter.step, layer.name)
        queries = hidden_states
        if key in sources.plain:
            # The projection to queries is linear, so blending its inputs blends the queries.
            blend = _FIRST_BLEND + (_LAST_BLEND - _FIRST_BLEND) * counter.step_of_50 / _LAST_BLENDED
            queries = hidden_states.lerp(sources.plain[key].to(hidden_states), blend)
        if leads and counter.step > 0:
            # The seed depends on the step alone, so layers of one size drop the same positions.
            generator = torch.Generator("cpu").manual_seed(seed + counter.step)
            kept_share = 1 - settings.dropout
            shared = [random_share(lead.inputs[key], kept_share, generator) for lead in leads]
            output = attend_also(call, queries, hidden_states, torch.cat(shared, dim=1))
        else:
            output = call.attend(queries, hidden_states, None)
        injects = layer in fine and _FIRST_INJECTED <= counter.step_of_50 <= _LAST_INJECTED
        if injects and sources.matches:
            outputs = torch.cat([lead.outputs[key] for lead in leads], dim=1)
            output = injected(output, outputs, sources.matches, _INJECTED_SHARE)
        if kept:
            kept.inputs[key] = hidden_states
            if injects and settings.feature_injection:
                kept.outputs[key] = output
        return output

    return share


def _masked(bank: TokenBank, masks: dict[str, Tensor]) -> TokenBank:
    kept = TokenBank()
    for (step, layer), tokens in bank.items():
        kept[step, layer] = tokens[:, masks[layer]]
    return kept


class _Scene:
    def __init__(self, backbone: Backbone, shot: Shot) -> None:
        assert isinstance(shot.method.strategy, Consistory)
        self.settings = shot.method.strategy
        self._backbone = backbone
        self._shot = shot
        self._text = encode_and_edit(shot, backbone.encode)
        self._grid = backbone.grid(shot)
        native = backbone.native_grid
        unet = backbone.pipe.unet
        self._up = [layer for layer in attention_layers(unet, cross=False) if layer.is_up]
        self._fine = nearest_to(_INJECTED_SIDE, self._up, native)
        self._masking = nearest_to(_MASK_SIDE, attention_layers(unet, cross=True), native)
        self.fine_grid = self._fine[0].grid(self._grid)

    def plain_inputs(self) -> TokenBank:
        """Returns the self-attention inputs of the first steps, drawn with no sharing."""
        bank = TokenBank()

        def record(call: AttentionCall) -> Tensor:
            if counter.step_of_50 > _LAST_BLENDED:
                raise StopDrawing
            bank[counter.step, call.layer.name] = call.hidden_states
            return call.attend(call.hidden_states, None, None)

        with (
            counting_steps(self._backbone) as counter,
            hooked_attention(self._up, record),
            suppress(StopDrawing),
        ):
            self._backbone.generate(self._text, self._shot, None)
        return bank

    def run(
        self, sources: SharedInputs, record: bool, on_step: OnStep | None
    ) -> tuple[Image, Recording]:
        backbone = self._backbone
        shot = self._shot
        recording = Recording()
        kept = recording if record else None
        token_rows = backbone.spec.token_rows(shot.prompt)[0]
        rows = [row for role in shot.cast for row in token_rows.rows(*role.noun)]

        def is_late() -> bool:
            return counter.step_of_50 >= _MASKED_FROM or counter.step == counter.steps - 1

        with counting_steps(backbone) as counter:
            share = sharing(self.settings, counter, sources, self._fine, kept, shot.sampling.seed)
            with (
                hooked_attention(self._up, share),
                attention_to(rows, self._masking, is_late) as maps,
                self._recording_features(counter, recording),
            ):
                image = backbone.generate(self._text, shot, on_step)
        attention = torch.stack(maps).mean(0).view(1, *self._masking[0].grid(self._grid))
        mask = above_otsu(attention) >= 0 if self.settings.mask else torch.ones_like(attention)
        recording.mask = mask
        if record:
            masks = {layer.name: on_grid(mask, layer.grid(self._grid)) for layer in self._up}
            recording.inputs = _masked(recording.inputs, masks)
            recording.outputs = _masked(recording.outputs, masks)
            recording.features = recording.features[on_grid(mask, self.fine_grid)]
        return image, recording

    @contextmanager
    def _recording_features(self, counter: StepCounter, recording: Recording) -> Iterator[None]:
        nearest = 2.0

        def record_nearest(_: object, __: object, output: Tensor) -> None:
            nonlocal nearest
            distance = abs(counter.depth - _MATCH_DEPTH)
            if distance < nearest:
                nearest = distance
                features = interpolate(output[-1:].float(), self.fine_grid, mode="bilinear")
                recording.features = features[0].flatten(1).T.cpu()

        with self._backbone.pipe.unet.up_blocks[0].register_forward_hook(record_nearest):
            yield

"""ConsiStory (Tewel et al. 2024): masked sharing, query blending and feature injection."""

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
_LAST_BLENDED, _BLENDS = 5, (0.9, 0.82)
_INJECTED_STEPS, _INJECTED_SIDE, _INJECTED_SHARE = (5, 16), 64, 0.8
_MASKED_FROM, _MASK_SIDE = 30, 32
_MATCH_DEPTH = 0.261


@dataclass
class Recording:
    """The activations recorded while drawing a scene. An anchor keeps only its subject's rows."""

    inputs: TokenBank = field(default_factory=TokenBank)
    outputs: TokenBank = field(default_factory=TokenBank)
    features: Tensor = field(default_factory=lambda: torch.empty(0))
    """The features used for matching, with a row for each position of the injected layers."""
    mask: Tensor = field(default_factory=lambda: torch.empty(0))


@dataclass(frozen=True)
class SharedInputs:
    """The activations from earlier passes that one pass reads."""

    anchors: Sequence[Recording] = ()
    plain: TokenBank = field(default_factory=TokenBank)
    matches: Matches | None = None


def render_consistory(
    backbone: Backbone, shot: Shot, anchors: list[Recording], record: bool, on_step: OnStep | None
) -> tuple[Image, Recording]:
    scene, plain, matches = _Scene(backbone, shot), TokenBank(), None
    if anchors and scene.step.query_blending:
        plain = scene.plain_inputs()
    if anchors and scene.step.feature_injection:
        _, first = scene.run(SharedInputs(anchors, plain), False, None)
        anchor_features = torch.cat([anchor.features for anchor in anchors])
        subject = on_grid(first.mask, scene.fine_grid)
        matches = good_matches(first.features, subject, anchor_features)
    return scene.run(SharedInputs(anchors, plain, matches), record, on_step)


def sharing(
    step: Consistory,
    counter: StepCounter,
    sources: SharedInputs,
    fine: Sequence[AttentionLayer],
    kept: Recording | None,
    seed: int,
) -> AttentionHook:
    anchors = sources.anchors

    def share(call: AttentionCall) -> Tensor:
        layer, hidden_states = call.layer, call.hidden_states
        key, queries = (counter.step, layer.name), hidden_states
        if key in sources.plain:
            # The projection to queries is linear, so blending its inputs blends the queries.
            blend = _BLENDS[0] + (_BLENDS[1] - _BLENDS[0]) * counter.step_of_50 / _LAST_BLENDED
            queries = hidden_states.lerp(sources.plain[key].to(hidden_states), blend)
        if anchors and counter.step > 0:
            # The seed depends on the step alone, so layers of one size drop the same positions.
            generator = torch.Generator("cpu").manual_seed(seed + counter.step)
            shared = [random_share(a.inputs[key], 1 - step.dropout, generator) for a in anchors]
            output = attend_also(call, queries, hidden_states, torch.cat(shared, dim=1))
        else:
            output = call.attend(queries, hidden_states, None)
        injects = layer in fine and _INJECTED_STEPS[0] <= counter.step_of_50 <= _INJECTED_STEPS[1]
        if injects and sources.matches:
            outputs = torch.cat([anchor.outputs[key] for anchor in anchors], dim=1)
            output = injected(output, outputs, sources.matches, _INJECTED_SHARE)
        if kept:
            kept.inputs[key] = hidden_states
            if injects and step.feature_injection:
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
        assert shot.method.consistory
        self._backbone, self._shot, self.step = backbone, shot, shot.method.consistory
        self._text = encode_and_edit(shot, backbone.encode)
        self._grid, native, unet = backbone.grid(shot), backbone.native_grid, backbone.pipe.unet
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
        backbone, shot, recording = self._backbone, self._shot, Recording()
        layout, kept = backbone.spec.token_rows(shot.prompt)[0], recording if record else None
        rows = [row for role in shot.cast for row in layout.rows(*role.noun)]

        def is_late() -> bool:
            return counter.step_of_50 >= _MASKED_FROM or counter.step == counter.steps - 1

        with counting_steps(backbone) as counter:
            share = sharing(self.step, counter, sources, self._fine, kept, shot.sampling.seed)
            with (
                hooked_attention(self._up, share),
                attention_to(rows, self._masking, is_late) as maps,
                self._recording_features(counter, recording),
            ):
                image = backbone.generate(self._text, shot, on_step)
        attention = torch.stack(maps).mean(0).view(1, *self._masking[0].grid(self._grid))
        mask = above_otsu(attention) >= 0 if self.step.mask else torch.ones_like(attention)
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
            if (distance := abs(counter.depth - _MATCH_DEPTH)) < nearest:
                features = interpolate(output[-1:].float(), self.fine_grid, mode="bilinear")
                nearest, recording.features = distance, features[0].flatten(1).T.cpu()

        with self._backbone.pipe.unet.up_blocks[0].register_forward_hook(record_nearest):
            yield

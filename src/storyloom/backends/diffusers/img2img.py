"""Redraws a picture from a little noise, with the stock image-to-image pipeline of a model."""

import math
from inspect import signature

import torch
from PIL.Image import Image

from storyloom.backends.diffusers.backbone import Backbone
from storyloom.backends.diffusers.schedulers import scheduler_with
from storyloom.planning.shot import Shot

_LEAST_STEPS = 2


class Img2Img:
    """It shares the backbone's components, and so takes no more memory."""

    def __init__(self, backbone: Backbone) -> None:
        import diffusers

        kind = getattr(diffusers, backbone.family.img2img)
        pipe = backbone.pipe
        given = {**pipe.config, "add_watermarker": False, **pipe.components}
        if backbone.spare_encoder:  # It would keep in memory what the backbone drops.
            given[backbone.spare_encoder.component] = None
        wanted = signature(kind).parameters.keys() & given.keys()
        self._backbone = backbone
        self._pipe = kind(**{name: given[name] for name in wanted})
        self._pipe.set_progress_bar_config(disable=True)

    @torch.no_grad()
    def __call__(self, picture: Image, shot: Shot, strength: float) -> Image:
        """`strength` is the share of the model's noise schedule that is run."""
        backbone = self._backbone
        family = backbone.family
        sampling = shot.sampling
        text = backbone.with_negative(backbone.encode(shot.prompt, 0, sampling.clip_skip), sampling)
        with (
            backbone.drawing(sampling),
            family.inputs(backbone.pipe, text, sampling) as inputs,
            backbone.shot_options(shot) as options,
        ):
            scheduler = backbone.pipe.scheduler
            if type(scheduler).__name__.startswith("FlowMatch"):
                # Their usual schedules are shifted so far that even the last step is very noisy.
                unshifted = {"use_dynamic_shifting": False, "shift": 1.0}
                scheduler = scheduler_with(scheduler, None, unshifted)
            self._pipe.scheduler = scheduler
            arguments = inputs | options | family.img2img_inputs(picture)
            accepted = signature(self._pipe.__call__).parameters
            output = self._pipe(
                **{name: value for name, value in arguments.items() if name in accepted},
                strength=strength,
                num_inference_steps=max(sampling.steps, math.ceil(_LEAST_STEPS / strength)),
                guidance_scale=sampling.guidance,
                generator=torch.Generator("cpu").manual_seed(sampling.seed),
                output_type="np",
            )
        backbone.pipe.maybe_free_model_hooks()
        return backbone.checked_image(output)

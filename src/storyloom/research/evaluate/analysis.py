"""Measures what Gram-Schmidt, SVR and SDeC do to one scene's prompt."""

from dataclasses import dataclass

from torch import Tensor, stack
from torch.nn.functional import normalize

from storyloom.backends.diffusers.conditioning import EncoderOutput
from storyloom.backends.diffusers.text.edits import Encode, sdec_inputs
from storyloom.methods.gram_schmidt import GramSchmidt, decorrelate
from storyloom.methods.precision import to_float64
from storyloom.methods.sdec import Sdec, excursions, weights
from storyloom.methods.svr import Svr, reweight
from storyloom.planning.prompt import Prompt
from storyloom.planning.shot import Shot


@dataclass(frozen=True)
class EncoderAnalysis:
    cosines_before: Tensor
    cosines_after: Tensor
    gains: Tensor
    """The factor by which SVR changes the length of each scene's rows."""


@dataclass(frozen=True)
class Analysis:
    encoders: list[EncoderAnalysis]
    excursions: Tensor
    weights: Tensor


def analyse(shot: Shot, encode: Encode) -> Analysis:
    """Runs each edit with the shot's settings, or with its defaults if the method has it off."""
    sdec, skip = shot.method.sdec or Sdec(), shot.sampling.clip_skip
    alone = encode(Prompt(identity="", scenes=shot.scene_prompt.scenes), 0, skip)
    rows, identity, scene = sdec_inputs(encode(shot.scene_prompt, 0, skip).encoders, alone)[0]
    moved = excursions(rows, identity, scene, sdec)
    encoders = [
        _analyse_encoder(output, shot)
        for output in encode(shot.prompt, shot.target, skip).encoders
        if len(output.spans.scenes) == len(shot.prompt.scenes) and not output.cut
    ]
    return Analysis(encoders, moved, weights(moved, sdec))


def _analyse_encoder(output: EncoderOutput, shot: Shot) -> EncoderAnalysis:
    rows, scenes = to_float64(output.rows), output.spans.scenes
    gs_rows = decorrelate(rows, scenes, shot.method.gram_schmidt or GramSchmidt())
    weighted = reweight(gs_rows, scenes, output.spans.end, shot.target, shot.method.svr or Svr())
    before, after = (normalize(stack([c[s].mean(0) for s in scenes])) for c in (rows, gs_rows))
    gains = stack([weighted[span].norm() / gs_rows[span].norm() for span in scenes])
    return EncoderAnalysis(before @ before.T, after @ after.T, gains)

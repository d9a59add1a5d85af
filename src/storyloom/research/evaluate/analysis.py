"""Measures what Gram-Schmidt, SVR and SDeC do to one scene's prompt."""

from collections.abc import Sequence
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
    sdec = shot.method.sdec or Sdec()
    skip = shot.sampling.clip_skip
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
    rows = to_float64(output.rows)
    scenes = output.spans.scenes
    gs_rows = decorrelate(rows, scenes, shot.method.gram_schmidt or GramSchmidt())
    weighted = reweight(gs_rows, scenes, output.spans.end, shot.target, shot.method.svr or Svr())
    gains = stack([weighted[span].norm() / gs_rows[span].norm() for span in scenes])
    return EncoderAnalysis(_cosines(rows, scenes), _cosines(gs_rows, scenes), gains)


def _cosines(rows: Tensor, scenes: Sequence[slice]) -> Tensor:
    """Returns the cosine between the mean rows of each pair of scenes."""
    means = normalize(stack([rows[span].mean(0) for span in scenes]))
    return means @ means.T

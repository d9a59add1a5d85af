"""What Gram-Schmidt, SVR and SDeC do to one scene's prompt, in numbers."""

from dataclasses import dataclass

from torch import Tensor, stack
from torch.nn.functional import normalize

from storyloom.backbones.conditioning import EncoderOutput
from storyloom.drawing.text_edits import Encode, sdec_inputs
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
    """Each step runs as the shot's method sets it or, if that has it off, at its defaults."""
    sdec = shot.method.sdec or Sdec()
    alone = encode(Prompt(identity="", scenes=shot.scene_prompt.scenes), 0)
    rows, identity, scene = sdec_inputs(encode(shot.scene_prompt, 0).encoders, alone)[0]
    moved = excursions(rows, identity, scene, sdec)
    encoders = [
        _encoder(stream, shot)
        for stream in encode(shot.prompt, shot.target).encoders
        if len(stream.spans.scenes) == len(shot.prompt.scenes) and not stream.cut
    ]
    return Analysis(encoders, moved, weights(moved, sdec))


def _encoder(stream: EncoderOutput, shot: Shot) -> EncoderAnalysis:
    rows, scenes = to_float64(stream.rows), stream.spans.scenes
    apart = decorrelate(rows, scenes, shot.method.gram_schmidt or GramSchmidt())
    weighted = reweight(apart, scenes, stream.spans.end, shot.target, shot.method.svr or Svr())
    before, after = (normalize(stack([c[s].mean(0) for s in scenes])) for c in (rows, apart))
    gains = stack([weighted[span].norm() / apart[span].norm() for span in scenes])
    return EncoderAnalysis(before @ before.T, after @ after.T, gains)

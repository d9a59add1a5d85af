"""A storyloom method from another package. Install this folder, then use `--method emphasis`."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import Field
from torch import Tensor, nn

from storyloom.methods.plugin import Plugin, Spans


class Emphasis(Plugin):
    """An example: scales the character's rows, and the denoiser's output."""

    gain: float = Field(1.3, gt=0)
    """Factor on the rows that describe the character."""
    output_scale: float = Field(1.02, gt=0)
    """Factor on what the denoiser predicts at each step."""

    def edit_rows(self, rows: Tensor, spans: Spans, target: int) -> Tensor:
        rows[spans.identity] *= self.gain
        return rows

    @contextmanager
    def patch_denoiser(self, denoiser: nn.Module, spans: Spans, target: int) -> Iterator[None]:
        def scale(module: nn.Module, inputs: object, output: tuple[Tensor]) -> tuple[Tensor]:
            return (output[0] * self.output_scale,)

        with denoiser.register_forward_hook(scale):
            yield

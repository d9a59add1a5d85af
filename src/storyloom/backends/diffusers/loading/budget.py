"""Estimates the memory that a model takes, and chooses how to fit it into a computer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch

from storyloom.backends.diffusers.attention.kernels import SLICE_BYTES
from storyloom.backends.diffusers.hardware import Hardware

# These are estimated bytes per pixel: of denoising in half precision, and decoding in float32.
_DENOISING = 1400
_DECODING = 4500
# klein's live tensors peak at 22 values for each token and channel. This leaves a margin.
_VALUES_PER_CHANNEL = 24
_ATTENTION_TENSORS = 4  # the queries, keys, values and result
_TEXT_TOKENS = 512
_PIXELS_PER_TOKEN = 16**2
_REFERENCE_PIXELS = 1024**2
_ALLOCATOR_WASTE = 300_000_000
OFFLOADING_MODES = ("offload", "sequential")


@dataclass(frozen=True)
class Sizes:
    """What decides how much memory a model takes, on any computer."""

    weights: Mapping[str, int]
    """The bytes of each pipeline component."""
    pixels: int
    dtype: torch.dtype
    int8_weights: Mapping[str, int] | None = None
    """The same in int8, if the model can use it."""
    channels: int = 0
    """The width of the transformer, or 0 for a UNet."""
    references: int | None = None
    """The most reference pictures that one picture is drawn from. None if the model takes none."""
    spare_encoder: str | None = None
    """The component that can be dropped once the prompts are encoded."""


@dataclass(frozen=True)
class Budget:
    """One model on one computer. `asked` is the `memory` setting. All sizes are in bytes."""

    sizes: Sizes
    hardware: Hardware
    asked: str | None = None

    @property
    def mode(self) -> str:
        """The mode that was asked for, or else the best that fits. Tiles change the picture."""
        if self.asked not in (None, "auto", "int8"):
            return self.asked
        if self.kept_weights + max(self.denoising, self.decoding) <= self.room:
            return "full"
        if not self.hardware.has_own_memory:  # moving weights to the CPU would free nothing
            return "tiled" if self.decoding > self.denoising else "full"
        can_offload = self._offloading_peak <= self.room
        decodes_whole = self.weights["vae"] + self.decoding <= self.room
        if can_offload and decodes_whole and self.all_weights <= self.hardware.free_ram:
            return "offload"
        if self.kept_weights + self.denoising <= self.room:
            return "tiled"
        return "offload" if can_offload else "sequential"

    @property
    def mode_name(self) -> str:
        """int8 is used together with the best other mode that then fits."""
        return f"int8 ({self.mode})" if self.asked == "int8" else self.mode

    @property
    def whole_pixels(self) -> int | None:
        """The pixels of the largest picture that is decoded without tiles. None is no limit."""
        if self.asked == "full":
            return None
        if self.asked == "tiled":
            return 0
        if self.mode == "sequential":
            weights = 0
        elif self.mode == "offload":
            weights = self.weights["vae"]
        else:
            weights = self.kept_weights
        # A decode that takes no more than the denoising before it gains nothing from tiles.
        return int(max(self.room - weights, self.denoising) // self._decoding_per_pixel)

    @property
    def needs_tiles(self) -> bool:
        return self.whole_pixels is not None and self.sizes.pixels > self.whole_pixels

    def with_references(self, references: int | None) -> "Budget":
        return replace(self, sizes=replace(self.sizes, references=references))

    @property
    def room(self) -> int:
        if self.hardware.kind == "cpu":
            return self.hardware.free
        return self.hardware.free - _ALLOCATOR_WASTE

    @property
    def weights(self) -> Mapping[str, int]:
        if self.asked == "int8" and self.sizes.int8_weights:
            return self.sizes.int8_weights
        return self.sizes.weights

    @property
    def all_weights(self) -> int:
        return sum(self.weights.values())

    @property
    def loading(self) -> int:
        """int8 is made after loading. Until then only weights in float32 need the memory, since
        others are used straight from their files.
        """
        if self.sizes.dtype == torch.float32:
            return sum(self.sizes.weights.values())
        return self.all_weights

    @property
    def on_card(self) -> int:
        """The most that a card holds while it denoises."""
        if self.mode == "sequential":
            return self.denoising
        if self.mode == "offload":
            return self._offloading_peak
        return self.kept_weights + self.denoising

    @property
    def dropped_encoder(self) -> str | None:
        """A card's encoder is offloaded instead, which is quicker to undo."""
        if self.hardware.has_own_memory or self.asked in OFFLOADING_MODES:
            return None
        return self.sizes.spare_encoder

    @property
    def kept_weights(self) -> int:
        """Those that stay loaded while pictures are drawn."""
        return sum(size for name, size in self.weights.items() if name != self.dropped_encoder)

    @property
    def denoising(self) -> int:
        sizes = self.sizes
        pixels = sizes.pixels + (sizes.references or 0) * _REFERENCE_PIXELS
        values = (_TEXT_TOKENS + pixels // _PIXELS_PER_TOKEN) * sizes.channels
        if sizes.references is None:
            needed = _DENOISING * sizes.pixels * sizes.dtype.itemsize // 2
        else:
            needed = _VALUES_PER_CHANNEL * values * sizes.dtype.itemsize
        if self.widens_bfloat16:
            needed += _ATTENTION_TENSORS * values * torch.float32.itemsize
        if self.hardware.kind == "mps":
            needed += 2 * SLICE_BYTES  # the scores, and their softmax
        return needed

    @property
    def decoding(self) -> int:
        return self._decoding_per_pixel * self.sizes.pixels

    @property
    def widens_bfloat16(self) -> bool:
        return self.sizes.dtype == torch.bfloat16 and self.hardware.lacks_bfloat16

    @property
    def _decoding_per_pixel(self) -> int:
        is_unet = not self.sizes.channels
        if is_unet or self.widens_bfloat16:  # SDXL's VAE decodes in float32
            return _DECODING
        return _DECODING * self.sizes.dtype.itemsize // torch.float32.itemsize

    @property
    def _offloading_peak(self) -> int:
        weights = self.weights
        largest = max(weights.values())
        if self.sizes.references is None:
            return largest + self.denoising
        # The VAE stays on the card after it has encoded reference pictures.
        return max(largest, weights["transformer"] + weights["vae"] + self.denoising)

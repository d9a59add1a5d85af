"""Runs an upscaler such as Real-ESRGAN, from a file of its weights."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file

from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError, first_line, needs_extra


class Upscaler:
    def __init__(self, file: Path, device: torch.device) -> None:
        with needs_extra("upscale", "An upscaler"):
            from spandrel import ImageModelDescriptor, ModelLoader, canonicalize_state_dict

        try:
            # spandrel would also load TorchScript, which is a program and not only weights.
            if file.suffix.lower() == ".safetensors":
                weights = load_file(file)
            else:
                weights = torch.load(file, "cpu", weights_only=True)
            model = ModelLoader().load_from_state_dict(canonicalize_state_dict(weights))
        except Exception as error:  # a file of anything else can fail in any way
            why = first_line(error)[:100] if file.is_file() else "there is no such file"
            raise StoryloomError(
                f"Cannot use {file} ({why}). An upscaler is the .pth or .safetensors file of a "
                "model that spandrel knows, such as Real-ESRGAN.",
                ModelProblem.CANNOT_LOAD_UPSCALER,
            ) from None
        is_for_rgb = model.input_channels == model.output_channels == 3
        if not (isinstance(model, ImageModelDescriptor) and is_for_rgb and model.scale > 1):
            sentence = f"{file} is a model that does not enlarge colour pictures."
            raise StoryloomError(sentence, ModelProblem.CANNOT_LOAD_UPSCALER)
        self._model = model.to(device).eval()
        self._device = device
        self.scale = int(model.scale)

    @torch.no_grad()
    def __call__(self, tile: Image.Image) -> Image.Image:
        pixels = torch.from_numpy(np.array(tile)).permute(2, 0, 1)[None].to(self._device) / 255
        larger = self._model(pixels)[0]
        if not larger.isfinite().all():
            raise StoryloomError("The upscaler gave NaN instead of a picture.")
        levels = (255 * larger.clamp(0, 1)).round().byte()
        return Image.fromarray(levels.permute(1, 2, 0).cpu().numpy())

"""How OpenAI, vLLM-Omni, SGLang and sd-server differ on the routes that they share."""

import io
import json
import math
from abc import ABC, abstractmethod
from typing import Any

from PIL import Image, ImageOps

from storyloom.backends.backend import Size
from storyloom.backends.remote.openai_sizes import nearest_openai_size
from storyloom.backends.remote.order import Order
from storyloom.backends.remote.pictures import as_upload
from storyloom.files.pictures import padded

_SD_SERVER_TAG = "sd_cpp_extra_args"


class Dialect(ABC):
    """The defaults are those of a server that a user runs."""

    name: str
    is_paid = False
    usual_jobs = 4
    max_references = 4
    """None of those servers gives its model's limit. This is the commonest."""
    settings: tuple[str, ...] = ("seed", "steps", "guidance", "negative")
    qualities: tuple[str, ...] = ()
    longest_prompt: int | None = None
    most_steps: int | None = None
    side_multiple = 16

    def __init__(self, model: str) -> None:
        self.model = model
        """What the server calls it."""

    @abstractmethod
    def fields(self, order: Order) -> dict[str, Any]:
        """Those besides the size and the files. One whose value is None is not sent."""

    def references(self, order: Order) -> tuple[bytes, ...]:
        return order.references

    def masks(self, order: Order) -> dict[str, Image.Image]:
        """The order's mask under the name of its field, if there is one and the server takes it."""
        return {}

    def nearest_size(self, size: Size) -> Size:
        width, height = (math.ceil(side / self.side_multiple) * self.side_multiple for side in size)
        return width, height


class OpenAi(Dialect):
    """It refuses a field that it does not know. It stores only edits that are sent as JSON."""

    name = "OpenAI's API"
    is_paid = True
    max_references = 16
    settings = ("quality",)
    qualities = ("low", "medium", "high", "xhigh", "max", "auto")
    longest_prompt = 32_000

    def fields(self, order: Order) -> dict[str, Any]:
        return {"model": self.model, "prompt": order.prompt, "quality": order.quality}

    def masks(self, order: Order) -> dict[str, Image.Image]:
        if order.mask is None:
            return {}
        clear_where_changed = Image.new("RGBA", order.mask.size)
        clear_where_changed.putalpha(ImageOps.invert(order.mask))
        return {"mask": clear_where_changed}

    def nearest_size(self, size: Size) -> Size:
        return nearest_openai_size(size)


class Sglang(Dialect):
    """It refuses a mask."""

    name = "SGLang"

    def __init__(self, model: str, tasks: list[str]) -> None:
        super().__init__(model)
        if tasks == ["T2I"]:  # from text alone
            self.max_references = 0

    def fields(self, order: Order) -> dict[str, Any]:
        return _diffusers_fields(self.model, order)


class VllmOmni(Dialect):
    name = "vLLM-Omni"

    def fields(self, order: Order) -> dict[str, Any]:
        return _diffusers_fields(self.model, order)

    def masks(self, order: Order) -> dict[str, Image.Image]:
        """Its klein fails on a mask with a second reference, or with one that it has to shrink."""
        width, height = order.size
        if order.mask is None or len(order.references) > 1 or width * height > 1024 * 1024:
            return {}
        return {"mask_image": order.mask}


class SdServer(Dialect):
    """stable-diffusion.cpp's server. It reads its settings as JSON, from a tag in the prompt."""

    name = "sd-server"
    usual_jobs = 1  # it draws one at a time, and a request that waits could time out
    most_steps = 100  # it would silently take fewer
    side_multiple = 64

    def fields(self, order: Order) -> dict[str, Any]:
        arguments: dict[str, Any] = {"seed": order.seed}
        if order.negative is not None:
            arguments["negative_prompt"] = order.negative
        sampling: dict[str, Any] = {}
        if order.steps is not None:
            sampling["sample_steps"] = order.steps
        if order.guidance is not None:
            sampling["guidance"] = {"txt_cfg": order.guidance}
        if sampling:
            arguments["sample_params"] = sampling
        if order.references:
            # It starts from the first reference, which is right only for what a mask keeps.
            arguments["strength"] = 1
            if order.mask is None:
                arguments["init_image"] = None
        # The story's words must neither close this tag nor open another.
        encoded = json.dumps(arguments).replace("<", "\\u003c")
        words = order.prompt.replace(_SD_SERVER_TAG, _SD_SERVER_TAG.replace("_", " "))
        return {"prompt": f"<{_SD_SERVER_TAG}>{encoded}</{_SD_SERVER_TAG}>{words}"}

    def references(self, order: Order) -> tuple[bytes, ...]:
        """It would crop each one to the picture's shape, and so cut off a portrait's head."""
        images = (Image.open(io.BytesIO(file)) for file in order.references)
        return tuple(as_upload(padded(image, order.size)) for image in images)

    def masks(self, order: Order) -> dict[str, Image.Image]:
        return {} if order.mask is None else {"mask": order.mask}


def _diffusers_fields(model: str, order: Order) -> dict[str, Any]:
    return {
        "model": model,
        "prompt": order.prompt,
        "response_format": "b64_json",  # SGLang would send a link
        "seed": order.seed,
        "num_inference_steps": order.steps,
        "guidance_scale": order.guidance,
        "negative_prompt": order.negative,
    }

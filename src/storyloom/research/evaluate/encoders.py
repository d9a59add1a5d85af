"""The models that embed pictures and text for scoring."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from PIL.Image import Image
from torch import Tensor

from storyloom.backends.diffusers.loading.weights import load_complete
from storyloom.errors import excerpt, warn
from storyloom.research.evaluate.masks import subject_mask

_MASK_PATCHES = 24


class Dino:
    def __init__(self, name: str, device: torch.device) -> None:
        self._processor = transformers.BitImageProcessorPil.from_pretrained(name)
        # Only eager attention returns its weights, which the masks need.
        options = {"dtype": torch.float32, "attn_implementation": "eager"}
        self._model = load_complete(transformers.Dinov2Model, name, "it", **options).to(device)

    @torch.no_grad()
    def embed(self, images: Sequence[Image]) -> Tensor:
        """Returns the class token of each image."""
        tokens: Tensor = self._model(self._pixels(images)).last_hidden_state
        return tokens[:, 0].cpu()

    @torch.no_grad()
    def masks(self, images: Sequence[Image]) -> list[Image]:
        side = _MASK_PATCHES * self._model.config.patch_size
        pixels = self._pixels(images, size={"height": side, "width": side}, do_center_crop=False)
        output = self._model(pixels, output_attentions=True)
        patches = output.last_hidden_state[:, 1:].cpu()
        attention = output.attentions[-1][:, :, 0, 1:].mean(1).cpu()
        return [
            subject_mask(patches[k], attention[k], image.size) for k, image in enumerate(images)
        ]

    def _pixels(self, images: Sequence[Image], **options: object) -> Any:
        batch = self._processor(list(images), return_tensors="pt", **options)
        return batch["pixel_values"].to(self._model.device)


class _TextAndImageModel:
    def __init__(self, name: str, device: torch.device, family: str, tokenizer: Any) -> None:
        self._processor = getattr(transformers, f"{family}ImageProcessorPil").from_pretrained(name)
        self._tokenizer = tokenizer.from_pretrained(name)
        kind = getattr(transformers, f"{family}Model")
        self._model = load_complete(kind, name, "it", dtype=torch.float32).to(device)

    @torch.no_grad()
    def embed(self, images: Sequence[Image]) -> Tensor:
        pixels = self._processor(list(images), return_tensors="pt").to(self._model.device)
        features: Tensor = self._model.get_image_features(**pixels).pooler_output
        return features.cpu()

    def _tokens(self, texts: Sequence[str], metric: str, padding: str) -> Any:
        limit = self._model.config.text_config.max_position_embeddings
        for text in texts:
            if len(self._tokenizer(text, verbose=False)["input_ids"]) > limit:
                warn(f"{metric} reads only the first {limit} tokens of {excerpt(text)}.")
        options = {"padding": padding, "truncation": True, "max_length": limit}
        return self._tokenizer(list(texts), return_tensors="pt", **options).to(self._model.device)


class Clip(_TextAndImageModel):
    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__(name, device, "CLIP", transformers.CLIPTokenizer)

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        tokens = self._tokens(texts, "CLIP-T", "longest")
        features: Tensor = self._model.get_text_features(**tokens).pooler_output
        return features.cpu()


class Siglip(_TextAndImageModel):
    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__(name, device, "Siglip", transformers.PreTrainedTokenizerFast)

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        # It was trained on text padded to its full length, with no mask.
        ids = self._tokens(texts, "SigLIP", "max_length")["input_ids"]
        features: Tensor = self._model.get_text_features(ids).pooler_output
        return features.cpu()

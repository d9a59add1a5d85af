"""A vision model that runs on this computer, through transformers."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any

from PIL.Image import Image

from storyloom.errors import StoryloomError, excerpt, first_line, is_out_of_memory
from storyloom.vision.eyes import Eyes

_LONGEST_ANSWER = 16  # tokens
_LONGEST_SIDE = 1024  # Some models make a token of every patch, however large the picture.
_READINGS_KEPT = 6  # a scene and its portraits
_PLAIN_INPUTS = {"input_ids", "attention_mask", "pixel_values", "pixel_attention_mask"}

_Chat = list[dict[str, Any]]


@dataclass(frozen=True)
class _Reading:
    """The model's state once it has read a picture, and before any question."""

    tokens: list[int]
    cache: Any


class LocalEyes(Eyes):
    """`model` is a hub id or a folder. Nothing is imported or loaded before the first question."""

    def __init__(self, model: str, device: str | None = None) -> None:
        folder = Path(model).expanduser()
        is_path = folder.is_dir() or folder.is_absolute() or model.startswith(".")
        self.name = folder.resolve().name if is_path else model
        self._folder = folder if is_path else None
        self._device = device
        self._processor: Any = None
        self._model: Any = None
        self._readings: dict[bytes, _Reading] = {}
        self._lock = Lock()

    def answer(self, picture: Image, question: str) -> str | None:
        picture = picture.convert("RGB")
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        with self._lock, _quiet():
            if self._model is None:
                with _failures(f"Cannot load the vision model {self.name}"):
                    self._load()
            with _failures(f"The vision model {self.name} failed"):
                return self._generate(picture, question) or None

    def _load(self) -> None:
        import torch
        import transformers

        if self._folder and not (self._folder / "config.json").is_file():
            raise StoryloomError("it is not a folder that holds a config.json")
        device = _chosen_device(self._device)
        location = str(self._folder or self.name)
        config = transformers.AutoConfig.from_pretrained(location, trust_remote_code=False)
        if type(config) not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            raise StoryloomError(
                f"it is a {config.model_type} model, which does not answer questions about pictures"
            )
        processor = transformers.AutoProcessor.from_pretrained(
            location, trust_remote_code=False, do_image_splitting=False
        )
        if not getattr(processor, "chat_template", None):
            raise StoryloomError("it has no chat template, so it cannot be asked a question")
        model, report = transformers.AutoModelForImageTextToText.from_pretrained(
            location,
            trust_remote_code=False,
            dtype=torch.float32 if device.type == "cpu" else "auto",
            output_loading_info=True,
        )
        if report["missing_keys"]:  # transformers fills them with random values
            raise StoryloomError(f"it lacks {len(report['missing_keys'])} of its weights")
        self._processor = processor
        self._model = model.to(device)

    def _generate(self, picture: Image, question: str) -> str:
        import torch

        content = [{"type": "image", "image": picture}, {"type": "text", "text": question}]
        chat = [{"role": "user", "content": content}]
        with torch.inference_mode():
            inputs = self._resumed_inputs(picture, chat)
            tokens = self._model.generate(**inputs, do_sample=False, max_new_tokens=_LONGEST_ANSWER)
        new_tokens = tokens[0]
        if not self._model.config.is_encoder_decoder:
            new_tokens = new_tokens[inputs["input_ids"].shape[1] :]
        return str(self._processor.decode(new_tokens, skip_special_tokens=True)).strip()

    def _resumed_inputs(self, picture: Image, chat: _Chat) -> Any:
        """Reading a picture is most of a question's cost, so each question resumes after that."""
        import torch

        key = sha256(repr(picture.size).encode() + picture.tobytes()).digest()
        ending = self._tokens_after_picture(chat)
        reading = self._readings.pop(key, None)
        if reading is None:
            inputs = self._inputs(chat)
            if not self._can_resume(inputs, ending):
                return inputs
            reading = self._read(inputs, len(ending))
        self._readings[key] = reading
        if len(self._readings) > _READINGS_KEPT:
            del self._readings[next(iter(self._readings))]
        tokens = torch.tensor([reading.tokens + ending], device=self._model.device)
        return {
            "input_ids": tokens,
            "attention_mask": torch.ones_like(tokens),
            "cache": deepcopy(reading.cache),
        }

    def _inputs(self, chat: _Chat) -> Any:
        inputs = self._processor.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        )
        return inputs.to(self._model.device, self._model.dtype)

    def _tokens_after_picture(self, chat: _Chat) -> list[int]:
        text = self._processor.apply_chat_template(chat, add_generation_prompt=True)
        tokens: list[int] = self._processor.tokenizer.encode(text, add_special_tokens=False)
        picture_token = getattr(self._model.config, "image_token_id", None)
        if picture_token not in tokens:
            return []
        return tokens[tokens.index(picture_token) + 1 :]

    def _can_resume(self, inputs: Any, ending: list[int]) -> bool:
        """Models with other inputs may work out each token's position or mask from them."""
        if not ending or self._model.config.is_encoder_decoder or set(inputs) - _PLAIN_INPUTS:
            return False
        return bool(inputs["input_ids"][0, -len(ending) :].tolist() == ending)

    def _read(self, inputs: Any, left_over: int) -> _Reading:
        import transformers

        for name in ("input_ids", "attention_mask"):
            inputs[name] = inputs[name][:, :-left_over]
        cache = transformers.DynamicCache(config=self._model.config)
        self._model.base_model(**inputs, cache=cache, use_cache=True)
        return _Reading(inputs["input_ids"][0].tolist(), cache)


def _chosen_device(requested: str | None) -> Any:
    import torch

    if requested is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=requested.lower()).device
    except (RuntimeError, AssertionError, ImportError):
        raise StoryloomError(f"there is no device {excerpt(requested)} here") from None


@contextmanager
def _quiet() -> Iterator[None]:
    """Hides the libraries' logs and loading bar, which users can do nothing about."""
    # transformers imports torchao if it is installed, and that import logs about unused kernels.
    for name in ("torchao", "torch.utils._pytree"):
        logging.getLogger(name).setLevel(logging.ERROR)

    from transformers.utils import logging as transformers_logging

    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity(logging.CRITICAL)
    hook = transformers_logging.set_tqdm_hook(_hidden_bar)
    try:
        yield
    finally:
        transformers_logging.set_tqdm_hook(hook)
        transformers_logging.set_verbosity(verbosity)


def _hidden_bar(make_bar: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The hub's client makes its own bars, so a download still shows its progress."""
    return make_bar(*arguments, **options | {"disable": True})


@contextmanager
def _failures(opening: str) -> Iterator[None]:
    try:
        yield
    except Warning:
        raise
    except Exception as error:  # A damaged or unsupported model can raise anything.
        raise StoryloomError(f"{opening}: {_reason(error)}.") from error


def _reason(error: BaseException) -> str:
    """Looks through the chain of causes, since transformers wraps the hub's errors."""
    from huggingface_hub import errors

    cause: BaseException | None = error
    while cause:
        if isinstance(cause, errors.GatedRepoError):
            return "it is gated. Accept its licence on huggingface.co, and log in on this computer"
        if isinstance(cause, errors.RepositoryNotFoundError):
            return "the hub has no such model, or it is private"
        if isinstance(cause, errors.HFValidationError):
            return "it is neither a folder nor a hub id"
        if isinstance(cause, errors.LocalEntryNotFoundError):
            return "it is not downloaded, and could not be fetched from the hub"
        cause = cause.__cause__
    if "trust_remote_code" in str(error):
        return "it needs code of its own, which storyloom does not run"
    if is_out_of_memory(error):
        return "there is not enough memory. Close other programs, or name a smaller model"
    return first_line(error)

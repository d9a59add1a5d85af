"""A vision model that runs on this computer, through transformers."""

import inspect
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any

from PIL.Image import Image

from storyloom.errors import StoryloomError, excerpt, first_line, is_out_of_memory
from storyloom.vision.eyes import Eyes

_LONGEST_ANSWER = 16  # tokens
_LONGEST_SIDE = 1024  # Some models make a token of every patch, however large the picture.
_ENCODINGS_KEPT = 8  # a scene and its portraits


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
        self._encodings: dict[bytes, Any] = {}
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
        inputs = self._processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(self._model.device, self._model.dtype)
        with torch.inference_mode():
            takes_encoding = "mm_encoder_outputs" in _parameters(self._model.forward)
            if takes_encoding and "pixel_values" in inputs:
                inputs["mm_encoder_outputs"] = {"image": self._encoding(picture, inputs)}
                del inputs["pixel_values"]
            tokens = self._model.generate(**inputs, do_sample=False, max_new_tokens=_LONGEST_ANSWER)
        new_tokens = tokens[0]
        if not self._model.config.is_encoder_decoder:
            new_tokens = new_tokens[inputs["input_ids"].shape[1] :]
        return str(self._processor.decode(new_tokens, skip_special_tokens=True)).strip()

    def _encoding(self, picture: Image, inputs: Any) -> Any:
        """Encoding a picture is most of a question's cost, so the latest ones are kept."""
        key = sha256(repr(picture.size).encode() + picture.tobytes()).digest()
        encoding = self._encodings.pop(key, None)
        if encoding is None:
            encode = self._model.base_model.get_image_features
            arguments = {name: inputs[name] for name in _parameters(encode) if name in inputs}
            encoding = encode(**arguments, return_dict=True)
        self._encodings[key] = encoding
        if len(self._encodings) > _ENCODINGS_KEPT:
            del self._encodings[next(iter(self._encodings))]
        return encoding


def _parameters(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters)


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
    if is_out_of_memory(error):
        return "there is not enough memory. Close other programs, or name a smaller model"
    return first_line(error)

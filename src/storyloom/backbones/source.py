"""Find a model, read what it is without its weights, and load it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import torch

from storyloom.backbones import hub
from storyloom.backbones.families import Family, family_of
from storyloom.backbones.quiet import quiet
from storyloom.backbones.weights import load_whole
from storyloom.builtin import MODEL_FOLDER
from storyloom.conditioning.plan import ModelCard
from storyloom.conditioning.tokens import Tokenizer
from storyloom.errors import StoryloomError

# diffusers imports whatever module a model's index names, so allow only its own.
_LIBRARIES = (None, "diffusers", "transformers", "stable_diffusion")


@dataclass(frozen=True)
class ModelSource:
    name: str
    folder: Path
    on_hub: bool
    family: Family
    card: ModelCard

    def load(self, device: torch.device, dtype: torch.dtype) -> Any:
        """The stock diffusers pipeline, with its weights."""
        with quiet(), _explaining(self.name):
            import diffusers

            kind, variant = getattr(diffusers, self.family.pipeline), self._variant(dtype)
            folder = self.folder
            if self.on_hub:
                with hub.download_bars():
                    folder = kind.download(self.name, variant=variant)
            encoders = {
                name: _text_encoder(Path(folder), name, dtype, variant)
                for name in (f"text_encoder{suffix}" for suffix in self.family.suffixes)
            }
            pipe = kind.from_pretrained(folder, dtype=dtype, variant=variant, **encoders)
            return pipe.to(device)

    def _variant(self, dtype: torch.dtype) -> str | None:
        """The fp16 files where they suit, since they are half the download, or are all there is."""
        files = hub.remote_files(self.name) if self.on_hub else []
        files += [f"unet/{file.name}" for file in (self.folder / "unet").iterdir()]
        pattern = r"unet/diffusion_pytorch_model(\.fp16)?(?:-\d+-of-\d+)?\.(?:safetensors|bin)"
        kinds = {match[1] for file in files if (match := re.fullmatch(pattern, file))}
        wanted = dtype != torch.float32 or None not in kinds
        return "fp16" if ".fp16" in kinds and wanted else None


def locate(model: str | PathLike[str]) -> ModelSource:
    """The model that `builtin`, a folder or a hub id names. Only small files are read."""
    name = fspath(model)
    with quiet(), _explaining(name):
        import diffusers
        from transformers import CLIPTokenizer

        folder = MODEL_FOLDER if name == "builtin" else Path(name).expanduser()
        on_hub = not folder.exists() and hub.looks_like_hub_id(name)
        if on_hub:
            folder = hub.fetch_configs(name)
        family = _family(folder)
        tokenizers = [
            Tokenizer(CLIPTokenizer.from_pretrained(_part(folder, f"tokenizer{suffix}")))
            for suffix in family.suffixes
        ]
        unet, vae = (_read_json(_part(folder, part) / "config.json") for part in ("unet", "vae"))
        kind = getattr(diffusers, _read_json(folder / "model_index.json")["scheduler"][1])
        card = family.card(tokenizers, unet, vae, kind.from_pretrained(_part(folder, "scheduler")))
        return ModelSource(name, folder, on_hub, family, card)


def _text_encoder(folder: Path, name: str, dtype: torch.dtype, variant: str | None) -> Any:
    import transformers

    kind = getattr(transformers, _read_json(folder / "model_index.json")[name][1])
    own_variant = variant if any((folder / name).glob(f"*.{variant}*")) else None
    return load_whole(kind, folder / name, f"its {name}", dtype=dtype, variant=own_variant)


def _family(folder: Path) -> Family:
    if not folder.exists():
        raise StoryloomError("there is no such folder, and it is not a hub id like owner/name")
    if folder.is_file():
        raise StoryloomError("it is a single file, and storyloom needs a diffusers folder")
    index = _read_json(_part(folder, "model_index.json"))
    for part, kind in index.items():
        if isinstance(kind, list) and (part == "_class_name" or kind[0] not in _LIBRARIES):
            raise StoryloomError(f"its {part} needs code of its own, which storyloom never runs")
    return family_of(index.get("_class_name", "a model that names no pipeline"))


def _part(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        raise StoryloomError(f"it has no {name}, so it is not a whole diffusers pipeline")
    return folder / name


def _read_json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes()))


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged or foreign model can fail in any way
        raise StoryloomError(
            f"Cannot load the model {name}: {hub.reason(error)}. "
            "Choose another with --model: a hub id, a diffusers folder, or builtin."
        ) from error

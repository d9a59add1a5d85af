"""Reads a tokenizer's files with the `tokenizers` library, since transformers imports torch.

transformers takes only the tokens from those files, and sets the rules for dividing text by the
tokenizer's class. So does this.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, normalizers, pre_tokenizers
from tokenizers.models import BPE

from storyloom.errors import StoryloomError

_CLIP_PIECES = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"
)
_QWEN_PIECES = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_TOKEN_FIELDS = ("content", "single_word", "lstrip", "rstrip", "normalized", "special")


@dataclass(frozen=True)
class Vocabulary:
    """A tokenizer, and what its files say of it."""

    backend: Tokenizer
    config: Mapping[str, Any]
    """It has the keys of `tokenizer_config.json`."""

    @classmethod
    def of(cls, loaded: Any) -> "Vocabulary":
        """Shares a transformers tokenizer's tokens, so that words that it gains later count too."""
        current = {
            "model_max_length": loaded.model_max_length,
            "chat_template": loaded.chat_template,
        }
        return cls(loaded.backend_tokenizer, loaded.init_kwargs | current)


def read_clip(folder: Path) -> Vocabulary:
    backend = _byte_pairs(folder, end_of_word_suffix="</w>", unk_token="<|endoftext|>")
    one_space = normalizers.Replace(Regex(r"\s+"), " ")
    backend.normalizer = normalizers.Sequence(
        [normalizers.NFC(), one_space, normalizers.Lowercase()]
    )
    pieces = pre_tokenizers.Split(Regex(_CLIP_PIECES), "removed", invert=True)
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.pre_tokenizer = pre_tokenizers.Sequence([pieces, as_bytes])
    return _with_added_tokens(backend, folder)


def read_qwen(folder: Path) -> Vocabulary:
    backend = _byte_pairs(folder)
    backend.normalizer = normalizers.NFC()
    pieces = pre_tokenizers.Split(Regex(_QWEN_PIECES), "isolated")
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    backend.pre_tokenizer = pre_tokenizers.Sequence([pieces, as_bytes])
    return _with_added_tokens(backend, folder)


def read_t5(folder: Path) -> Vocabulary:
    backend = _whole_file(folder)
    steps = backend.normalizer
    if isinstance(steps, normalizers.Sequence):
        backend.normalizer = steps[0]  # SentencePiece's table, without the steps that trim spaces
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(prepend_scheme="always")]
    )
    return _with_added_tokens(backend, folder)


def _byte_pairs(folder: Path, **options: str) -> Tokenizer:
    vocabulary = folder / "vocab.json"
    if (folder / "tokenizer.json").exists() or not vocabulary.exists():
        return _whole_file(folder)
    return Tokenizer(BPE.from_file(str(vocabulary), str(folder / "merges.txt"), **options))


def _whole_file(folder: Path) -> Tokenizer:
    file = folder / "tokenizer.json"
    if not file.exists():
        raise StoryloomError(f"its tokenizer lacks a vocabulary: {folder.name} has no {file.name}")
    backend = Tokenizer.from_file(str(file))
    backend.post_processor = None  # it may trim the offsets
    return backend


def _with_added_tokens(backend: Tokenizer, folder: Path) -> Vocabulary:
    """Adds the tokens that are never divided. SDXL's second tokenizer has `!` as one of them."""
    config = _json_or_nothing(folder / "tokenizer_config.json")
    template = folder / "chat_template.jinja"
    if template.exists():
        config["chat_template"] = template.read_text("utf-8")
    if "added_tokens_decoder" not in config:  # older versions of transformers wrote other files
        config |= _json_or_nothing(folder / "special_tokens_map.json")
        backend.add_tokens(list(_json_or_nothing(folder / "added_tokens.json")))
    backend.add_tokens(list(map(_token, config.get("added_tokens_decoder", {}).values())))
    for role in ("bos", "eos", "unk", "pad"):
        saved = config.get(f"{role}_token")
        if not saved:
            continue
        token = _token(saved)
        if token.content not in map(str, backend.get_added_tokens_decoder().values()):
            backend.add_special_tokens([token])
    return Vocabulary(backend, config)


def _token(saved: str | Mapping[str, Any]) -> AddedToken:
    if isinstance(saved, str):
        return AddedToken(saved, special=True)
    return AddedToken(**{name: saved[name] for name in _TOKEN_FIELDS if name in saved})


def _json_or_nothing(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.exists() else {}

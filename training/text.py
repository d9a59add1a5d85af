"""Builds the tokenizer and trains the two text encoders."""

import string
from collections.abc import Sequence
from random import Random
from typing import TypeVar

import torch
from tokenizers.pre_tokenizers import ByteLevel
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTextModelWithProjection, CLIPTokenizer

from training.data import Caption, World
from training.loop import Run, fit

Encoder = TypeVar("Encoder", CLIPTextModel, CLIPTextModelWithProjection)

WIDTH = 48
ROWS = 77
_CLIP_ROW_LENGTH = 28.0


def build_tokenizer(words: list[str]) -> CLIPTokenizer:
    """Builds a CLIP tokenizer in which a known word is one token, and others split into pairs."""
    letters = string.ascii_lowercase
    merges = [(a, b + end) for end in ("</w>", "") for a in letters for b in letters]
    for word in words:
        pieces = _tokenizer(merges, words).tokenize(word)
        while len(pieces) > 1:
            merges.append((pieces[0], pieces[1]))
            pieces = _tokenizer(merges, words).tokenize(word)
    return _tokenizer(merges, words)


def _tokenizer(merges: list[tuple[str, str]], words: list[str]) -> CLIPTokenizer:
    tokens = [char + end for end in ("", "</w>") for char in sorted(ByteLevel.alphabet())]
    tokens += [*dict.fromkeys(a + b for a, b in merges), "<|startoftext|>", "<|endoftext|>"]
    vocab = {token: number for number, token in enumerate(tokens)}
    return CLIPTokenizer(vocab, merges, model_max_length=ROWS, known_words=words)


def token_ids(tokenizer: CLIPTokenizer, captions: Sequence[Caption]) -> Tensor:
    texts = [caption.text for caption in captions]
    tokens = tokenizer(texts, padding="max_length", truncation=True, return_tensors="pt")
    ids: Tensor = tokens["input_ids"]
    return ids


def train_encoder(
    run: Run, kind: type[Encoder], tokenizer: CLIPTokenizer, steps: int, number: int
) -> Encoder:
    """Trains the pooled vector to predict a caption's facts, and each row its word and figure."""
    world = run.world
    torch.manual_seed(run.seed_for(number))
    encoder = kind(_config(tokenizer))
    words = tokenizer.convert_tokens_to_ids([word + "</w>" for word in world.words])
    word_of_token = torch.zeros(len(tokenizer), dtype=torch.long)
    word_of_token[words] = torch.arange(1, len(words) + 1)
    fact_head = nn.Linear(WIDTH, len(world.facts))
    word_head = nn.Linear(WIDTH, len(words) + 1)
    figure_head = nn.Linear(WIDTH, 3)
    heads = nn.ModuleList([fact_head, word_head, figure_head])

    def loss_at(step: int, rng: Random) -> Tensor:
        captions = world.random_captions(rng, 32)
        ids = token_ids(tokenizer, captions)
        output = encoder(ids, output_hidden_states=True)
        pooled = output.text_embeds if "text_embeds" in output else output.pooler_output
        facts = torch.tensor(
            [[float(fact in caption.facts) for fact in world.facts] for caption in captions]
        )
        is_text = ids < tokenizer.bos_token_id
        rows = nn.functional.layer_norm(output.hidden_states[-2], (WIDTH,))[is_text]
        return (
            10 * binary_cross_entropy_with_logits(fact_head(pooled), facts)
            + cross_entropy(word_head(rows), word_of_token[ids[is_text]])
            + cross_entropy(figure_head(rows), _figure_of_row(tokenizer, captions)[is_text])
        )

    fit(run, f"text_{number}", nn.ModuleList([encoder, heads]), loss_at, steps, 3e-3)
    _lengthen_rows(world, encoder, tokenizer)
    return encoder


def _config(tokenizer: CLIPTokenizer) -> CLIPTextConfig:
    return CLIPTextConfig(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        projection_dim=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=3,
        num_attention_heads=3,
        max_position_embeddings=ROWS,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )


def _figure_of_row(tokenizer: CLIPTokenizer, captions: Sequence[Caption]) -> Tensor:
    figures = torch.zeros(len(captions), ROWS, dtype=torch.long)
    for rows, caption in zip(figures, captions, strict=True):
        start = 1
        for phrase, figure in caption.phrases:
            rows[start:] = figure
            start += len(tokenizer.tokenize(phrase))
    return figures


@torch.no_grad()
def _lengthen_rows(world: World, encoder: nn.Module, tokenizer: CLIPTokenizer) -> None:
    """Scales the hidden states to the norm of CLIP's, which SVR's constants assume.

    Every write to the residual stream is scaled alike, so the outputs of LayerNorm are unchanged.
    """
    ids = token_ids(tokenizer, world.random_captions(Random(0), 256))
    rows = encoder(ids, output_hidden_states=True).hidden_states[-2][ids < tokenizer.bos_token_id]
    factor = _CLIP_ROW_LENGTH / rows.norm(dim=-1).mean()
    for name, weight in encoder.named_parameters():
        if any(part in name for part in ("embeddings", "out_proj", "fc2")):
            weight.mul_(factor)

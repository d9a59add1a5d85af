"""FLUX.2 klein's real classes, small and with random weights."""

import json
from functools import cache

import torch
from diffusers import (
    AutoencoderKLFlux2,
    FlowMatchEulerDiscreteScheduler,
    Flux2KleinPipeline,
    Flux2Transformer2DModel,
)
from transformers import Qwen2Tokenizer, Qwen3Config, Qwen3ForCausalLM


@cache
def real_tokenizer(shared):
    return Qwen2Tokenizer.from_pretrained(shared / "architectures/flux2-klein-4b/tokenizer")


@cache
def small_tokenizer(shared, merges=4000):
    """The real one's first merges, for tests that load a saved model many times."""
    real = real_tokenizer(shared)
    model = json.loads(real.backend_tokenizer.to_str())["model"]
    tokenizer = Qwen2Tokenizer(
        vocab={token: n for token, n in model["vocab"].items() if n < 256 + merges},
        merges=[tuple(pair) for pair in model["merges"][:merges]],
        chat_template=real.chat_template,
    )
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>", "<think>", "</think>"])
    return tokenizer


def tiny_klein(shared, tokenizer=real_tokenizer, is_distilled=True):
    torch.manual_seed(0)
    tokenizer, folder = tokenizer(shared), shared / "architectures/flux2-klein-4b"
    encoder = Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=27,  # the pipeline reads layers 9, 18 and 27
        num_attention_heads=1,
        num_key_value_heads=1,
        head_dim=8,
        initializer_range=0.3,
        tie_word_embeddings=True,
    )
    transformer = Flux2Transformer2DModel(
        in_channels=16,
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=16,
        num_attention_heads=2,
        joint_attention_dim=24,
        timestep_guidance_channels=16,
        axes_dims_rope=(4, 4, 4, 4),
        guidance_embeds=False,
    )
    # As initialised it hardly attends to anything, and a wrong input would not show in pixels.
    for name, weight in transformer.named_parameters():
        if name.endswith(("add_v_proj.weight", "to_v.weight")):
            weight.data *= 100
    vae = AutoencoderKLFlux2(
        block_out_channels=(8,) * 4, layers_per_block=1, latent_channels=4, norm_num_groups=4
    )
    vae.bn.running_mean.normal_(std=0.1)
    vae.bn.running_var.uniform_(0.05, 0.1)
    pipe = Flux2KleinPipeline(
        scheduler=FlowMatchEulerDiscreteScheduler.from_pretrained(folder / "scheduler"),
        vae=vae.eval(),
        text_encoder=Qwen3ForCausalLM(encoder).eval(),
        tokenizer=tokenizer,
        transformer=transformer.eval(),
        is_distilled=is_distilled,
    )
    pipe.set_progress_bar_config(disable=True)
    return pipe

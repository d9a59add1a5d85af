"""Trains every component and saves them as one diffusers folder. Run it again to resume."""

import argparse
from pathlib import Path

from diffusers import (
    EulerAncestralDiscreteScheduler,
    EulerDiscreteScheduler,
    StableDiffusionXLPipeline,
)
from transformers import CLIPTextModel, CLIPTextModelWithProjection

from storyloom import builtin
from storyloom.builtin import stage
from training import builtin_data, stage_data
from training.loop import Run
from training.text import build_tokenizer, train_encoder
from training.unet import build_scheduler, build_unet, train_unet
from training.vae import train_vae

_MODELS = {
    "builtin": (builtin_data.WORLD, builtin.MODEL_FOLDER, EulerDiscreteScheduler),
    # With a deterministic sampler, a figure that could face either way often gets two heads.
    "builtin-stage": (stage_data.WORLD, stage.MODEL_FOLDER, EulerAncestralDiscreteScheduler),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--model", choices=_MODELS, default="builtin")
    parser.add_argument("--out", type=Path, help="default: the bundled model's folder")
    parser.add_argument("--work", type=Path, help="checkpoints (default: in build/training)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bfloat16", action="store_true", help="faster on CPUs that support it")
    parser.add_argument("--vae-steps", type=int, default=4000)
    parser.add_argument("--text-steps", type=int, default=600)
    parser.add_argument("--unet-steps", type=int, default=5000)
    args = parser.parse_args()
    world, folder, scheduler = _MODELS[args.model]
    work = args.work or Path(f"build/training/{args.model}-{args.seed}")
    work.mkdir(parents=True, exist_ok=True)
    run = Run(world, work, args.seed, args.bfloat16)

    tokenizer = build_tokenizer(world.words)
    pipe = StableDiffusionXLPipeline(
        vae=train_vae(run, args.vae_steps),
        text_encoder=train_encoder(run, CLIPTextModel, tokenizer, args.text_steps, number=1),
        text_encoder_2=train_encoder(
            run, CLIPTextModelWithProjection, tokenizer, args.text_steps, number=2
        ),
        tokenizer=tokenizer,
        tokenizer_2=tokenizer,
        unet=build_unet(run),
        scheduler=build_scheduler(scheduler),
        add_watermarker=False,
    )
    train_unet(run, pipe, args.unet_steps)
    # Half precision halves the wheel's size, and diffusers converts it back on loading.
    pipe.unet.half()
    for part in (pipe.unet, pipe.vae):
        for weight in part.parameters():
            weight.data = weight.data.contiguous()
    pipe.save_pretrained(args.out or folder)


main()

"""Trains every component and saves them as one diffusers folder. Run it again to resume."""

import argparse
from pathlib import Path

from diffusers import StableDiffusionXLPipeline
from transformers import CLIPTextModel, CLIPTextModelWithProjection

from storyloom.builtin import MODEL_FOLDER
from training.text import build_tokenizer, train_encoder
from training.unet import build_scheduler, build_unet, train_unet
from training.vae import train_vae


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--out", type=Path, default=MODEL_FOLDER)
    parser.add_argument("--work", type=Path, default=Path("build/training"), help="checkpoints")
    parser.add_argument("--vae-steps", type=int, default=4000)
    parser.add_argument("--text-steps", type=int, default=600)
    parser.add_argument("--unet-steps", type=int, default=5000)
    args = parser.parse_args()
    work, steps = args.work, args.text_steps
    work.mkdir(parents=True, exist_ok=True)

    tokenizer = build_tokenizer()
    pipe = StableDiffusionXLPipeline(
        vae=train_vae(args.vae_steps, work),
        text_encoder=train_encoder(CLIPTextModel, tokenizer, steps, work / "text.pt", seed=1),
        text_encoder_2=train_encoder(
            CLIPTextModelWithProjection, tokenizer, steps, work / "text_2.pt", seed=2
        ),
        tokenizer=tokenizer,
        tokenizer_2=tokenizer,
        unet=build_unet(),
        scheduler=build_scheduler(),
        add_watermarker=False,
    )
    train_unet(pipe, args.unet_steps, work)
    # Half precision halves the wheel's size, and diffusers converts it back on loading.
    pipe.unet.half()
    for part in (pipe.unet, pipe.vae):
        for weight in part.parameters():
            weight.data = weight.data.contiguous()
    pipe.save_pretrained(args.out)


main()

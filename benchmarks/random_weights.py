"""Fill a folder of SDXL's configs and tokenizers with random weights, to run it at full size."""

import argparse
from pathlib import Path

import torch
from diffusers import AutoencoderKL, StableDiffusionXLPipeline, UNet2DConditionModel
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTextModelWithProjection


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", type=Path, help="SDXL's diffusers folder, without weights")
    parser.add_argument("out", type=Path, help="where to save 7 GB of fp16 files")
    args = parser.parse_args()
    torch.manual_seed(0)
    folder = args.configs
    parts = {
        name: kind.from_config(kind.load_config(folder / name)).half()
        for name, kind in (("unet", UNet2DConditionModel), ("vae", AutoencoderKL))
    } | {
        name: kind(CLIPTextConfig.from_pretrained(folder / name)).half()
        for name, kind in (
            ("text_encoder", CLIPTextModel),
            ("text_encoder_2", CLIPTextModelWithProjection),
        )
    }
    pipe = StableDiffusionXLPipeline.from_pretrained(folder, **parts)
    pipe.save_pretrained(args.out, variant="fp16")


if __name__ == "__main__":
    main()

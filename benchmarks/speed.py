"""Times storyloom and stock diffusers on full-size SDXL with random weights. It needs Linux."""

import argparse
import statistics
import time
import timeit
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from benchmarks.contenders import (
    PROJECTING,
    Contender,
    Job,
    ours,
    stock,
    stock_compiled,
    without,
)
from benchmarks.process_memory import peak_bytes, reset_peak
from storyloom.errors import StoryloomWarning
from storyloom.methods.sdec import decontextualise

METHODS = ("plain", "decorstory", "sdec", "anchor")
GPU = Job("cuda", torch.float16, side=1024, steps=50, scenes=6)
CPU = Job("cpu", torch.float32, side=256, steps=3, scenes=6)


def all_contenders(job: Job, peer: bool, parts: bool) -> dict[str, Contender]:
    pipe = job.pipeline()
    rows = {"stock": stock(job, pipe)} | {name: ours(job, pipe, name) for name in METHODS}
    if parts:
        rows[f"plain, without {PROJECTING}"] = without(PROJECTING, ours(job, pipe, "plain"))
    if job.device == "cpu":
        return rows
    if peer:
        rows["stock, compiled"] = stock_compiled(job)
    tuned = partial(ours, job, job.tuned_pipeline(), compile=True)
    rows |= {f"{method} --compile": tuned(method) for method in METHODS}
    rows["decorstory --compile --fast"] = tuned("decorstory", fast=True)
    rows["decorstory --draft"] = ours(job, pipe, "decorstory", draft=True)
    return rows | {"decorstory --compile --draft": tuned("decorstory", draft=True)}


def drafts(job: Job) -> dict[str, Contender]:
    pipe = job.pipeline()
    draft = ours(job, pipe, "decorstory", draft=True)
    return {"stock": stock(job, pipe), "decorstory --draft": draft}


def compare_fast(job: Job) -> None:
    """One picture each, after a short one to warm up."""
    pipe = job.pipeline()
    _seconds(stock(replace(job, steps=1), pipe), 0)
    fast = _seconds(ours(job, pipe, "decorstory", fast=True), 0)
    usual = _seconds(stock(job, pipe), 0)
    print(f"{job}: stock {usual:.1f} s, decorstory --fast {fast:.1f} s, {fast / usual:.3f} of it")


def anchored(job: Job) -> dict[str, Contender]:
    pipe = job.pipeline()
    return {"stock": stock(job, pipe), "anchor": ours(job, pipe, "anchor")}


def compare_times(job: Job, rows: dict[str, Contender]) -> None:
    """Times all rows on one scene before the next, so that machine drift affects all equally."""
    firsts = {}
    for name, row in rows.items():
        firsts[name] = _first_picture(job, row)
        print(f"{name}: warmed up in {firsts[name][0]:.1f} s", flush=True)
    times: dict[str, list[float]] = {name: [] for name in rows}
    for index in range(job.scenes):
        for name, row in rows.items():
            times[name].append(_seconds(row, index))
    print("\n| | Seconds a picture | Against stock | Peak GB | Against stock | First picture, s |")
    print("|---" * 6 + "|")
    for name, seconds in times.items():
        ratios = [taken / baseline for taken, baseline in zip(seconds, times["stock"], strict=True)]
        first, peak = firsts[name]
        memory = f"{peak / 1e9:.2f} | {peak / firsts['stock'][1]:.3f}"
        print(f"| {name} | {_spread(seconds)} | {_spread(ratios)} | {memory} | {first:.1f} |")


def against_float32(job: Job, rows: dict[str, Contender]) -> None:
    """Prints each row's error against float32, with a different scene as a scale for comparison."""
    torch.backends.cudnn.allow_tf32 = False
    latent, picture = _latent_and_picture(stock(job, job.pipeline().to(dtype=torch.float32)), 0)
    torch.backends.cudnn.allow_tf32 = True
    cases = {name: (rows[name], 0) for name in ("stock", "plain", "plain --compile")}
    print("\n| Against stock in float32 | Latent, relative error | Pixels, mean error of 255 |")
    print("|---" * 3 + "|")
    for name, case in (cases | {"stock, another scene": (rows["stock"], 1)}).items():
        row_latent, row_picture = _latent_and_picture(*case)
        error = float((row_latent - latent).norm() / latent.norm())
        print(f"| {name} | {error:.4f} | {np.abs(row_picture - picture).mean():.2f} |")


def sdec_milliseconds() -> list[float]:
    """Times SDeC's edit for an identity and a scene of 20 tokens each."""
    rows = torch.randn(77, 2048)
    scene = torch.randn(21, 2048)
    edit = partial(decontextualise, rows, slice(1, 21), scene)
    return [1000 * seconds for seconds in timeit.repeat(edit, number=1, repeat=51)[1:]]


def _seconds(row: Contender, index: int) -> float:
    """Times one picture. It is returned in CPU memory, so the GPU needs no synchronising."""
    started = time.perf_counter()
    picture = row.draw(index)
    seconds = time.perf_counter() - started
    if np.asarray(picture).std() == 0:
        raise RuntimeError("The picture is blank, so its activations were not finite.")
    return seconds


def _first_picture(job: Job, row: Contender) -> tuple[float, int]:
    """Returns the warm-up's seconds and peak bytes, leaving out other rows' weights on a GPU."""
    if job.device == "cpu":
        reset_peak()
        return _seconds(row, -1), peak_bytes()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    others = torch.cuda.memory_reserved()
    for part in row.pipe.components.values():
        if isinstance(part, torch.nn.Module):
            others -= sum(weight.nbytes for weight in part.parameters())
    return _seconds(row, -1), torch.cuda.max_memory_reserved() - others


def _latent_and_picture(row: Contender, index: int) -> tuple[Tensor, np.ndarray]:
    latents: list[Tensor] = []
    with row.pipe.vae.post_quant_conv.register_forward_pre_hook(
        lambda _, args: latents.append(args[0].float()), prepend=True
    ):
        picture = row.draw(index)
    return latents[0], np.asarray(picture, dtype=float)


def _spread(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.3f} ({min(values):.3f} to {max(values):.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true", help="leave out stock, compiled")
    parser.add_argument("--parts", action="store_true", help="also time without each speed-up")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--drafts", action="store_true", help="only a draft, against 50 steps")
    only.add_argument("--fast", action="store_true", help="only --fast, against 50 steps")
    only.add_argument("--anchor", action="store_true", help="only anchor, at 10 steps or more")
    parser.add_argument("--side", type=int, help="the pictures' width and height")
    args = parser.parse_args()
    warnings.simplefilter("ignore", StoryloomWarning)
    job = GPU if torch.cuda.is_available() else CPU
    hardware = torch.cuda.get_device_name() if job is GPU else f"{torch.get_num_threads()} threads"
    if args.drafts:
        job = replace(job, steps=GPU.steps, scenes=2)
    elif args.anchor and job is CPU:
        job = replace(job, steps=10, scenes=2)
    job = replace(job, side=args.side or job.side)
    if args.fast:
        compare_fast(replace(job, steps=GPU.steps))
        return
    print(f"{job}, {hardware}, torch {torch.__version__}. Medians, and least to most.")
    print(f"SDeC's edit, ms: {_spread(sdec_milliseconds())}")
    if args.drafts:
        rows = drafts(job)
    elif args.anchor:
        rows = anchored(job)
    else:
        rows = all_contenders(job, peer=not args.no_peer, parts=args.parts)
    compare_times(job, rows)
    if job.device == "cuda" and not args.anchor:
        against_float32(job, rows)


if __name__ == "__main__":
    main()

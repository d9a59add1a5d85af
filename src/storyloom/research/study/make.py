"""Makes a study's page and its key from a benchmark's folder."""

import io
import json
import secrets
from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from itertools import combinations
from pathlib import Path
from random import Random, SystemRandom
from typing import Any

from PIL import Image, ImageOps

from storyloom.errors import StoryloomError, excerpt, listed, suggest, warn
from storyloom.files import atomic
from storyloom.research.evaluate.pictures import Frame, read_folder
from storyloom.research.study.records import Key

FRAMES = 4
_SIDE = 384


def make_study(bench: Path, page: Path, methods: Sequence[str], count: int, seed: int) -> Key:
    """`seed` chooses the stories. The order of the methods is secret, so it has no seed."""
    try:
        results = json.loads((bench / "results.json").read_bytes())
        prompts, ran = results["prompts"], [row["method"] for row in results["methods"]]
    except (OSError, ValueError, LookupError, TypeError):
        raise StoryloomError(f"{bench} has no results. Run `storyloom bench` into it.") from None
    for name in (own for own in methods if own not in ran):
        raise StoryloomError(f"{bench} has no method {excerpt(name)}. {suggest(name, ran)}")
    if len(methods := list(dict.fromkeys(methods or ran))) < 2:
        raise StoryloomError("A study needs at least two methods.")
    folders = defaultdict[int, dict[str, Path]](dict)
    for row in results["stories"]:
        if not row["error"] and row["method"] in methods:
            folders[row["story"]][row["method"]] = bench / row["folder"]
    usable = [
        n
        for n, own in folders.items()
        if len(own) == len(methods) and len(prompts[n - 1]) >= FRAMES
    ]
    if not usable:
        failed = [name for name in methods if not any(name in own for own in folders.values())]
        why = f" {listed(failed)} drew none: leave it out with --methods." * bool(failed)
        raise StoryloomError(f"No story has {FRAMES} pictures by every one of those methods.{why}")
    if len(usable) < count:
        warn(f"Only {len(usable)} stories have {FRAMES} pictures by every method, not {count}.")
    stories = Random(seed).sample(usable, min(count, len(usable)))
    orders = [SystemRandom().sample(methods, len(methods)) for _ in stories]
    key = Key(study=secrets.token_hex(8), suite=results["suite"], stories=stories, sets=orders)
    sets = [
        _set([read_folder(folders[n][name]).frames[:FRAMES] for name in order], prompts[n - 1])
        for n, order in zip(stories, orders, strict=True)
    ]
    for order, shown in zip(orders, sets, strict=True):
        for (one, row), (other, others) in combinations(zip(order, shown["rows"], strict=True), 2):
            if set(row) & set(others):
                pair = " and ".join(sorted((one, other)))
                warn(f"{pair} share a picture, by which a voter who knows them could tell them.")
    data = json.dumps({"study": key.study, "sets": sets}).replace("<", "\\u003c")
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    atomic.write(key_beside(page), key.model_dump_json(indent=1).encode())
    atomic.write(page, template.replace("STUDY_DATA", data).encode())
    return key


def key_beside(page: Path) -> Path:
    return page.with_suffix(".key.json")


def _set(rows: Sequence[Sequence[Frame]], prompts: Sequence[str]) -> dict[str, Any]:
    """All its pictures get the smallest one's size and no metadata, which could tell a method."""
    images = [[frame.open() for frame in row] for row in rows]
    width, height = min((own.size for row in images for own in row), key=min)
    if any(abs(own.width * height / own.height / width - 1) > 0.1 for row in images for own in row):
        warn("Some pictures differ in shape, and are cropped alike so that it tells nothing.")
    scale = min(1, _SIDE / max(width, height))
    size = (round(width * scale), round(height * scale))

    def embedded(image: Image.Image) -> str:
        pixels = ImageOps.fit(image, size, Image.Resampling.LANCZOS).tobytes()
        Image.frombytes("RGB", size, pixels).save(
            jpeg := io.BytesIO(), "JPEG", quality=90, subsampling=0
        )
        return f"data:image/jpeg;base64,{b64encode(jpeg.getvalue()).decode()}"

    return {"prompts": prompts[:FRAMES], "rows": [list(map(embedded, row)) for row in images]}

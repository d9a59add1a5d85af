"""A whole back end, with no torch, seed or steps. It paints a stripe for each word."""

import random
import zlib

from PIL import Image

from storyloom.backends.backend import Backend, Drawn
from storyloom.planning.capabilities import Capabilities


class Stripes(Backend):
    capabilities = Capabilities(
        family="stripes", size=(48, 32), methods=("plain", "reference"), max_references=4
    )

    def draw(self, shot, pictures, on_step):
        words = shot.prompt.text.split()
        image = Image.new("RGB", (len(words), 1))
        image.putdata([zlib.crc32(word.encode()) % 2**24 for word in words])
        image = image.resize((shot.sampling.width, shot.sampling.height), Image.Resampling.NEAREST)
        for number, digest in enumerate(shot.images):
            image.paste(pictures[digest].resize((8, 8)), (8 * number, 0))
        image.putpixel((0, image.height - 1), random.getrandbits(24))  # it never repeats itself
        return Drawn(image, {"words": len(words)})

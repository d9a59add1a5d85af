"""Eyes that answer from a script."""

from PIL import Image

from storyloom.vision.eyes import Eyes

PORTRAIT = Image.new("RGB", (8, 8), "white")
PICTURE = Image.new("RGB", (8, 8), "black")

FOX = {
    "Is there a fox": "Yes.",
    "How many foxes": "1.",
    "wearing clothes": "Yes.",
    "What garment": "Shirt.",
    "wearing a shirt": "Yes.",
    "What color is the fox's shirt": "Blue.",
    "shirt blue": "Yes.",
    "What color is the fox's fur": "Orange.",
    "any orange": "Yes.",
    "What is on": "Golden crown.",
    "wearing a crown": "Yes.",
    "What color is the fox's crown": "Gold.",
    "crown gold": "Yes.",
    "What accessory": "None.",
    'Does this picture show "': "Yes.",
}
"""An orange fox in a blue shirt and a crown, in the scene that was asked for."""


class Scripted(Eyes):
    """The last key that a question holds gives its answer. Any other question gets `otherwise`."""

    name = "scripted"

    def __init__(self, portrait, picture=None, otherwise="No."):
        self.portrait = portrait
        self.picture = picture
        self.otherwise = otherwise
        self.asked = []

    def answer(self, picture, question):
        self.asked.append(question)
        script = self.portrait if picture is PORTRAIT else self.picture
        for words in reversed(script):
            if words in question:
                return script[words]
        return self.otherwise

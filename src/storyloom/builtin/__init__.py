"""A small bundled model, and the cartoon world of animals and places that it was trained on."""

from pathlib import Path

MODEL_FOLDER = Path(__file__).parent / "model"
EXAMPLE_STORY = Path(__file__).parent / "example.yaml"

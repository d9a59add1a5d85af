"""The stage: a cartoon world whose characters act, and the bundled model trained on it."""

from pathlib import Path

MODEL_FOLDER = Path(__file__).parent / "model"
READER_WEIGHTS = Path(__file__).parent / "reader.safetensors"

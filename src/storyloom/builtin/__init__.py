"""The small model that ships in the package, and the drawn world that can read its pictures."""

from pathlib import Path

MODEL_FOLDER = Path(__file__).parent / "model"
EXAMPLE_STORY = Path(__file__).parent / "example.yaml"

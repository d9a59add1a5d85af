"""Small bundled models, and the cartoon worlds that they were trained on."""

from pathlib import Path

from storyloom.builtin import stage

MODEL_FOLDER = Path(__file__).parent / "model"
MODEL_FOLDERS = {"builtin": MODEL_FOLDER, "builtin-stage": stage.MODEL_FOLDER}
EXAMPLE_STORY = Path(__file__).parent / "example.yaml"

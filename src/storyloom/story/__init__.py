"""Stories and their settings, and the code that reads and rewrites story files."""

from pathlib import Path

from storyloom.story.members import Character
from storyloom.story.scene import Scene
from storyloom.story.settings import Settings
from storyloom.story.story import Story

__all__ = ["STARTER", "Character", "Scene", "Settings", "Story"]

STARTER = Path(__file__).with_name("starter.yaml")

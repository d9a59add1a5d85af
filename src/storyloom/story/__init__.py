"""What the user wrote: a story, its settings, and the files they come in."""

from storyloom.story.settings import Settings
from storyloom.story.story import Character, Scene, Story

__all__ = ["Character", "Scene", "Settings", "Story"]

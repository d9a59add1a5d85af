"""A story to draw, the folder to draw it into, and what that folder remembers of earlier draws."""

import secrets
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from storyloom.project import manifest
from storyloom.project.guard import check_usable
from storyloom.project.manifest import Manifest, Origin
from storyloom.project.model import ModelInfo
from storyloom.project.origin import latest_manifest, origin_of
from storyloom.project.project import Project
from storyloom.story import Settings, Story


@dataclass(frozen=True)
class Commission:
    folder: Path
    story: Story
    origin: Origin
    flags: Settings

    @classmethod
    def of(
        cls, story: Story, file: Path | None, choice: str | None, folder: Path, flags: Settings
    ) -> Self:
        """With exactly these flags."""
        check_usable(folder, file)
        return cls(folder, story, origin_of(file, choice, folder), flags)

    @classmethod
    def resumed(cls, folder: Path, flags: Settings) -> Self:
        """A project's own, with these flags over those that it remembers."""
        before, _ = latest_manifest(folder)
        return cls(folder, before.story, before.origin, before.flags.under(flags))

    @cached_property
    def chance(self) -> int:
        """The seed, if the story asks for a random one."""
        return self._earlier.chance if self._earlier else secrets.randbits(32)

    @cached_property
    def settled(self) -> Story:
        """The story under the flags."""
        return self.story.with_settings(
            self.story.settings.under(self.flags).with_chance(self.chance)
        )

    @property
    def pins(self) -> dict[str, str]:
        return self._earlier.model.digests if self._earlier else {}

    def project(
        self, model: ModelInfo, metadata: bool | None = None
    ) -> AbstractContextManager[Project]:
        wanted = Manifest(
            story=self.story, origin=self.origin, flags=self.flags, model=model, chance=self.chance
        )
        return Project.drawing(self.folder, wanted, metadata)

    @cached_property
    def _earlier(self) -> Manifest | None:
        return manifest.load(self.folder) if (self.folder / manifest.NAME).exists() else None

"""Keeps a comparison's pictures whole, when they come from a service and cannot be had again."""

from itertools import count
from pathlib import Path

from PIL.Image import Image

from storyloom.files import atomic
from storyloom.files.rescue import as_file_name
from storyloom.studio.jobs import Job

FOLDER = "comparisons"


class KeptComparison:
    def __init__(self, project: Path, job: Job) -> None:
        self._project = project
        self._job = job
        folders = (project / FOLDER / str(number) for number in count(1))
        self._folder = next(folder for folder in folders if not folder.exists())
        self._numbers = count(1)  # two long labels can give the same name

    def keep(self, label: str, image: Image) -> None:
        file = self._folder / f"{next(self._numbers):02}-{as_file_name(label)}.png"
        with atomic.writing(file, self._project) as stream:
            image.save(stream, "PNG")
        self._job.kept_in = self._folder

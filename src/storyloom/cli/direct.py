"""The command that has a language model direct a story, and the flags that choose that model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from storyloom.cli import console
from storyloom.cli.flags import adding_flags
from storyloom.cli.machine import Machine, takes_machine
from storyloom.cli.options import option
from storyloom.cli.remedies import explained
from storyloom.errors import StoryloomError

if TYPE_CHECKING:
    from storyloom.importing.director import Director
    from storyloom.importing.director.language_model import LanguageModel

_CHOICES = "--llm openrouter:AUTHOR/MODEL, --llm openai:MODEL, or --llm URL with --llm-model NAME"
_DIRECTED_KEYS = [("scenes",), ("characters",), ("places",), ("things",)]
_FLAGS: dict[str, Any] = {
    "llm": Annotated[
        str | None,
        option("MODEL", "Send the text to openrouter:AUTHOR/MODEL, openai:MODEL or a chat URL."),
    ],
    "llm_model": Annotated[str | None, option("NAME", "The language model at that URL.")],
    "llm_timeout": Annotated[
        float | None,
        option("SECONDS", "The wait for each answer. Default: 120.", min=0.1, max=3600),
    ],
    "llm_context": Annotated[
        int | None, option("N", "The model's context, in tokens. Default: 4096.", min=2048)
    ],
}


@dataclass(frozen=True)
class LanguageModelFlags:
    llm: str | None = None
    llm_model: str | None = None
    llm_timeout: float | None = None
    llm_context: int | None = None


takes_language_model = adding_flags(
    _FLAGS, "language_model", lambda values: LanguageModelFlags(**values)
)


@takes_machine(without=("device", "dtype"))
@takes_language_model
def direct(
    story: Annotated[Path, Argument(metavar="STORY", help="A story file, or a project.")],
    scenes: Annotated[
        list[str] | None,
        Argument(metavar="[SCENE]...", help="Numbers or ids of scenes to propose afresh."),
    ] = None,
    *,
    language_model: LanguageModelFlags,
    machine: Machine,
) -> None:
    """Have a language model propose the cast and prompts that you did not write."""
    from storyloom.importing.director.story_file import direct_file

    if not language_model.llm:
        raise StoryloomError(f"Name a language model: {_CHOICES}.")
    file = _story_file_of(story) if story.is_dir() else story
    with directing(language_model, machine, file) as director:
        assert director
        reserved_ids = _tie_pictures(story, file, scenes or []) if story.is_dir() else []
        directed = direct_file(director, file, scenes or [], reserved_ids)
    for note in directed.notes:
        console.say(note)
    for problem in directed.left:
        console.say(explained(problem))
    console.say(f"\nNext: storyloom check {quote(str(story))}")


def _story_file_of(folder: Path) -> Path:
    from storyloom.project.project import Project

    try:
        file = Project.open(folder).manifest.story_file
    except StoryloomError as error:
        where = error.problem.where
        # A story whose prompt was deleted, so as to have one proposed, cannot be opened.
        if where.file is None or where.key[:1] not in _DIRECTED_KEYS:
            raise
        return Path(where.file)
    if file is None:
        raise StoryloomError(f"The story file of {folder} cannot be found, so give that file.")
    return file


def _tie_pictures(folder: Path, file: Path, names: list[str]) -> list[str]:
    """Has the project learn the scenes' ids while it still knows their prompts.

    Returns the ids that its scenes have or had.
    """
    from storyloom.importing.director.story_file import give_ids
    from storyloom.project import manifest_file
    from storyloom.project.editor import ProjectEditor

    if not manifest_file.exists(folder):
        return []
    reserved = [slot.id for slot in manifest_file.load(folder).all_slots if slot.id]
    if give_ids(file, names, reserved):
        with ProjectEditor.locking(folder) as editor:
            editor.save()
    return reserved


@contextmanager
def directing(
    flags: LanguageModelFlags, machine: Machine, story_file: Path
) -> Iterator["Director | None"]:
    """Yields None if no language model was named. However it ends, it says what was spent."""
    if not flags.llm:
        if flags != LanguageModelFlags() or machine.server or machine.jobs:
            raise StoryloomError(f"These flags are for a language model. Name one: {_CHOICES}.")
        yield None
        return

    from storyloom.importing.director import Director
    from storyloom.importing.director.asking import Asker

    model = _language_model(flags, machine)
    asker = Asker(model, story_file, machine.agrees, machine.note, console.progress)
    try:
        yield Director(asker)
    except (KeyboardInterrupt, StoryloomError):
        if asker.has_kept_answers:
            console.note("The answers so far are kept, and the same command goes on.")
        raise
    finally:
        spent = asker.spent()
        if spent:
            console.say(spent)


def _language_model(flags: LanguageModelFlags, machine: Machine) -> "LanguageModel":
    from storyloom.importing.director.language_model import LanguageModel, at_address, at_service
    from storyloom.services.chat import CHAT_SCHEMES

    assert flags.llm
    if flags.llm.partition(":")[0] in CHAT_SCHEMES:
        if flags.llm_model:
            raise StoryloomError("--llm names the model already, so leave out --llm-model.")
        chat = at_service(flags.llm, machine.server, flags.llm_timeout)
    elif not flags.llm_model:
        raise StoryloomError(f"Give {_CHOICES}.")
    elif machine.server:
        raise StoryloomError("--llm gives the address already, so leave out --server.")
    else:
        chat = at_address(flags.llm, flags.llm_model, flags.llm_timeout)
    return LanguageModel.of(chat, flags.llm_context, machine.jobs)

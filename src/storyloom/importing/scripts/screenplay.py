"""Reads a screenplay, in Fountain, Final Draft, plain text or a word processor's file."""

from pathlib import Path

from storyloom.errors import warn
from storyloom.importing.documents.blocks import Block
from storyloom.importing.imported import Imported
from storyloom.importing.problems import ImportProblem
from storyloom.importing.scripts.final_draft import final_draft_elements
from storyloom.importing.scripts.scenes import add_shots, story_with_head
from storyloom.importing.scripts.shots import one_for_each_heading, shots_of
from storyloom.importing.scripts.typed import document_text, typed_elements
from storyloom.importing.source_files import is_xml
from storyloom.story.text import MAX_SCENES

_OUTSIDE_THE_SHOTS = ("title", "author", "left out")


def read_screenplay(file: Path, text: str, blocks: list[Block] | None) -> Imported:
    if blocks is not None:
        elements = list(typed_elements(file, document_text(blocks), is_wrapped=False))
    elif is_xml(text):
        elements = list(final_draft_elements(file, text))
    else:
        elements = list(typed_elements(file, text))
    story = story_with_head(elements)
    body = (each for each in elements if each.text and each.kind not in _OUTSIDE_THE_SHOTS)
    shots = shots_of(body, story.left_out)
    if len(shots) > MAX_SCENES:
        shots = one_for_each_heading(shots)
        story.guesses.append(
            f"A shot for each paragraph would make over {MAX_SCENES}, so each heading is one shot. "
            "Its first paragraph is the prompt."
        )
    else:
        story.guesses.append(
            "Each paragraph of action is a shot, with the dialogue that follows it."
        )
    add_shots(story, shots)
    if not any(shot.heading.text for shot in shots):
        warn(
            f"No scene heading was found in {file}, so its shots have no place. Begin each "
            "heading with INT. or EXT., or else with a full stop, as in .KITCHEN - NIGHT.",
            ImportProblem.NO_HEADINGS,
        )
    return story

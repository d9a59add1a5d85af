"""Finds which kind of file is being imported, and reads it with that kind's reader."""

from pathlib import Path

from storyloom.errors import StoryloomError
from storyloom.importing import prompt_lists
from storyloom.importing.documents.blocks import PAGE_BREAK, Block, Omitted, as_table
from storyloom.importing.documents.office_files import office_blocks
from storyloom.importing.documents.text_files import markdown_blocks, text_blocks
from storyloom.importing.imported import Imported
from storyloom.importing.manuscripts.pagination import PageTurns
from storyloom.importing.manuscripts.prose import read_prose
from storyloom.importing.numbering import unused_id
from storyloom.importing.problems import ImportProblem
from storyloom.importing.scripts.comic import read_comic
from storyloom.importing.scripts.screenplay import read_screenplay
from storyloom.importing.scripts.typed import has_script_styles
from storyloom.importing.shot_lists import shot_list, tables
from storyloom.importing.source_files import check_length, read_source_text
from storyloom.story.readers.columns import find_header
from storyloom.story.readers.formats import is_story_data
from storyloom.story.readers.other_kinds import BINARY_KINDS, KINDS, kind_of


def read_file(file: Path, kind: str | None, pages: int | None, turns: PageTurns) -> Imported:
    ending = file.suffix.lower()
    blocks = None
    omitted: Omitted = []
    guesses: list[str] = []
    if ending in (".docx", ".odt"):
        blocks = office_blocks(file, omitted)
        text = "\n".join(block.text.strip(PAGE_BREAK) for block in blocks)
    elif ending == ".png":
        text = prompt_lists.png_parameters(file)
    elif ending == ".xlsx":
        text = ""
    else:
        text = read_source_text(file, guesses)
        if not kind and is_story_data(file, text):
            raise StoryloomError(f"{file} is a story file already, so it needs no import.")
    kind = kind or _guessed_kind(file, text, blocks, pages)
    if pages and kind != "prose":
        sentence = f"Only prose is divided into pages, and {file} is read as {KINDS[kind]}."
        raise StoryloomError(sentence, ImportProblem.PAGES_NOT_FOR_KIND)
    if kind == "prose":
        if blocks is None:
            read_blocks = markdown_blocks if ending in (".md", ".markdown") else text_blocks
            blocks = list(read_blocks(text, omitted))
        story = read_prose(blocks, pages, turns)
    else:
        story = _read_as(kind, file, text, blocks)
    story.guesses = guesses + story.guesses
    for what, words in omitted:
        story.left_out.add(what, words)
    if not story.scenes:
        sentence = f"{file} is read as {KINDS[kind]}, but has no scenes."
        raise StoryloomError(sentence, ImportProblem.NO_SCENES)
    story.kind = kind
    ids: set[str] = set()
    for scene in story.scenes:
        scene.id = unused_id(scene.id, ids)
        ids.add(scene.id)
    story.make_consistent()
    return story


def _guessed_kind(file: Path, text: str, blocks: list[Block] | None, pages: int | None) -> str:
    ending = file.suffix.lower()
    if blocks is not None:
        known_columns, _ = find_header(as_table(blocks))
        if known_columns >= 2 and not pages:
            return "shots"
        kind = kind_of(file, text)
        if kind in ("screenplay", "comic"):
            return kind
        return "screenplay" if has_script_styles(blocks) else "prose"
    kind = BINARY_KINDS.get(ending) or kind_of(file, text)
    if kind:
        return kind
    if ending in (".csv", ".tsv"):
        return "shots"
    # Prompts have no capital letter or full stop, which prose has.
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    are_prompts = all(line[0].islower() and line[-1] not in ".!?" for line in lines)
    return "prompts" if lines and are_prompts and not pages else "prose"


def _read_as(kind: str, file: Path, text: str, blocks: list[Block] | None) -> Imported:
    ending = file.suffix.lower()
    if kind == "screenplay":
        return read_screenplay(file, text, blocks)
    if kind == "comic":
        return read_comic(file, text, blocks)
    if kind == "shots":
        story = Imported()
        struck_rows: set[int] = set()
        if ending == ".xlsx":
            table, struck_rows = tables.workbook_table(file, story)
        elif blocks:
            marked = [block._replace(text=block.styled.as_markdown()) for block in blocks]
            table = as_table(marked)
            check_length(file, sum(len(cell) for row in table for cell in row))
        else:
            table = tables.text_table(file, text)
        return shot_list.read_shot_list(file, table, story, struck_rows)
    if kind == "prompts":
        return prompt_lists.read_prompts(file, text)
    return prompt_lists.read_brackets(file, text)

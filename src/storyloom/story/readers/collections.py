"""Reads benchmark files that hold many stories: 1Prompt1Story's JSON, and ConsiStory+."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from storyloom.errors import KeyPath, StoryloomError, excerpt, listed, suggest
from storyloom.story.readers.document import Document


@dataclass(frozen=True)
class _Entry:
    location: KeyPath
    fields: Any
    names: tuple[str, ...] = ()


def choose_story(document: Document, choice: str | None) -> Document:
    """Returns a collection's chosen story in storyloom's layout, or a lone story unchanged."""
    if entries := _entries(document):
        return _converted(_chosen(entries, choice, document), document)
    if choice is not None:
        raise StoryloomError(f"{document.path} holds one story, so --story has nothing to choose.")
    return document


def all_stories(document: Document) -> list[Document]:
    """Returns each story of a collection in storyloom's layout, or a lone story unchanged."""
    if not (entries := _entries(document)):
        return [document]
    depth, lines = len(entries[0].location), defaultdict[KeyPath, dict[KeyPath, int]](dict)
    for at, line in document.lines.items():
        lines[at[:depth]][at] = line
    return [_converted(e, replace(document, lines=lines[e.location])) for e in entries]


def _converted(entry: _Entry, document: Document) -> Document:
    fields = entry.fields if isinstance(entry.fields, dict) else {}
    who, what = ("subject", "settings") if entry.names else ("id_prompt", "frame_prompt_list")
    allowed = (who, what, "style", "concept_token")
    for key in fields:
        if key not in allowed:
            where = document.where((*entry.location, key))
            raise StoryloomError(f"{where}unknown key {excerpt(key)}. {suggest(key, allowed)}")
    if not isinstance(character := fields.get(who), str) or what not in fields:
        raise StoryloomError(f"{document.where(entry.location)}a story needs {who} and {what}.")
    if not character.strip():
        raise StoryloomError(f"{document.where((*entry.location, who))}{who} is empty.")
    new_keys, depth = {who: "characters", what: "scenes", "style": "style"}, len(entry.location)
    lines = {
        (new_keys[str(at[depth])], *at[depth + 1 :]): line
        for at, line in document.lines.items()
        if at[:depth] == entry.location and len(at) > depth and at[depth] in new_keys
    }
    data = {"style": fields.get("style"), "characters": {character: character}}
    return replace(document, data={**data, "scenes": fields[what]}, lines=lines)


def _entries(document: Document) -> list[_Entry]:
    data = document.data
    if not isinstance(data, dict) or "scenes" in data or "characters" in data:
        return []
    if "id_prompt" in data or "frame_prompt_list" in data:
        return [_Entry((), data)]
    if isinstance(stories := data.get("combinations"), list):
        return [_Entry(("combinations", k), story) for k, story in enumerate(stories)]
    entries = [
        _Entry((group, k), story, (f"{group}/{k + 1}", _concept(story)))
        for group, stories in data.items()
        if isinstance(stories, list)
        for k, story in enumerate(stories)
    ]
    if not any(isinstance(e.fields, dict) and "subject" in e.fields for e in entries):
        return []
    for group, stories in data.items():
        if isinstance(stories, dict):
            raise StoryloomError(
                f"{document.where((group,))}{excerpt(group)} should be a list of stories, "
                "with a dash before each."
            )
    return entries


def _concept(story: object) -> str:
    return str(story.get("concept_token") if isinstance(story, dict) else None).lower()


def _chosen(entries: list[_Entry], choice: str | None, document: Document) -> _Entry:
    if choice is None and len(entries) == 1:
        return entries[0]
    wanted = (choice or "").strip().lower()
    matches = [e for number, e in enumerate(entries, 1) if wanted in (str(number), *e.names)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        names = listed(entry.names[0] for entry in matches)
        raise StoryloomError(f"{excerpt(wanted)} fits several stories. Use --story with: {names}.")
    by_name = "".join(f", or as in {excerpt(name)}" for name in entries[0].names)
    raise StoryloomError(
        f"{document.path} holds {len(entries)} stories"
        f"{f', and none is {excerpt(wanted)}' if choice else ''}. "
        f"Choose one with --story: from 1 to {len(entries)}{by_name}."
    )

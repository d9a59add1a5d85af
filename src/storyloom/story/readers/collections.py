"""Reads benchmark files that hold many stories: 1Prompt1Story's JSON, and ConsiStory+."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from storyloom.errors import KeyPath, StoryloomError, excerpt, listed, suggest
from storyloom.story.problems import StoryProblem
from storyloom.story.readers.document import Document


@dataclass(frozen=True)
class _Entry:
    key: KeyPath
    fields: Any
    names: tuple[str, ...] = ()
    """What it can be chosen by, besides its number. Only ConsiStory+ has names."""


def choose_story(document: Document, choice: str | None) -> Document:
    """Returns a collection's chosen story with storyloom's keys, or a lone story unchanged."""
    entries = _entries(document)
    if entries:
        return _converted(_chosen(entries, choice, document), document)
    if choice is not None:
        sentence = f"{document.path} holds one story, so there is nothing to choose."
        raise StoryloomError(sentence, StoryProblem.ONLY_ONE_STORY)
    return document


def all_stories(document: Document) -> list[Document]:
    """Returns each story of a collection with storyloom's keys, or a lone story unchanged."""
    entries = _entries(document)
    if not entries:
        return [document]
    depth = len(entries[0].key)
    lines_by_entry: dict[KeyPath, dict[KeyPath, int]] = defaultdict(dict)
    for key, line in document.lines.items():
        lines_by_entry[key[:depth]][key] = line
    return [
        _converted(entry, replace(document, lines=lines_by_entry[entry.key])) for entry in entries
    ]


def _converted(entry: _Entry, document: Document) -> Document:
    fields = entry.fields if isinstance(entry.fields, dict) else {}
    character_key = "subject" if entry.names else "id_prompt"
    scenes_key = "settings" if entry.names else "frame_prompt_list"
    allowed = (character_key, scenes_key, "style", "concept_token")
    for field in fields:
        if field not in allowed:
            sentence = f"unknown key {excerpt(field)}. {suggest(field, allowed)}"
            raise StoryloomError(sentence, where=document.where((*entry.key, field)))
    character = fields.get(character_key)
    if not isinstance(character, str) or scenes_key not in fields:
        sentence = f"a story needs {character_key} and {scenes_key}."
        raise StoryloomError(sentence, where=document.where(entry.key))
    if not character.strip():
        where = document.where((*entry.key, character_key))
        raise StoryloomError(f"{character_key} is empty.", where=where)
    data = {
        "style": fields.get("style"),
        "characters": {character: character},
        "scenes": fields[scenes_key],
    }
    renamed = {character_key: "characters", scenes_key: "scenes", "style": "style"}
    depth = len(entry.key)
    lines: dict[KeyPath, int] = {}
    for key, line in document.lines.items():
        within = key[depth:]
        if key[:depth] == entry.key and within and within[0] in renamed:
            lines[(renamed[str(within[0])], *within[1:])] = line
    return replace(document, data=data, lines=lines)


def _entries(document: Document) -> list[_Entry]:
    data = document.data
    if not isinstance(data, dict) or "scenes" in data or "characters" in data:
        return []
    if "id_prompt" in data or "frame_prompt_list" in data:
        return [_Entry((), data)]
    combinations = data.get("combinations")
    if isinstance(combinations, list):
        return [_Entry(("combinations", index), story) for index, story in enumerate(combinations)]
    return _consistory_entries(data, document)


def _consistory_entries(groups: dict[str, Any], document: Document) -> list[_Entry]:
    entries = []
    for group, stories in groups.items():
        if isinstance(stories, list):
            for index, story in enumerate(stories):
                names = (f"{group}/{index + 1}", _concept(story))
                entries.append(_Entry((group, index), story, names))
    if not any(isinstance(entry.fields, dict) and "subject" in entry.fields for entry in entries):
        return []
    for group, stories in groups.items():
        if isinstance(stories, dict):
            sentence = f"{excerpt(group)} should be a list of stories, with a dash before each."
            raise StoryloomError(sentence, where=document.where((group,)))
    return entries


def _concept(story: object) -> str:
    return str(story.get("concept_token") if isinstance(story, dict) else None).lower()


def _chosen(entries: list[_Entry], choice: str | None, document: Document) -> _Entry:
    if choice is None and len(entries) == 1:
        return entries[0]
    wanted = (choice or "").strip().lower()
    matches = [
        entry for number, entry in enumerate(entries, 1) if wanted in (str(number), *entry.names)
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        names = listed(entry.names[0] for entry in matches)
        sentence = f"{excerpt(wanted)} fits several stories. Choose from: {names}."
        raise StoryloomError(sentence, StoryProblem.STORY_NOT_CHOSEN)
    fault = f"{document.path} holds {len(entries)} stories"
    if choice:
        fault += f", and none is {excerpt(wanted)}"
    by_name = "".join(f", or as in {excerpt(name)}" for name in entries[0].names)
    sentence = f"{fault}. Choose one from 1 to {len(entries)}{by_name}."
    raise StoryloomError(sentence, StoryProblem.STORY_NOT_CHOSEN)

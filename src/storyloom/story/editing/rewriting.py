"""Changes values in a YAML story, and leaves its comments and all its other lines as typed.

Round-trip libraries tie a comment to the value before it. People write one above the scene that it
is about, so moving or removing a scene would misplace or drop it.
"""

import math
import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import yaml

from storyloom.errors import StoryloomError
from storyloom.story.readers.yaml_file import parse_yaml

_TRAILER = r"\s*|#.*|\.\.\.\s*"  # lines that close a file, and belong to no entry


def rewritten(text: str, data: dict[str, Any], path: Path) -> str:
    """Returns `text` changed to hold `data`, whose scalars are all strings. Comments are kept."""
    old, source = parse_yaml(text, path).data, _Source(text)
    root: Any = yaml.compose(text, yaml.CBaseLoader)
    whole = range(len(source.lines))
    if _is_block_of(root, old, data):
        start = source.entry_start(source.line_of(root.start_mark), 0, root.start_mark.column)
        block = source.block(root, old, data, whole[start : source.end])
        lines = source.lines[:start] + block + source.lines[source.end :]
    else:
        lines = [*source.comments_in(whole), *dumped(data, flow=False)]
    result = "\n".join(lines) + "\n"
    with suppress(StoryloomError):
        if parse_yaml(result, path).data == data:
            return result
    raise StoryloomError(
        f"{path.name} cannot be changed there without changing more, as when it uses YAML's "
        "anchors or `|+`. Make this change in a text editor."
    )


@dataclass(frozen=True)
class _Entry:
    """A key and its value, or an item of a list, with the comments above it."""

    node: Any
    value: Any
    gap: range
    """The blank lines before it, which stay where they are if it moves."""
    lines: range


class _Source:
    def __init__(self, text: str) -> None:
        self.lines = text.removesuffix("\n").split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        masked = list(text)
        for token in yaml.scan(text, yaml.CBaseLoader):
            if isinstance(token, yaml.ScalarToken):
                start, stop = token.start_mark.index, token.end_mark.index
                if token.style in ("|", ">"):  # its first line may end in a comment
                    start, stop = f"{text}\n".index("\n", start), len(text[:stop].rstrip())
                masked[start:stop] = re.sub(".", "x", text[start:stop])
        self._masked = "".join(masked).split("\n")
        ends = (k + 1 for k, line in enumerate(self._masked) if not re.fullmatch(_TRAILER, line))
        self.end = max(ends, default=0)

    def line_of(self, mark: Any) -> int:
        return bisect_right(self._starts, mark.index) - 1

    def comments_in(self, lines: range) -> list[str]:
        return [self.lines[k][at:] for k in lines if (at := self._masked[k].find("#")) >= 0]

    def entry_start(self, line: int, least: int, column: int) -> int:
        """Returns the first of the comment lines above `line`, leaving out deeper-indented ones."""
        while line > least and re.fullmatch(rf"\s*| {{0,{column}}}#.*", self._masked[line - 1]):
            line -= 1
        return line

    def block(self, node: Any, old: Any, new: Any, lines: range) -> list[str]:
        column, is_list = node.start_mark.column, isinstance(old, list)
        old_keys = range(len(old)) if is_list else old
        entries = dict(zip(old_keys, self._entries(node, old, lines), strict=True))
        keys: list[Any] = _old_indices(old, new) if is_list else _old_keys(old, new)
        bodies = [
            self._entry(entries.get(key), [value] if is_list else {key: value}, column)
            for key, value in zip(keys, new if is_list else new.values(), strict=True)
        ]
        for body, old_key, key in zip(bodies, keys, keys if is_list else new, strict=True):
            if old_key != key:
                _rename(body, old_key, key)
        for place, (key, removed) in enumerate(entries.items()):
            if key not in keys:
                comments = [" " * column + comment for comment in self.comments_in(removed.lines)]
                if place < len(bodies):
                    bodies[place] = comments + bodies[place]
                else:
                    bodies[-1] += comments
        gaps = [[self.lines[k] for k in entry.gap] for entry in entries.values()]
        last = len(gaps) - 1
        return [line for k, body in enumerate(bodies) for line in gaps[min(k, last)] + body]

    def _entries(self, node: Any, old: Any, lines: range) -> list[_Entry]:
        column = node.start_mark.column
        if isinstance(old, list):
            dash = re.compile(rf"[ -]{{{column}}}-(\s|$)")
            first_lines = [k for k in lines if dash.match(self._masked[k])]
            pairs = list(zip(node.value, old, strict=True))
        else:
            first_lines = [self.line_of(key.start_mark) for key, _ in node.value]
            pairs = list(zip((child for _, child in node.value), old.values(), strict=True))
        starts = [self.entry_start(line, last + 1, column) for last, line in pairwise(first_lines)]
        entries = []
        spans = pairwise([lines.start, *starts, lines.stop])
        for (child, value), (start, stop) in zip(pairs, spans, strict=True):
            first = next(k for k in range(start, stop) if self.lines[k].strip())
            entries.append(_Entry(child, value, range(start, first), range(first, stop)))
        return entries

    def _entry(self, entry: _Entry | None, new: Any, column: int) -> list[str]:
        """Returns one entry's new lines. `new` is a list or a mapping of just this entry."""
        indent, [value] = " " * column, new if isinstance(new, list) else new.values()
        if entry is None:
            return [indent + line for line in dumped(new, flow=False)]
        typed = [self.lines[k] for k in entry.lines]
        filled = [k for k in entry.lines if self._masked[k].partition("#")[0].strip()]
        head, tail = filled[0] - entry.lines.start, filled[-1] + 1 - entry.lines.start
        typed[head] = indent + typed[head][column:]  # an enclosing list restores its dash
        if repr(value) == repr(entry.value):
            return typed
        begins = self.line_of(entry.node.start_mark)
        if begins in entry.lines and _is_block_of(entry.node, entry.value, value):
            if begins > filled[0]:
                rest = entry.lines[head + 1 :]
                return typed[: head + 1] + self.block(entry.node, entry.value, value, rest)
            inner = self.block(entry.node, entry.value, value, entry.lines[head:])
            first = next(k for k, line in enumerate(inner) if re.match(r"\s*[^\s#]", line))
            inner[first] = f"{indent}-{inner[first][column + 1 :]}"
            return typed[:head] + inner
        was_flow = bool(entry.value and getattr(entry.node, "flow_style", False))
        lines = dumped(new, flow=was_flow and len(filled) == 1)
        comments = self.comments_in(entry.lines[head:tail])
        if len(comments) == len(lines) == 1:
            lines[0] += f"  {comments.pop()}"
        return typed[:head] + [indent + line for line in comments + lines] + typed[tail:]


def _is_block_of(node: Any, old: Any, new: Any) -> bool:
    """Returns whether `node` is a block list or mapping whose entries can be changed one by one."""
    alike = isinstance(new, list | dict) and type(new) is type(old) and bool(new)
    merges = isinstance(old, dict) and any(key.value == "<<" for key, _ in node.value)
    return alike and not node.flow_style and not merges


def _old_keys(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """A new key with the place and value of one that is gone is that key, renamed."""
    keys = list(new)
    for place, (was, now) in enumerate(zip(old, new, strict=False)):
        if (
            was not in new
            and now not in old
            and old[was] == new[now]
            and re.fullmatch(r"[\w ]+", was)
        ):
            keys[place] = was
    return keys


def _rename(lines: list[str], old: str, new: str) -> None:
    first = next(k for k, line in enumerate(lines) if re.match(r"\s*[^\s#]", line))
    [entry] = dumped({new: "x"}, flow=False)
    lines[first] = re.sub(
        rf"(['\"]?){old}\1", lambda _: entry.removesuffix(": x"), lines[first], count=1
    )


def _old_indices(old: list[Any], new: list[Any]) -> list[int | None]:
    """Returns, for each new item, the index of the old item that it equals, or else replaces."""
    by_id = {item["id"]: k for k, item in enumerate(old) if _has_id(item)}
    indices = [by_id.pop(item["id"], None) if _has_id(item) else None for item in new]
    for place, item in enumerate(new):
        if indices[place] is None and old[place : place + 1] == [item] and not _has_id(item):
            indices[place] = place
    unused = [k for k in range(len(old)) if k not in indices]
    for place, item in enumerate(new):
        if indices[place] is None and (same := [k for k in unused if old[k] == item]):
            indices[place] = unused.pop(unused.index(same[0]))
    if all(map(_has_id, (*old, *new))) and len(old) != len(new):
        return indices
    return [unused.pop(0) if k is None and unused else k for k in indices]


def _has_id(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("id"), str)


class _Dumper(yaml.SafeDumper):
    """Leaves numbers and booleans unquoted, since the story reader reads them as text anyway."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        is_text = kind is yaml.ScalarNode and not tag.endswith((":null", ":merge"))
        return self.DEFAULT_SCALAR_TAG if is_text else tag

    def choose_scalar_style(self) -> Any:
        style = super().choose_scalar_style()
        text, analysis = getattr(self.event, "value", ""), self.analysis
        is_verse = "\n" in text and text == text.strip() and analysis and analysis.allow_block
        if is_verse and not (self.flow_level or self.simple_key_context):
            return "|"
        return '"' if style == "'" else style  # double quotes keep a paragraph on one line

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)  # a list is indented under its key

    def ignore_aliases(self, data: Any) -> bool:
        return True


def dumped(entry: Any, flow: bool) -> list[str]:
    dump = {"Dumper": _Dumper, "allow_unicode": True, "sort_keys": False, "width": math.inf}
    text: str = yaml.dump(entry, default_flow_style=flow, **dump)  # type: ignore[call-overload]
    if flow:  # only the value is in flow style, so the outer brackets are removed
        text = "- " * isinstance(entry, list) + text.strip()[1:-1]
    return text.rstrip("\n").split("\n")

"""Reads A1111's prompt files and parameters, and StoryDiffusion's brackets."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from storyloom.errors import StoryloomError, listed
from storyloom.files.pictures import opened
from storyloom.importing.imported import Imported, ImportedScene
from storyloom.story import Settings
from storyloom.story.addons import LORA_TAG
from storyloom.story.noun_phrases import FUNCTION_WORDS, noun_phrase, up_to_noun
from storyloom.story.readers.document import error_on_line
from storyloom.story.styled_text import as_typed
from storyloom.story.text import MAX_LENGTH, MAX_SCENES, with_plain_spaces

_PARAMETER = re.compile(r'\s*(\w[\w /+-]{0,60}):\s*("(?:\\.|[^\\"])*"|[^,]*)(?:,|$)')
_SETTINGS = {
    "steps": "steps",
    "cfg_scale": "guidance",
    "sampler": "sampler",
    "sampler_name": "sampler",
    "size": "size",
    "clip_skip": "clip_skip",
}
_QUALITY_TAGS = re.compile(
    r"(?i)^(?:\(*(?:masterpiece|\w+ quality|high ?res|absurdres|score_\w+|[48]k|raw photo"
    r"|(?:highly |ultra[- ])?detailed|(?:photo)?realistic)(?::[\d.]+)?\)*, *)+"
)

Entry = dict[str, str]


def png_parameters(file: Path) -> str:
    with opened(file) as image:
        text = image.info.get("parameters")
    if not isinstance(text, str):
        raise StoryloomError(f"{file} has no A1111 `parameters` in it, so nothing to import.")
    return text


def read_prompts(file: Path, text: str) -> Imported:
    story = Imported()
    lines = _numbered_lines(file, with_plain_spaces(text))
    if any(re.match(r"Negative prompt:|Steps: \d", line) for _, line in lines):
        entries = list(_parameters(lines))
    else:
        entries = [_flags(file, number, line) for number, line in lines]
    entries = [_on_one_line(entry) for entry in entries if entry.get("prompt")]
    if not entries:
        raise StoryloomError(f"{file} has no prompts.")
    _move_settings(entries, story)
    _take_out_loras(entries, story)
    styles = {"".join(_QUALITY_TAGS.findall(entry["prompt"])) for entry in entries}
    style = styles.pop() if len(styles) == 1 else ""
    if style:
        story.head["style"] = style.strip()
        entries = [entry | {"prompt": entry["prompt"].removeprefix(style)} for entry in entries]
    opening = _shared_opening([entry["prompt"] for entry in entries])
    if opening:
        name = noun_phrase(opening).split()[-1]
        story.add_character(name if name.isalpha() else "subject", opening)
        story.guesses.append(f"Every prompt begins with {opening!r}, so that is the character.")
    else:
        story.guesses.append("The prompts begin differently, so the story has no character yet.")
    for number, entry in enumerate(entries, 1):
        seed = entry.get("seed", "")
        scene = ImportedScene(
            id=str(number),
            prompt=entry["prompt"].removeprefix(opening).lstrip(" ,"),
            cast=list(story.characters),
            keys={"negative": entry.get("negative_prompt"), "seed": "" if seed == "-1" else seed},
            source=entry["prompt"],
            is_prompt_given=True,
        )
        story.scenes.append(scene)
    return story


def read_brackets(file: Path, text: str) -> Imported:
    """The first line that begins with `[Name]` describes that character. Later ones are scenes."""
    story = Imported()
    for _number, line in _numbered_lines(file, text):
        typed_words, _, caption = line.partition("#")
        words = with_plain_spaces(typed_words).strip()
        opening = re.match(r"\[([^][]+)\][\s,:]*", words)
        known = {name.casefold(): name for name in story.characters}
        first = opening[1].strip() if opening else ""
        if opening and _is_new_name(first, known) and not story.scenes:
            # `img` is PhotoMaker's trigger word.
            looks = re.sub(r" img\b", "", words[opening.end() :])
            story.add_character(first, looks, is_given=True)
            continue
        bracketed = [name.strip() for name in re.findall(r"\[([^][]+)\]", words)]
        for name in bracketed:
            if _is_new_name(name, known) and (name == first or name.istitle()):
                known[name.casefold()] = name
                story.add_character(name, None)
        prompt, nobody_marks = re.subn(r"(?i)\[NC\][\s,:]*", "", words)
        for folded, name in known.items():
            replacement = f"{name} ".replace("\\", r"\\")
            prompt = re.sub(rf"(?i)\[ *{re.escape(folded)} *\] *", replacement, prompt)
        cast = [known[name.casefold()] for name in bracketed if name.casefold() in known]
        is_cast_given = bool(cast or nobody_marks)
        if not is_cast_given and len(known) == 1:
            cast = list(story.characters)
        scene = ImportedScene(
            id=str(len(story.scenes) + 1),
            prompt=re.sub(r" (?=[,.'])", "", " ".join(prompt.split())),
            cast=cast,
            keys={"caption": as_typed(caption.strip())},
            source=with_plain_spaces(line),
            is_prompt_given=True,
            is_cast_given=is_cast_given,
        )
        story.scenes.append(scene)
    story.guesses.append(f"The first lines describe the characters: {listed(story.characters)}.")
    return story


def _is_new_name(name: str, known: dict[str, str]) -> bool:
    return name.upper() != "NC" and name.casefold() not in known


def _numbered_lines(file: Path, text: str) -> list[tuple[int, str]]:
    lines = [
        (number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()
    ]
    if len(lines) > 5 * MAX_SCENES:
        raise StoryloomError(f"{file} has too many lines: a story has at most {MAX_SCENES} scenes.")
    for number, line in lines:
        if len(line) > 2 * MAX_LENGTH:
            raise error_on_line(file, number, f"this line has over {2 * MAX_LENGTH} characters.")
    return lines


def _flags(file: Path, number: int, line: str) -> Entry:
    """Reads a line of the script "Prompts from file or textbox"."""
    if not line.startswith("--"):
        return {"prompt": line}
    lexer = shlex.shlex(re.sub("[\u201c\u201d]", '"', line), posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = ""
    lexer.quotes = "'" if re.match(r"--\w+ '", line) else '"'  # an apostrophe may be in a word
    entry: Entry = {}
    key = ""
    try:
        for word in lexer:
            flag = re.fullmatch(r"--(\w+)(?:=(.*))?", word)
            if flag:
                key = flag[1]
                entry[key] = flag[2] or ""
            else:
                entry[key] = f"{entry.get(key, '')} {word}".strip()
    except ValueError:
        raise error_on_line(file, number, "a quote opens here and never closes.") from None
    if not entry.get("prompt"):
        raise error_on_line(file, number, "this line has no --prompt.")
    if "width" in entry and "height" in entry:
        entry["size"] = f"{entry.pop('width')}x{entry.pop('height')}"
    return entry


def _parameters(lines: list[tuple[int, str]]) -> Iterator[Entry]:
    """Each picture has its prompt, then any negative prompt, then a line that begins `Steps:`."""
    entry: Entry = {}
    key = "prompt"
    for _, line in lines:
        if re.match(r"Steps: \d", line):
            for name, value in _PARAMETER.findall(line):
                is_quoted = re.fullmatch(r'"[^\\\x00-\x1f]*"', value)
                entry[name.lower().replace(" ", "_")] = json.loads(value) if is_quoted else value
            schedule = entry.pop("schedule_type", "")
            if schedule not in ("", "Automatic"):
                entry["sampler"] = f"{entry.get('sampler', '')} {schedule}"
            yield entry
            entry = {}
            key = "prompt"
            continue
        if line.startswith("Negative prompt:"):
            if key != "prompt":  # the last line before it was the next picture's prompt
                entry[key], _, prompt = entry[key].rpartition("\n")
                yield _on_one_line(entry)
                entry = {"prompt": prompt}
            key = "negative_prompt"
            line = line.removeprefix("Negative prompt:")
        entry[key] = f"{entry[key]}\n{line}" if key in entry else line
    yield entry


def _on_one_line(entry: Entry) -> Entry:
    return {key: " ".join(value.split()) for key, value in entry.items()}


def _move_settings(entries: list[Entry], story: Imported) -> None:
    """A story has one value for each of these, so the first prompt's is used."""
    unused = []
    for key in dict.fromkeys(key for entry in entries for key in entry):
        values = list(dict.fromkeys(entry[key] for entry in entries if key in entry))
        if key in _SETTINGS:
            try:
                Settings.parse({_SETTINGS[key]: values[0]})
            except StoryloomError as error:
                story.guesses.append(f"Not used: {error}")
                continue
            story.settings[_SETTINGS[key]] = values[0]
            if len(values) > 1:
                story.guesses.append(
                    f"A story has one {key}: {values[0]}, and not {listed(values[1:])}."
                )
        elif key not in ("prompt", "negative_prompt", "seed"):
            unused.append(f"{key} {values[0][:40]}".strip())
    if unused:
        story.guesses.append(f"Not used: {listed(unused)}.")


def _take_out_loras(entries: list[Entry], story: Imported) -> None:
    """A tag gives only a LoRA's name, and a story needs its file."""
    tags = []
    for entry in entries:
        tags += re.findall(LORA_TAG, entry["prompt"])
        entry["prompt"] = re.sub(rf",? ?{LORA_TAG}", "", entry["prompt"]).strip(", ")
    if tags:
        named = listed(dict.fromkeys(tags))
        story.guesses.append(f"Not used: {named}. Give each LoRA's file in the setting `lora`.")


def _shared_opening(prompts: list[str]) -> str:
    """The words with which all prompts begin, or a lone prompt's first noun phrase."""
    words = []
    if len(set(prompts)) > 1:
        for column in zip(*map(str.split, prompts), strict=False):
            if len(set(column)) > 1:
                break
            words.append(column[0])
    elif prompts[0].lower().startswith(("a ", "an ")):
        words = up_to_noun(prompts[0].partition(",")[0]).split()
    words = words[: min(len(prompt.split()) for prompt in prompts) - 1]
    while words and words[-1].lower() in FUNCTION_WORDS:
        words.pop()
    opening = " ".join(words).rstrip(",")
    return opening if opening.count("(") == opening.count(")") else ""

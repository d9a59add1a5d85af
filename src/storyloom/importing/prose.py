"""Makes a scene of each page of a manuscript. Its words become the caption, unchanged."""

import re
from collections.abc import Iterable, Iterator

from storyloom.errors import StoryloomError, excerpt, listed
from storyloom.importing.characters import as_prompt, description_of, names_in_prose
from storyloom.importing.documents import PAGE_BREAK, Block, BlockStyle
from storyloom.importing.imported import Imported, ImportedScene
from storyloom.importing.pagination import into_pages, sentences, within_length
from storyloom.importing.problems import ImportProblem
from storyloom.story.noun_phrases import FUNCTION_WORDS
from storyloom.story.readers.other_kinds import author_in
from storyloom.story.text import MAX_LENGTH, MAX_SCENES, with_plain_spaces

_PAGES = r"(?:pages?|spread|pp?\.) ?\d{1,4}(?: ?[-\u2013/&] ?\d{1,4})?"
_BREAK = re.compile(
    rf"(?:[-*_=~#\u2022\u2014\u2042] ?){{3,}}|#|[\[(]?(?:page (?:break|turn)|{_PAGES})[\])]?[.:]?"
    rf"|(?:[\[(]{_PAGES}[\])]:?|{_PAGES}:) *(?P<words>.+)",
    re.IGNORECASE,
)
_CHAPTER = re.compile(r"(?i)chapter\s(?:\d+|[ivxlc]+|[a-z]+(?=$|[.:]))\b.{0,80}")
_ART_NOTE = re.compile(
    r"(?i)(?:(?P<square>\[)|\()(?:illustration|illo|art|image|picture)(?:\snote)?"
    r"(?::\s*(?P<words>(?:[^][()]|\([^][()]{0,200}\)){0,2000}))?(?(square)\]|\))"
)
_ENDS_SENTENCE = re.compile(r"[.,;:\u3002\u0964][\"'\u201d\u2019]?$")
_QUOTED = re.compile("[\"\u201c\u201d\u00ab\u300c]|(?<!\\w)['\u2018]")
_PRONOUN = re.compile(r"(?i)\b(?:he|she|they|his|her|him|their|I)\b")
_PROMPT_LENGTH = 200


def read_prose(blocks: Iterable[Block], count: int | None) -> Imported:
    story = Imported(pages=count)
    body = [piece for block in blocks for piece in _at_breaks(block)]
    body = _without_title(_without_contact_details(body, story), story)
    pages = _at_authors_breaks(body)
    paragraphs = [paragraph for page in pages for paragraph in page]
    if not paragraphs:
        raise StoryloomError("There is no text to make pages of.")
    if count:
        # An art note is hidden as one character, so that no page ends inside it.
        pages = _keeping_notes(paragraphs, count)
        story.guesses.append(f"Divided the text into {count} pages of about equal length.")
    elif len(pages) > 1:
        story.guesses.append(
            "Each page ends at one of your breaks. Give a number of pages to divide it anew."
        )
    else:
        pages = _with_notes_attached(paragraphs)
        story.guesses.append(
            "There are no page breaks, so each paragraph is a page. "
            "Give a number of pages to divide it anew."
        )
    if len(pages) > MAX_SCENES:
        sentence = f"That makes {len(pages)} pages, over {MAX_SCENES}."
        raise StoryloomError(sentence, ImportProblem.TOO_MANY_PAGES)
    parts = [part for page in pages for part in within_length(page, MAX_LENGTH)]
    if len(parts) > len(pages):
        story.guesses.append(f"Divided each page that had over {MAX_LENGTH} characters.")
    text = with_plain_spaces("\n".join(paragraphs))
    for name in names_in_prose(text):
        story.add_character(name, description_of(name, text))
    if story.characters:
        story.guesses.append(f"The characters seem to be {listed(story.characters)}.")
    story.scenes = list(_scenes(parts, story))
    return story


def _at_breaks(block: Block) -> Iterator[Block]:
    """Yields the block's text in pieces, with each of its breaks as a block of its own."""
    if not block.text:
        return
    lines = []
    for typed in block.text.replace(PAGE_BREAK, "\n\f\n").split("\n"):
        line = typed.strip()
        mark = _BREAK.fullmatch(with_plain_spaces(line)) if len(typed) < MAX_LENGTH else None
        if mark and mark["words"]:
            lines += [PAGE_BREAK, line[mark.start("words") :]]
        elif mark or typed == PAGE_BREAK:
            lines += [PAGE_BREAK, ""]
        else:
            lines.append(re.sub(r"[ \t]+", " ", line))
    for index, piece in enumerate("\n".join(lines).split(PAGE_BREAK)):
        if index > 0:
            yield Block(PAGE_BREAK)
        text = piece.strip()
        if text:
            yield Block(text, "heading" if _CHAPTER.fullmatch(text) else block.style)


def _without_contact_details(body: list[Block], story: Imported) -> list[Block]:
    """A manuscript for a publisher has an address and a word count above its title and byline."""
    lines = [line for block in body[:12] for line in block.text.split("\n")]
    byline_index = next((index for index, line in enumerate(lines[:16]) if author_in(line)), 0)
    lines_above = lines[: max(0, byline_index - 1)]
    above = with_plain_spaces(" ".join(lines_above))
    if not re.search(r"(?i)\w@\w|\d words|word count", above):
        return body
    story.guesses.append(f"Left out the lines above the title: {excerpt(above)}.")
    for _ in lines_above:
        body = _without_first_line(body, body[0].style)
    return body


def _without_first_line(body: list[Block], style_of_rest: BlockStyle) -> list[Block]:
    rest = body[0].text.partition("\n")[2]
    return [Block(rest, style_of_rest), *body[1:]] if rest else body[1:]


def _without_title(body: list[Block], story: Imported) -> list[Block]:
    """Moves the title and the author's name from the first lines into the story."""
    while body and len(story.head) < 2:
        line, _, rest = body[0].text.partition("\n")
        style = body[0].style
        following = rest
        if not rest and len(body) > 1:
            following = body[1].text
        precedes_byline = author_in(following.partition("\n")[0])
        author = author_in(line)
        labelled = re.fullmatch(r"(?i)title:\s*(.+)", line)
        is_narrative = rest or _ENDS_SENTENCE.search(line) or _QUOTED.match(line)
        is_short = len(line) <= 80 and not is_narrative
        is_title = style != "body" or (is_short and line[-1:] not in "!?") or precedes_byline
        if line == PAGE_BREAK:
            if story.head:
                break
        elif author and "author" not in story.head:
            story.head["author"] = author
        elif "title" in story.head and (style == "subtitle" or (is_short and precedes_byline)):
            story.head["title"] += f": {line}"
        elif story.head.get("title") or _CHAPTER.fullmatch(line) or _ART_NOTE.match(line):
            break
        elif (labelled or is_title) and following:
            story.head = {"title": labelled[1] if labelled else line, **story.head}
            story.guesses.append(f"The title is {excerpt(with_plain_spaces(story.head['title']))}.")
        else:
            break
        body = _without_first_line(body, "body")
    return body


def _at_authors_breaks(body: list[Block]) -> list[list[str]]:
    pages: list[list[str]] = [[]]
    after_heading = False
    for text, style, *_ in body:
        if text == PAGE_BREAK or (style != "body" and not after_heading):
            pages.append([])
        if text != PAGE_BREAK:
            pages[-1].append(text)
        after_heading = style != "body"
    return [page for page in pages if any(map(_has_content, page))]


def _has_content(paragraph: str) -> bool:
    return bool(_ART_NOTE.sub(r"\g<words>", paragraph).strip())


def _with_notes_attached(paragraphs: list[str]) -> list[list[str]]:
    """A page for each paragraph. An art note on its own belongs to the paragraph before it."""
    pages: list[list[str]] = []
    for paragraph in paragraphs:
        if pages and (_ART_NOTE.fullmatch(paragraph) or all(map(_ART_NOTE.fullmatch, pages[-1]))):
            pages[-1].append(paragraph)
        else:
            pages.append([paragraph])
    return pages


def _keeping_notes(paragraphs: list[str], count: int) -> list[list[str]]:
    notes = iter([note[0] for paragraph in paragraphs for note in _ART_NOTE.finditer(paragraph)])
    groups = ("\n".join(group) for group in _with_notes_attached(paragraphs))
    hidden = [_ART_NOTE.sub("\ufffc", group.replace("\ufffc", "")) for group in groups]
    pages = []
    for page in into_pages(hidden, count):
        pages.append([re.sub("\ufffc", lambda _: next(notes), paragraph) for paragraph in page])
    return pages


def _scenes(pages: list[list[str]], story: Imported) -> Iterator[ImportedScene]:
    names = story.names()
    last_cast = list(story.characters)[:1]
    for page in pages:
        notes = [note["words"] for paragraph in page for note in _ART_NOTE.finditer(paragraph)]
        art_notes = " ".join(filter(None, notes))
        words = (re.sub(" +", " ", _ART_NOTE.sub("", paragraph)).strip() for paragraph in page)
        caption = "\n\n".join(filter(None, words))
        prompt = as_prompt(art_notes) or excerpt_to_draw(caption) or "an empty landscape"
        named = names.names_in(prompt) or names.names_in(with_plain_spaces(caption))
        cast = list(dict.fromkeys(named))[:3]
        # A page that says only `she` is about whoever came first on the page before.
        if not cast and _PRONOUN.search(caption):
            cast = last_cast[:1]
        last_cast = cast or last_cast
        yield ImportedScene(
            id=_id_for(prompt),
            prompt=prompt,
            cast=cast,
            keys={"caption": caption},
            source=with_plain_spaces("\n\n".join(page)),
            is_prompt_given=bool(art_notes),
        )


def _id_for(prompt: str) -> str:
    words = re.findall(r"[^\W_]{2,}", prompt.lower())
    content = [word for word in words if word not in FUNCTION_WORDS]
    return "-".join(content[:3])[:30] or "page"


def excerpt_to_draw(caption: str) -> str:
    """The page's first sentences of narration, which are likelier than speech to show something."""
    found = sentences(" ".join(caption.split()))
    narration = [sentence for sentence in found if not _QUOTED.search(sentence)]
    prompt = ""
    for sentence in narration or found:
        if prompt and len(prompt + sentence) > _PROMPT_LENGTH:
            break
        prompt += sentence
    # Text with no spaces takes a token or more for each letter.
    most = _PROMPT_LENGTH if prompt.count(" ") > len(prompt) / 20 else _PROMPT_LENGTH // 3
    if len(prompt) > most:
        prompt = prompt[:most].rpartition(" ")[0] or prompt[:most]
    return as_prompt(re.sub('["\u201c\u201d]', "", prompt))

"""The layouts of a picture book's pages, and the shape of the picture that each needs."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, model_validator
from pydantic.json_schema import SkipJsonSchema

from storyloom.errors import KeyPath
from storyloom.files.record import Record, error_at
from storyloom.story.paper import page_sides
from storyloom.story.text import Lower, Phrase
from storyloom.story.translated import TranslatedParagraphs

BOOK_PAGE = "8.5x8.5in"
"""The page of a story that has layouts, or goes to a printer, but names no size."""
PICTURE_SHARE = 0.72
"""How much of the page's height the picture takes when the text is below it."""

BookLayout = Annotated[Literal["full", "below", "facing", "spread"], Lower]
SceneLayout = Annotated[
    Literal["full", "below", "facing", "spread", "text", "blank", "cover"], Lower
]


def _checked_page(page: str) -> str:
    page_sides(page)
    return page


PageName = Annotated[str, AfterValidator(_checked_page)]


class TextPage(Record):
    """A page with no picture."""

    layout: Annotated[Literal["text", "blank"], Lower]
    id: Phrase | None = None
    caption: TranslatedParagraphs | None = None
    before: SkipJsonSchema[int] = 0
    """The index of the scene that follows it."""

    @model_validator(mode="after")
    def _has_the_right_words(self) -> Self:
        if bool(self.caption) != (self.layout == "text"):
            raise ValueError("`layout: text` needs a caption, and `layout: blank` takes none.")
        return self


def picture_aspect(layout: str, page: str | None) -> float:
    width, height = page_sides(page or BOOK_PAGE)
    return width / height * {"spread": 2, "below": 1 / PICTURE_SHARE}.get(layout, 1)


def with_a_picture_for_each_scene(data: Any) -> Any:
    """Moves text pages out of a story's scenes, and its cover to their end.

    So whatever draws or keeps pictures can take every scene to have one.
    """
    if not isinstance(data, Mapping) or not isinstance(data.get("scenes"), list | tuple):
        return data
    scenes, text_pages = list[Any](), list[Any]()
    for index, scene in enumerate(data["scenes"]):
        if not _is_text_page(scene):
            scenes.append(scene)
        elif drawn := [key for key in scene if key not in TextPage.model_fields and scene[key]]:
            message = f"a text or blank page has no picture, so remove its `{drawn[0]}`."
            raise error_at(("typed scenes", index), message)
        else:
            text_pages.append({**scene, "before": len(scenes)})
    if cover := data.get("cover"):
        keys = cover if isinstance(cover, Mapping) else {"prompt": cover}
        if printed := [key for key in ("caption", "layout", "dialogue") if keys.get(key)]:
            raise error_at(("cover",), f"a cover shows the title, and takes no `{printed[0]}`.")
        scenes.append({"id": "cover", **keys, "layout": "cover"})
    moved = {"text_pages": text_pages} if text_pages else {}
    return {**data, "scenes": scenes, "cover": None, **moved}


def as_typed_location(location: KeyPath, data: Any) -> KeyPath:
    """Returns where in `data` a value was, before `with_a_picture_for_each_scene` moved it."""
    key, index, *rest = (*location, "", "")
    if key == "typed scenes":
        return ("scenes", index)
    if key not in ("scenes", "text_pages") or not isinstance(index, int):
        return location
    scenes = enumerate(data["scenes"])
    places = [k for k, scene in scenes if _is_text_page(scene) == (key == "text_pages")]
    return (*(("scenes", places[index]) if index < len(places) else ("cover",)), *rest[:-2])


def _is_text_page(scene: Any) -> bool:
    layout = scene.get("layout") if isinstance(scene, Mapping) else None
    return isinstance(layout, str) and layout.strip().lower() in ("text", "blank")

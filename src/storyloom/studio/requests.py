"""The bodies of the page's requests."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from storyloom.story.editing.story_yaml import Data


class _Scene(BaseModel):
    model_config = ConfigDict(extra="allow")
    id: str
    prompt: str = ""


class _Shape(BaseModel):
    """The least that a story's long form must have. `Story` checks the rest."""

    scenes: list[_Scene]
    characters: dict[str, Data]
    places: dict[str, Data]
    things: dict[str, Data]
    cover: Data
    settings: Data


def _with_the_shape(document: Data) -> Data:
    _Shape.model_validate(document)
    return document


_Document = Annotated[Data, AfterValidator(_with_the_shape)]


class Save(BaseModel):
    base: _Document
    """The version of the story that `document` is an edit of."""
    document: _Document


class Settlement(BaseModel):
    takes_other: bool


class CastEdit(BaseModel):
    document: _Document
    section: Literal["characters", "places", "things"]
    old: str | None = None
    new: str | None = None


class Choice(BaseModel):
    picture: str
    take: int | None = None
    """The take that is on the screen, or that was clicked. A lost picture has none."""
    locked: bool | None = None

    @model_validator(mode="after")
    def _names_its_take(self) -> Self:
        if self.take is None and self.locked is not False:
            raise ValueError("A pick or a lock must name its take.")
        return self


class Retake(BaseModel):
    picture: str
    takes: int = Field(1, ge=1, le=8)
    vary: float | None = Field(None, gt=0, le=1)


class Mend(BaseModel):
    picture: str
    take: int
    """The take that was painted over."""
    prompt: str
    mask: str | None = None


class Enlarge(BaseModel):
    page: str | None = None


class Looks(BaseModel):
    name: str


class KeptLook(BaseModel):
    name: str
    number: int


class Answer(BaseModel):
    agrees: bool


class Compare(BaseModel):
    methods: list[str] = Field(max_length=8)

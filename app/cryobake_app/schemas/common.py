"""Names, pages and the one error shape."""

import unicodedata
from typing import Annotated, Generic, Literal, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from cryobake.models import Options

Item = TypeVar("Item")

Visibility: TypeAlias = Literal["private", "lab", "public"]

_LONGEST_FILE_NAME_BYTES = 255


def _printable(text: str) -> str:
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise ValueError("must not contain control characters")
    return text


def _one_segment(text: str) -> str:
    if "/" in text or text in (".", ".."):
        raise ValueError("must not contain a slash, or be '.' or '..'")
    return text


def _relative(path: str) -> str:
    for part in path.split("/"):
        if part in ("", ".", "..") or len(part.encode()) > _LONGEST_FILE_NAME_BYTES:
            raise ValueError("must be a file's name, perhaps under folders, without '..'")
    return path


Title = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(_printable),
]
Name = Annotated[Title, AfterValidator(_one_segment)]
"""A title that also serves as one segment of a URL."""
ServerPath = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_printable)]
FilePath = Annotated[ServerPath, AfterValidator(_relative)]
Prose = Annotated[str, Field(max_length=20_000)]


class View(BaseModel):
    """Something the service holds, as the caller may see it."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Paging(Options):
    """Which part of a list is wanted."""

    limit: int = Field(default=100, ge=1, le=10_000)
    offset: int = Field(default=0, ge=0, le=10**9)


class Search(Paging):
    q: str = Field(default="", max_length=200)
    """Only names that contain this."""


EVERYTHING = Search(limit=10_000)
"""For lists that are short by their nature."""


class Page(View, Generic[Item]):
    """Part of a list."""

    # pydantic would look for the source of each `Page[...]` where it is used.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[Item]
    total: int
    limit: int
    offset: int


class InPlace(Options):
    """Data that is already on the server's disks."""

    path: ServerPath
    """An absolute path under one of the roots that the administrator allows."""


class FileView(View):
    name: str
    size_bytes: int


class UploadState(View):
    """How far an interrupted upload got."""

    offset: int


class Problem(View):
    """The body of every 4xx and 5xx answer."""

    code: str
    message: str
    fields: dict[str, str] = Field(default_factory=dict)
    """A message for each field of the request that is at fault."""

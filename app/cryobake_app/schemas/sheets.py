"""What was picked by hand on one micrograph."""

from typing import Annotated, Literal

from pydantic import Field

from cryobake.bakeoff.options import Region
from cryobake.models import Options
from cryobake_app.schemas.common import Name, Prose

Coordinate = Annotated[float, Field(ge=-(10**6), le=10**6)]
Label = Annotated[str, Field(max_length=100)]


class Mark(Options):
    """One pick, or one rejected candidate."""

    x: Coordinate
    y: Coordinate
    score: float | None = None
    confidence: Literal["", "certain", "probable", "unsure"] = ""
    particle_class: Label = ""
    rejection: Label = ""
    """Why it is not a particle. Empty for a pick."""


class SheetContent(Options):
    """All of one pick set on one micrograph."""

    marks: list[Mark] = Field(max_length=50_000)
    masks: list[Region] = Field(default_factory=list, max_length=1000)
    """Where the set is the reference, picks in these regions count neither way."""


class VersionedSheet(SheetContent):
    version: str = Field(max_length=100)
    """Changes with the content. A save sends the version that it started from."""


class NewHandSet(Options):
    """A draft to pick by hand."""

    name: Name
    description: Prose = ""
    copy_of: str | None = Field(default=None, max_length=100)
    """The id of a pick set to start from. The default is no picks."""

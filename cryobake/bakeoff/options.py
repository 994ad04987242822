"""The choices for comparing and merging pick sets."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from cryobake.errors import InputError
from cryobake.models import Options

Matching: TypeAlias = Literal["one-to-one", "nearest"]
TableName: TypeAlias = Literal[
    "leaderboard",
    "differences",
    "matrix",
    "pairs",
    "sets",
    "micrographs",
    "curves",
    "thresholds",
    "sweep",
    "classes",
    "reasons",
]
TableFormat: TypeAlias = Literal["txt", "csv", "json", "tex"]

_LONGEST_PX = 10**6
_Coordinate: TypeAlias = Annotated[float, Field(ge=-_LONGEST_PX, le=_LONGEST_PX)]


class RadiusOptions(Options):
    """How close two picks must be to mark the same particle."""

    radius_px: float | None = Field(default=None, gt=0, le=_LONGEST_PX)
    """Picks this close mark the same particle. Half the particle's diameter is usual."""
    radius_angstrom: float | None = Field(default=None, gt=0, le=_LONGEST_PX)
    """The radius in Å instead. It needs the pixel size."""
    pixel_size_angstrom: float | None = Field(default=None, ge=0.001, le=1000)
    """The micrographs' pixel size."""

    @model_validator(mode="after")
    def _one_radius(self) -> Self:
        if self.radius_px is not None and self.radius_angstrom is not None:
            raise ValueError("give the radius in pixels or in Å, not both")
        return self

    def radius_in_px(self) -> float:
        """Return the radius in pixels, whichever unit it came in."""
        if self.radius_px is not None:
            return self.radius_px
        if self.radius_angstrom is None:
            raise InputError("a radius is needed: half the particle's diameter is usual")
        if self.pixel_size_angstrom is None:
            raise InputError("a radius in Å needs the pixel size")
        return self.radius_angstrom / self.pixel_size_angstrom


class CompareOptions(RadiusOptions):
    """The rules by which one set is scored against another."""

    matching: Matching = "one-to-one"
    """one-to-one uses each pick once; nearest, the 2004 bakeoff's rule, forgives repeats."""
    border_px: float = Field(default=0, ge=0, le=_LONGEST_PX)
    """Picks nearer the micrograph's edge than this are dropped from every set."""


class VerdictOptions(CompareOptions):
    """The rules of a comparison, and which set is taken as the truth."""

    reference: str | None = Field(default=None, min_length=1)
    """The name of the set that the others are ranked against. Without one, three sets or more can
    be ranked by their estimated reliability."""


class Region(Options):
    """Part of a micrograph where picks count neither way."""

    points: list[tuple[_Coordinate, _Coordinate]] = Field(min_length=1, max_length=10_000)
    """Places as (x, y): the path of a brush, or the corners of a polygon."""
    radius_px: float = Field(default=0, ge=0, le=_LONGEST_PX)
    """The brush's radius. With 0, the region is the polygon."""

    @model_validator(mode="after")
    def _has_an_area(self) -> Self:
        if not self.radius_px and len(self.points) < 3:
            raise ValueError("a region needs a radius, or at least three corners")
        return self


class ConsensusOptions(RadiusOptions):
    """How several sets are merged into one."""

    method: Literal["model", "vote", "difference"] = "model"
    """model weighs each set by its estimated reliability; vote counts the sets that agree;
    difference keeps what the first set picked and no other did."""
    min_votes: int | None = Field(default=None, ge=1)
    """Keep what at least this many sets picked. It implies a vote, where a majority is the
    default."""
    min_probability: float | None = Field(default=None, ge=0, le=1)
    """Keep what the model finds at least this probable. The default gives the best expected F1."""

    @model_validator(mode="before")
    @classmethod
    def _votes_imply_a_vote(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("min_votes") is not None:
            return {"method": "vote"} | given
        return given

    @model_validator(mode="after")
    def _cut_suits_method(self) -> Self:
        if self.min_votes is not None and self.method != "vote":
            raise ValueError("a least number of votes applies to the method 'vote' only")
        if self.min_probability is not None and self.method != "model":
            raise ValueError("a least probability applies to the method 'model' only")
        return self

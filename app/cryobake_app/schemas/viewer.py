"""What the viewer draws."""

from typing import Literal, TypeAlias

from pydantic import Field

from cryobake.bakeoff.options import Matching
from cryobake.models import Options
from cryobake_app.schemas.common import View
from cryobake_app.schemas.job_requests import Id

LowPass: TypeAlias = Literal["none", "light", "medium", "strong"]
Fate: TypeAlias = Literal["matched", "unmatched", "duplicate", "not_counted"]


class Pyramid(View):
    """A micrograph as square JPEG tiles. Row 0 of a tile is its lowest y."""

    tile_px: int
    binnings: list[int]
    """Micrograph pixels per tile pixel at each level. Level 0 is the coarsest, and one tile."""


class Pairing(Options):
    """Two pick sets, and the rules by which one is scored against the other."""

    truth: Id
    test: Id
    matching: Matching = "one-to-one"
    radius_px: float | None = Field(default=None, gt=0, le=10**6)
    """The default is half the particle's diameter."""
    border_px: float | None = Field(default=None, ge=0, le=10**6)
    """The default is the particle's diameter."""
    min_score: float | None = None
    """Leave out the test set's picks that score below this."""


class Fates(View):
    """What becomes of each mark of the two sets' sheets, in their order."""

    truth: list[Fate]
    test: list[Fate]


class Disagreement(View):
    by_micrograph: dict[str, int]
    """False negatives plus false positives, by micrograph id."""


class Rivals(Options):
    against: list[Id] = Field(min_length=1, max_length=20)
    """The ids of other pick sets."""


class Dispute(View):
    """A spot that some of the sets picked and others did not."""

    x: float
    y: float
    mark: int | None
    """Its place in the sheet of the set under review, if that has it."""
    picked_by: list[str]


class Disputes(View):
    items: list[Dispute]
    """The most often picked first. Marks with a confidence or a rejection count as settled."""

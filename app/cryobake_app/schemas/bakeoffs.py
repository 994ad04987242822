"""A bakeoff that a dataset hosts."""

from datetime import datetime

from pydantic import AwareDatetime, Field

from cryobake.bakeoff.leaderboard import Leaderboard
from cryobake.bakeoff.options import Matching
from cryobake.models import Options
from cryobake_app.schemas.common import Prose, View


class Terms(Options):
    """What the organiser decides. The references are pick sets with that role."""

    instructions: Prose = ""
    """The rules in words: what counts as a particle, and what entrants may use."""
    matching: Matching = "one-to-one"
    radius_px: float | None = Field(default=None, gt=0, le=10**6)
    """The default is half the particle's diameter."""
    border_px: float | None = Field(default=None, ge=0, le=10**6)
    """The default is the particle's diameter."""
    deadline: AwareDatetime | None = Field(
        default=None,
        gt=datetime.fromisoformat("2000-01-01T00:00Z"),
        lt=datetime.fromisoformat("3000-01-01T00:00Z"),
    )
    submission_limit: int | None = Field(default=None, ge=1, le=10**6)
    """The most submissions by one user, new versions included."""


class BakeoffView(View):
    terms: Terms
    is_open: bool
    references: int
    hidden_references: int
    submissions_left: int | None
    """For the caller. Null if there is no limit."""
    leaderboard: Leaderboard | None
    """Pooled figures alone, so it is the same for everyone. Null until there is a submission."""
    is_updating: bool
    problem: str | None
    """Why the leaderboard could not be brought up to date."""
    held_out: list[str]
    """Submissions that wait for their owners to decide on a correction of the frame."""
    job_id: str | None
    """For the organiser: the job whose result has each submission's full scorecards."""

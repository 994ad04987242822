"""Jobs, as they are watched. `job_requests` has what starts them."""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from cryobake.models import Options
from cryobake_app.schemas.common import Paging, View

State: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class JobView(View):
    id: str
    kind: str
    state: State
    progress: float
    """From 0 to 1."""
    step: str
    result: dict[str, Any] | None
    """Null until it has succeeded, and in lists."""
    error: str | None
    outdated: list[str]
    """What has changed since the result was computed."""
    options: dict[str, Any]
    """As it ran, with every default filled in."""
    pick_sets: list[str]
    """The names of the pick sets that it read."""
    version: str | None
    """The release of Cryobake that computed the result."""
    dataset_id: str | None
    stack_id: str | None
    subject: str
    """The name of its dataset or stack."""
    owner: str
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    can_manage: bool
    """Whether the caller may cancel, retry or delete it."""


class JobFilter(Paging):
    dataset_id: str | None = None
    stack_id: str | None = None
    kind: str | None = None
    state: State | None = None


MeanKind: TypeAlias = Literal["mean", "plain_mean", "best_mean", "worst_mean"]


class ClassWeights(View):
    """The particles of one class, by falling weight."""

    particles: list[int]
    """Their places in the input, from 1."""
    weights: list[float]
    kept: list[bool]
    defocus_angstrom: list[float] | None


class ParticleChoice(Options):
    particle: list[Annotated[int, Field(ge=1, le=10**9)]] = Field(min_length=1, max_length=100)
    """Places in the input, from 1."""

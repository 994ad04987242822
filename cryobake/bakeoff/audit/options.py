"""The choices for auditing and cleaning pick sets."""

from pydantic import Field

from cryobake.models import Options


class AuditOptions(Options):
    """What the particle is like, and how many picks to look at."""

    diameter_px: float = Field(ge=12, le=10_000)
    """The particle's longest extent, in micrograph pixels."""
    radius_px: float | None = Field(default=None, gt=0, le=10_000)
    """Picks this close mark the same particle. The default is half the diameter."""
    classes: int = Field(default=16, ge=1, le=64)
    """The most views to learn from the shared picks."""
    sample: int = Field(default=2000, ge=100, le=20_000)
    """The most picks of each group that an estimate rests on."""
    pixel_size_angstrom: float | None = Field(default=None, ge=0.001, le=1000)
    """The micrographs' pixel size, in place of what the STAR file or their headers say."""
    seed: int = Field(default=0, ge=0)
    """Runs with the same seed give the same result."""


class CleanOptions(AuditOptions):
    """The audit's choices, and where to cut."""

    min_probability: float = Field(default=0.5, ge=0, le=1)
    """Keep the picks that are at least this likely to be particles."""

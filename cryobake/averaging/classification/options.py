"""The choices for aligning and classifying particles."""

from typing import Self

from pydantic import Field, model_validator

from cryobake.models import Options

MOST_CLASSES = 300


class ClassifyOptions(Options):
    """How many classes to find, and how large the particle is."""

    classes: int = Field(default=20, ge=1, le=MOST_CLASSES)
    """How many classes to find, or how many views of a reference map to use. A stack of reference
    images gives one class each."""
    diameter_angstrom: float | None = Field(default=None, gt=0, le=100_000)
    """The diameter of a circle that holds the particle. The default is 80% of the box."""
    diameter_px: float | None = Field(default=None, ge=4, le=10_000)
    """The diameter in the particle images' pixels instead."""
    max_shift: float = Field(default=0.25, ge=0, le=0.5)
    """How far a particle may lie from the centre of its box, in diameters."""
    iterations: int = Field(default=20, ge=1, le=200)
    """The most passes that refine the classes. Fewer are made if the classes settle."""
    sample: int | None = Field(default=None, ge=100, le=100_000)
    """Classes are learnt from at most this many particles, and the rest assigned to them. The
    default is 250 a class, from 4,000 to 20,000."""
    seed: int = Field(default=0, ge=0)
    """Runs with the same seed give the same result."""

    @model_validator(mode="after")
    def _one_diameter(self) -> Self:
        if self.diameter_angstrom is not None and self.diameter_px is not None:
            raise ValueError("give the diameter in Å or in pixels, not both")
        return self

    @property
    def sample_size(self) -> int:
        """The most particles that classes are learnt from."""
        return self.sample or min(max(250 * self.classes, 4000), 20_000)

"""Choices for reading particles and for averaging them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cryobake.models import Options

Method = Literal["w-estimator", "mixture", "mean", "cc"]


class ParticleOptions(Options):
    """What a particle file may leave unsaid."""

    pixel_size_angstrom: float | None = Field(None, ge=0.01, le=1000)
    """The images' pixel size, in place of what the files say."""
    phase_flipped: bool | None = None
    """Whether the images have been phase-flipped. By default both are tested on the data."""
    voltage_kv: float | None = Field(None, ge=1, le=10_000)
    """The voltage, for files that give a defocus without it."""
    cs_mm: float | None = Field(None, ge=0, le=100)
    """The spherical aberration, for files that give a defocus without it."""
    amplitude_contrast: float | None = Field(None, ge=0, le=1)
    """The amplitude contrast, for files that give a defocus without it."""
    direction_step_deg: float = Field(15.0, ge=0.5, le=90)
    """The width of the cells in which a 3D refinement's projection directions are grouped."""


class AverageOptions(Options):
    """How each class's particles are weighted."""

    method: Method = "w-estimator"
    """Huang and Tagare's weights, an inlier probability, equal weights, or a correlation cut."""
    cc_threshold: float | None = Field(None, ge=-1, le=1)
    """For cc, the least correlation that is kept. By default, half of the class's median."""
    exact: bool = False
    """Follow equations 6 and 21 as printed: no whitening, mask or regularisation."""

    @model_validator(mode="after")
    def _suit_the_method(self) -> Self:
        if self.exact and self.method == "mixture":
            raise ValueError("exact follows the paper's equations, and mixture is not among them")
        if self.cc_threshold is not None and self.method != "cc":
            raise ValueError("a correlation threshold needs the method cc")
        return self

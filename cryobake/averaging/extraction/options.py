"""The choices for cutting particles out of micrographs."""

from typing import Self

from pydantic import Field, model_validator

from cryobake.models import Options

_BOX_PER_DIAMETER = 1.5


class ExtractOptions(Options):
    """The box, and what is done to each image. Give the box, the diameter or both."""

    box_px: int | None = Field(default=None, ge=8, le=2048, multiple_of=2)
    """The box's side in micrograph pixels. The default is 1.5 diameters."""
    diameter_px: float | None = Field(default=None, ge=6, le=1365)
    """The particle's diameter in micrograph pixels. Each image is normalised by the background
    outside it. The default is three quarters of the box."""
    rescale_px: int | None = Field(default=None, ge=8, le=2048, multiple_of=2)
    """Shrink each box to this side, by cropping its Fourier transform."""
    invert: bool = True
    """Invert the contrast, so that dark particles come out white."""
    normalise: bool = True
    """Remove the background's ramp, and give it a mean of 0 and a variance of 1."""
    pixel_size_angstrom: float | None = Field(default=None, ge=0.001, le=1000)
    """The micrographs' pixel size, in place of what the STAR file or their headers say."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.box_px is None and self.diameter_px is None:
            raise ValueError("give the box or the particle's diameter")
        if (self.diameter_px or 0) > self.cut_px:
            raise ValueError("the particle's diameter is larger than the box")
        if self.stored_px > self.cut_px:
            raise ValueError(f"a box of {self.cut_px} px cannot be rescaled to a larger one")
        return self

    @property
    def cut_px(self) -> int:
        """The side of a box on the micrograph."""
        return self.box_px or 2 * round(_BOX_PER_DIAMETER * (self.diameter_px or 0) / 2)

    @property
    def stored_px(self) -> int:
        """The side of an image in the stacks."""
        return self.rescale_px or self.cut_px

"""Choices for picking."""

from typing import Literal

from pydantic import Field, field_validator

from cryobake.models import Options
from cryobake.picking.table import PICKERS


class PickOptions(Options):
    """What to look for, and how."""

    diameter_px: float = Field(ge=6, le=10_000)
    """The particle's longest extent, in micrograph pixels."""
    method: str = Field("auto", json_schema_extra={"enum": list(PICKERS)})
    """The picker."""
    contrast: Literal["auto", "dark", "bright"] = "auto"
    """Whether particles are darker or brighter than their background."""
    threshold: float | None = None
    """The lowest score to keep, in place of the picker's own choice."""
    seed: int = Field(0, ge=0)
    """Seeds the random choices made in teaching."""

    @property
    def sign(self) -> int:
        """+1 for bright particles, −1 for dark ones, and 0 if that is to be found out."""
        return {"bright": 1, "dark": -1, "auto": 0}[self.contrast]

    @field_validator("method")
    @classmethod
    def _known(cls, method: str) -> str:
        if method not in PICKERS:
            raise ValueError(f"must be one of {', '.join(PICKERS)}")
        return method

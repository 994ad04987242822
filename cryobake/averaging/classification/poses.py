"""In-plane poses, with points of the plane written as complex numbers x + iy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Floats, Indices

Plane: TypeAlias = NDArray[np.complex128]
"""Points or displacements x + iy, in particle diameters."""


@dataclass(frozen=True)
class Poses:
    """Where each image shows its class: point p of the class lies at `turn * p + centre`.

    In RELION's terms, `turn` is exp(-i psi) and `centre` is minus the origin.
    """

    turn: Plane
    centre: Plane

    @classmethod
    def identity(cls, count: int) -> Poses:
        """Return poses that leave `count` images as they are."""
        return cls(np.ones(count, dtype=complex), np.zeros(count, dtype=complex))

    def then(self, turn: Plane | complex, shift: Plane | complex) -> Poses:
        """Return the poses after a further move, given in the frame of the class."""
        return Poses(self.turn * turn, self.centre + self.turn * shift)

    def within(self, reach: float) -> Poses:
        """Pull centres that lie further out than `reach` back to that distance."""
        distance = np.maximum(np.abs(self.centre), max(reach, 1e-12))
        return Poses(self.turn, self.centre * (reach / distance))

    def as_relion(self, diameter_px: float) -> tuple[Floats, Floats]:
        """Return (n,) psi in degrees, and (n, 2) origins in pixels."""
        origin_px = -diameter_px * np.column_stack([self.centre.real, self.centre.imag])
        return -np.degrees(np.angle(self.turn)), origin_px

    def ravel(self) -> Poses:
        """Return the poses in one row."""
        return Poses(self.turn.ravel(), self.centre.ravel())

    def __getitem__(self, rows: Any) -> Poses:
        return Poses(self.turn[rows], self.centre[rows])

    def __setitem__(self, rows: Any, poses: Poses) -> None:
        self.turn[rows], self.centre[rows] = poses.turn, poses.centre


@dataclass(frozen=True)
class Choices:
    """Classes, and a pose in each. The fields are (images,) or (images, alternatives)."""

    labels: Indices
    poses: Poses

    def __getitem__(self, rows: Any) -> Choices:
        return Choices(self.labels[rows], self.poses[rows])

    def __setitem__(self, rows: Any, other: Choices) -> None:
        self.labels[rows], self.poses[rows] = other.labels, other.poses

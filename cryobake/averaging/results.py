"""Class means with their weights, and their saving in parts, for jobs split across workers."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Floats, Indices, Mask, Pixels
from cryobake.averaging.options import AverageOptions
from cryobake.averaging.particles import Particles

FLAGS = ("", "blank", "non-finite", "inverted")
"""What can be wrong with an image. Blank and non-finite ones have weight 0."""


@dataclass(frozen=True)
class ClassMean:
    """One class of m particles. Images are (box, box)."""

    number: int
    rows: Indices
    """(m,) its particles' places in the input, ascending."""
    weights: Floats
    """(m,) from 0 to 1."""
    kept: Mask
    flags: Indices
    """(m,) indices into `FLAGS`."""
    mean: Pixels
    plain_mean: Pixels
    best_rows: Indices
    """The places in the input of the few particles with the highest weights, best first."""
    worst_rows: Indices
    """Those with the lowest, worst first. Blank and non-finite images are not among them."""
    best_mean: Pixels
    worst_mean: Pixels
    frc: Floats
    """Between independently weighted halves, from ring 1 to Nyquist; empty without two halves."""
    plain_frc: Floats
    changes: Floats
    """The share of the total weight that each iteration moved."""
    converged: bool


@dataclass(frozen=True)
class ClassMeans:
    """The k classes that were averaged, in ascending number, of n particles."""

    particles: Particles
    options: AverageOptions
    classes: tuple[ClassMean, ...]

    @property
    def numbers(self) -> list[int]:
        """The class numbers."""
        return [one.number for one in self.classes]

    @property
    def means(self) -> Pixels:
        """(k, box, box) the weighted means."""
        return np.stack([one.mean for one in self.classes])

    @property
    def plain_means(self) -> Pixels:
        """(k, box, box) the means with equal weights."""
        return np.stack([one.plain_mean for one in self.classes])

    @property
    def weights(self) -> Floats:
        """(n,) in input order; 0 in classes that were not asked for."""
        return self._by_particle("weights", float)

    @property
    def kept(self) -> Mask:
        """(n,) the keep list."""
        return self._by_particle("kept", bool)

    @property
    def flags(self) -> Indices:
        """(n,) indices into `FLAGS`."""
        return self._by_particle("flags", np.int64)

    @property
    def rows(self) -> Indices:
        """The places in the input of the particles of these classes, ascending."""
        return np.sort(np.concatenate([one.rows for one in self.classes]))

    def _by_particle(self, name: str, dtype: type) -> NDArray[Any]:
        values: NDArray[Any] = np.zeros(len(self.particles), dtype)
        for one in self.classes:
            values[one.rows] = getattr(one, name)
        return values


def save_part(result: ClassMeans, path: Path) -> None:
    """Save the classes of a result, for `merge_parts`."""
    with path.open("wb") as stream:
        np.save(stream, len(result.classes))
        for one in result.classes:
            for field in fields(one):
                np.save(stream, getattr(one, field.name))


def merge_parts(particles: Particles, options: AverageOptions, paths: Iterable[Path]) -> ClassMeans:
    """Join saved parts. Classes are averaged apart, so this equals one run over them all."""
    classes = {}
    for path in paths:
        with path.open("rb") as stream:
            for _ in range(np.load(stream)):
                arrays = [np.load(stream) for _ in fields(ClassMean)]
                one = ClassMean(*(array if array.ndim else array.item() for array in arrays))
                classes[one.number] = one
    return ClassMeans(particles, options, tuple(classes[number] for number in sorted(classes)))

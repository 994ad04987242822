"""A set of picks on named micrographs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from cryobake.arrays import Floats, Indices, Mask, Points


@dataclass(frozen=True, eq=False)
class PickSet:
    """Particle centres, grouped by micrograph.

    Coordinates are 0-based pixels with the origin at the bottom left: y is the row of an MRC array
    as stored, and counts up from the last stored row of a TIFF, PNG or JPEG.

    A micrograph that is listed with no picks was looked at and found empty. One that is not listed
    was not submitted.
    """

    micrographs: tuple[str, ...]
    """Distinct names, as the source of the picks gave them."""
    offsets: Indices
    """(micrographs + 1,): micrograph i has the rows `offsets[i]:offsets[i + 1]`."""
    xy: Points
    score: Floats | None = None
    """(n,), higher is better; None for a set without scores."""

    @classmethod
    def from_rows(
        cls,
        micrographs: Sequence[str],
        index: ArrayLike,
        xy: ArrayLike,
        score: ArrayLike | None = None,
    ) -> PickSet:
        """Group rows in any order, where row r lies on `micrographs[index[r]]`."""
        owner = np.asarray(index, dtype=np.int64)
        grouped = bool(np.all(owner[1:] >= owner[:-1]))
        order = slice(None) if grouped else np.argsort(owner, kind="stable")
        counts = np.bincount(owner, minlength=len(micrographs))
        return cls(
            tuple(micrographs),
            np.concatenate([[0], np.cumsum(counts)]).astype(np.int64),
            np.ascontiguousarray(np.asarray(xy, dtype=np.float64).reshape(-1, 2)[order]),
            None if score is None else np.asarray(score, dtype=np.float64)[order],
        )

    @classmethod
    def from_arrays(
        cls, xy: Mapping[str, ArrayLike], score: Mapping[str, ArrayLike] | None = None
    ) -> PickSet:
        """Build a set from (n, 2) centres, and perhaps (n,) scores, by micrograph name."""
        parts = [np.asarray(points, dtype=np.float64).reshape(-1, 2) for points in xy.values()]
        return cls.from_rows(
            list(xy),
            np.repeat(np.arange(len(parts)), np.array([len(part) for part in parts], dtype=int)),
            np.concatenate([np.empty((0, 2)), *parts]),
            None if score is None else np.concatenate([[], *(np.ravel(score[n]) for n in xy)]),
        )

    def __len__(self) -> int:
        return len(self.xy)

    @cached_property
    def index(self) -> Indices:
        """(n,): each pick's position in `micrographs`."""
        return np.repeat(np.arange(len(self.micrographs)), np.diff(self.offsets))

    @cached_property
    def _rows(self) -> dict[str, slice]:
        bounds = self.offsets.tolist()
        return dict(zip(self.micrographs, map(slice, bounds, bounds[1:]), strict=True))

    def rows(self, micrograph: str) -> slice:
        """Return the rows of one micrograph: none, if the set does not list it."""
        return self._rows.get(micrograph, slice(0, 0))

    def on(self, micrograph: str) -> Points:
        """Return the centres on one micrograph."""
        return self.xy[self.rows(micrograph)]

    def items(self) -> Iterator[tuple[str, Points]]:
        """Yield each micrograph's name and centres."""
        return ((name, self.xy[rows]) for name, rows in self._rows.items())

    def where(self, keep: Mask) -> PickSet:
        """Keep some picks. Every micrograph stays listed."""
        return self._regroup(self.micrographs, self.index, keep)

    def renamed(self, names: Mapping[str, str]) -> PickSet:
        """Keep the micrographs in `names`, under their new names. Those that share one merge."""
        kept = dict.fromkeys(names[old] for old in self.micrographs if old in names)
        position = {name: i for i, name in enumerate(kept)}
        moves = [position[names[old]] if old in names else -1 for old in self.micrographs]
        index = np.array(moves, dtype=np.int64)[self.index]
        return self._regroup(list(kept), index, index >= 0)

    def _regroup(self, micrographs: Sequence[str], index: Indices, keep: Mask) -> PickSet:
        score = None if self.score is None else self.score[keep]
        return PickSet.from_rows(micrographs, index[keep], self.xy[keep], score)

"""What a pick-file reader returns, and the steps that readers share."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NoReturn

import numpy as np
import polars as pl

from cryobake.arrays import Floats, Indices, Mask, Points
from cryobake.errors import InputError
from cryobake.formats.coordinates.labels import Labels, rows_of
from cryobake.formats.rows import Table
from cryobake.picks import PickSet

FARTHEST_PX = 1e7
"""No micrograph is this large, so a coordinate beyond it is damage."""


@dataclass(frozen=True)
class Reading:
    """How a file was understood."""

    format: str
    anchor: Literal["centre", "corner"] = "centre"
    box_px: int | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class FilePicks:
    """The picks of one file, as centres. A missing score is NaN."""

    file: Path
    reading: Reading
    picks: PickSet
    named: bool
    """Whether the file names its micrographs. If not, it is named after its only one."""
    labels: Labels = field(default_factory=dict)

    @classmethod
    def unnamed(
        cls, file: Path, reading: Reading, xy: Points | None = None, score: Floats | None = None
    ) -> "FilePicks":
        """Return the picks, if any, of a per-micrograph file."""
        xy = np.empty((0, 2)) if xy is None else xy
        return cls(file, reading, PickSet(("",), np.array([0, len(xy)]), xy, score), named=False)

    def on_micrograph(self, name: str, *, named: bool = False) -> "FilePicks":
        """Name the only micrograph."""
        picks = PickSet((name,), self.picks.offsets, self.picks.xy, self.picks.score)
        return FilePicks(self.file, self.reading, picks, named, self.labels)

    def only(self, micrographs: Sequence[str]) -> "FilePicks":
        """Keep some of the micrographs."""
        names = {name: name for name in micrographs}
        labels = rows_of(self.labels, on_micrographs(self.picks, names))
        return FilePicks(self.file, self.reading, self.picks.renamed(names), self.named, labels)


@dataclass(frozen=True)
class Listing:
    """A file that holds no picks itself, but lists each micrograph's pick file."""

    file: Path
    micrographs: list[str]
    paths: list[str]


def coordinates(table: Table, x: str, y: str, empty: Mask | None = None) -> Points:
    """Return two columns as checked (n, 2) coordinates. Rows that are `empty` may have none."""
    xy = np.empty((len(table.lines), 2))
    for axis, label in enumerate((x, y)):
        xy[:, axis] = values = table.numbers(label, optional=empty is not None)
        if empty is not None:
            table.refuse(np.isnan(values) & ~empty, "where a finite number is needed", label)
        table.refuse(np.abs(values) > FARTHEST_PX, "which is far outside any micrograph", label)
    return xy


def scores(table: Table, *labels: str) -> Floats | None:
    """Return the first of these columns that the table has."""
    return next((table.numbers(k, optional=True) for k in labels if k in table), None)


def usual_size(sizes: Floats) -> int | None:
    """Return the median of a sample of box sizes, in whole pixels."""
    given = sizes[sizes >= 1]
    return round(float(np.median(given[:: len(given) // 1000 + 1]))) if len(given) else None


def distinct(names: pl.Series) -> tuple[list[str], Indices]:
    """Return the distinct names in order of appearance, and each row's position among them."""
    runs = names.rle().struct.unnest()
    values = runs["value"].unique(maintain_order=True)
    codes = runs["value"].cast(pl.Enum(values)).to_physical().to_numpy()
    return values.to_list(), np.repeat(codes.astype(np.int64), runs["len"].to_numpy())


def by_file(
    table: Table,
    reading: Reading,
    xy: Points,
    score: Floats | None = None,
    names: tuple[list[str], Indices] | None = None,
    keep: Mask | None = None,
    labels: Labels | None = None,
) -> Iterator[FilePicks]:
    """Split a table's picks into those of each file. `names` is as `distinct` returns it."""
    bounds = table.offsets.tolist()
    for file, start, end in zip(table.files, bounds, bounds[1:], strict=False):
        own, index = ([""], None) if names is None else (names[0], names[1][start:end])
        if index is not None and len(table.files) > 1:
            used, index = np.unique(index, return_inverse=True)
            own = [own[i] for i in used]
        rows, offsets = _grouped(start, end, index, len(own), keep)
        picks = PickSet(tuple(own), offsets, xy[rows], None if score is None else score[rows])
        yield FilePicks(file, reading, picks, names is not None, rows_of(labels or {}, rows))


def _grouped(
    start: int, end: int, index: Indices | None, micrographs: int, keep: Mask | None
) -> tuple[slice | Indices, Indices]:
    """Return a file's kept rows in order of micrograph, and where each micrograph's begin."""
    if index is None and keep is None:
        return slice(start, end), np.array([0, end - start])
    index = np.zeros(end - start, dtype=np.int64) if index is None else index
    rows: slice | Indices = slice(start, end)
    if keep is not None or (index[1:] < index[:-1]).any():
        order = np.argsort(index, kind="stable")
        order = order if keep is None else order[keep[start + order]]
        rows, index = start + order, index[order]
    return rows, np.searchsorted(index, np.arange(micrographs + 1))


def on_micrographs(picks: PickSet, micrographs: Container[str]) -> Mask:
    """Mark the picks that lie on some micrographs."""
    return np.array([name in micrographs for name in picks.micrographs], dtype=bool)[picks.index]


def joined(parts: Sequence[PickSet]) -> PickSet:
    """Put sets end to end. Where only some have scores, the others get NaN."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    ends = (part.offsets[1:] + start for part, start in zip(parts, starts, strict=False))
    score = None
    if any(part.score is not None for part in parts):
        score = np.concatenate(
            [np.full(len(part), np.nan) if part.score is None else part.score for part in parts]
        )
    return PickSet(
        tuple(name for part in parts for name in part.micrographs),
        np.concatenate([[0], *ends]),
        np.concatenate([np.empty((0, 2)), *(part.xy for part in parts)]),
        score,
    )


def empty_micrographs(picks: PickSet) -> list[str]:
    """Return the micrographs that are listed with no picks."""
    return [picks.micrographs[i] for i in np.flatnonzero(np.diff(picks.offsets) == 0)]


def first_bytes(file: Path) -> bytes:
    """Return the start of a file, for telling formats apart."""
    with file.open("rb", buffering=0) as stream:
        return stream.read(4096)


FILAMENTS = "holds filaments, which are not single-particle picks and cannot be compared as such"


def refuse_filaments(file: Path) -> NoReturn:
    """Refuse a file of filament ends or segments."""
    raise InputError(f"{file.name}: {FILAMENTS}")


def refuse_depth(table: Table, label: str) -> None:
    """Refuse picks in a volume. A column of z that never varies is only a filler."""
    if label in table and len(z := np.nan_to_num(table.numbers(label, optional=True))):
        table.refuse(z != z[0], "so these are 3D picks in a tomogram, which are not read", label)

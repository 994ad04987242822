"""Picks with their labels, in memory and as Parquet."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
import polars as pl

from cryobake.arrays import Mask
from cryobake.bakeoff.annotations import Annotations, Labels
from cryobake.picks import PickSet

LABELS = ("confidence", "particle_class", "rejection")
"""The columns that a truth set may have, beside x, y and score."""


@dataclass(frozen=True)
class PickTable:
    """A row for each pick, grouped by micrograph."""

    groups: dict[str, range]
    """Each micrograph's rows. Together they cover all the rows, in order."""
    rows: pl.DataFrame

    @classmethod
    def of(cls, picks: PickSet, remarks: Annotations | None = None) -> PickTable:
        """Build a table from picks and what is said of them. Rejected candidates become rows."""
        remarks = remarks or Annotations()
        rows = _rows(picks, confidence=remarks.confidence, particle_class=remarks.particle_class)
        sizes = np.diff(picks.offsets)
        if rejected := remarks.rejected:  # these list the same micrographs as `picks`
            more = [_rows(own).with_columns(rejection=pl.lit(why)) for why, own in rejected.items()]
            index = np.concatenate([picks.index, *(own.index for own in rejected.values())])
            rows = _stacked([rows, *more])[np.argsort(index, kind="stable")]
            sizes = np.bincount(index, minlength=len(sizes))
        return cls.grouped(dict(zip(picks.micrographs, sizes.tolist(), strict=True)), rows)

    @classmethod
    def grouped(cls, sizes: Mapping[str, int], rows: pl.DataFrame) -> PickTable:
        """Build a table from its rows and the number of them on each micrograph."""
        return cls(_groups(sizes), rows)

    @classmethod
    def joined(cls, tables: Sequence[PickTable]) -> PickTable:
        """Join tables of different micrographs. Picks that have no score get the highest one."""
        rows = _stacked([table.rows for table in tables])
        return cls.grouped({n: len(g) for table in tables for n, g in table.groups.items()}, rows)

    @property
    def picks(self) -> PickSet:
        """Every row, rejected candidates included."""
        return PickSet(
            tuple(self.groups),
            np.cumsum([0, *map(len, self.groups.values())]),
            self.rows.select("x", "y").to_numpy(order="c", writable=True),
            self.rows["score"].to_numpy(writable=True) if "score" in self.rows else None,
        )

    @property
    def count(self) -> int:
        """The number of picks, not counting rejected candidates."""
        return len(self.rows) - int(self.has("rejection").sum())

    def has(self, label: str) -> Mask:
        """Say which rows have one of the `LABELS`."""
        if label not in self.rows:
            return np.zeros(len(self.rows), dtype=bool)
        return (self.rows[label] != "").to_numpy()

    def split(self) -> tuple[PickSet, Annotations]:
        """Undo `of`."""
        picks, rows, rejected = self.picks, self.rows, {}
        if (is_rejected := self.has("rejection")).any():
            reasons = rows["rejection"]
            rejected = {
                reason: picks.where((reasons == reason).to_numpy())
                for reason in reasons.filter(is_rejected).unique().sort()
            }
            picks, rows = picks.where(~is_rejected), rows.filter(~is_rejected)
        confidence, particle_class = (
            rows[label].to_numpy().astype(str) if self.has(label).any() else None
            for label in ("confidence", "particle_class")
        )
        return picks, Annotations(confidence, particle_class, rejected)

    def renamed(self, names: Mapping[str, str]) -> PickTable:
        """Keep the micrographs in `names`, under their new names."""
        sizes = {names[old]: len(group) for old, group in self.groups.items() if old in names}
        if sum(sizes.values()) == len(self.rows):
            return PickTable.grouped(sizes, self.rows)
        wanted = np.repeat([old in names for old in self.groups], [*map(len, self.groups.values())])
        return PickTable.grouped(sizes, self.rows.filter(pl.Series(wanted)))

    def moved(self, picks: PickSet) -> PickTable:
        """Take the coordinates of `picks`, which has the same rows."""
        x, y = picks.xy.T
        return PickTable(self.groups, self.rows.with_columns(x=pl.Series(x), y=pl.Series(y)))


def write_table(table: PickTable, folder: Path) -> None:
    """Write a table into an empty folder."""
    sizes = {"name": list(table.groups), "rows": [len(group) for group in table.groups.values()]}
    groups = pl.DataFrame(sizes, schema={"name": pl.String, "rows": pl.Int64})
    # Through Python's files, so that a full disk is an OSError.
    with (folder / "picks.parquet").open("wb") as file:
        table.rows.write_parquet(file, row_group_size=50_000)
    with (folder / "micrographs.parquet").open("wb") as file:
        groups.write_parquet(file)


def read_groups(folder: Path) -> dict[str, range]:
    """Return the rows of each micrograph, without reading the picks."""
    groups = pl.read_parquet(folder / "micrographs.parquet", glob=False)
    return _groups(dict(groups.iter_rows()))


def read_table(folder: Path, only: dict[str, range] | None = None) -> PickTable:
    """Read a whole table, or `only` a few of the groups that `read_groups` gave."""
    scan = pl.scan_parquet(folder / "picks.parquet", glob=False)
    if only is None:
        return PickTable(read_groups(folder), scan.collect())
    parts = [scan.slice(group.start, len(group)) for group in only.values()]
    sizes = {name: len(group) for name, group in only.items()}
    return PickTable.grouped(sizes, pl.concat([scan.head(0), *parts]).collect())


def _groups(sizes: Mapping[str, int]) -> dict[str, range]:
    ends = list(accumulate(sizes.values()))
    return dict(zip(sizes, map(range, [0, *ends], ends), strict=False))


def _rows(picks: PickSet, **labels: Labels | None) -> pl.DataFrame:
    columns = [pl.Series("x", picks.xy[:, 0]), pl.Series("y", picks.xy[:, 1])]
    if picks.score is not None:
        columns.append(pl.Series("score", picks.score))
    columns += [pl.Series(n, list(v), dtype=pl.String) for n, v in labels.items() if v is not None]
    return pl.DataFrame(columns)


def _stacked(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    scores = pl.selectors.by_name("score", require_all=False)
    return pl.concat(parts, how="diagonal").with_columns(
        pl.selectors.string().fill_null(""), scores.fill_null(strategy="max").fill_null(1.0)
    )

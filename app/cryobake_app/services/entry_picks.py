"""Turns a stored pick set into picks on the dataset's micrographs.

A set is stored as it was read. Its names are matched, its frame is corrected and its hand edits
are laid over it here, each time, so it follows micrographs that arrive later.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import polars as pl
from sqlalchemy import select

from cryobake.arrays import Mask
from cryobake.bakeoff.annotations import Annotations
from cryobake.bakeoff.frames.correction import Correction, correct_frame
from cryobake.bakeoff.options import Region
from cryobake.bakeoff.outcomes import kept
from cryobake.errors import InputError
from cryobake.formats.names import align_names, match_names
from cryobake.picks import PickSet
from cryobake_app.schemas.sheets import SheetContent
from cryobake_app.services.catalog import Catalog
from cryobake_app.store.pick_tables import LABELS, PickTable, read_groups, read_table
from cryobake_app.store.tables import Entry, Sheet

_SHEET_COLUMNS = dict.fromkeys(("x", "y", "score"), pl.Float64) | dict.fromkeys(LABELS, pl.String)


@dataclass(frozen=True)
class Loaded:
    """A pick set in the dataset's frame, with all that a truth set can say."""

    table: PickTable
    masks: dict[str, list[Region]]

    def as_reference(self) -> tuple[PickSet, Annotations]:
        """Return the picks, unsure ones included, and all that is said of them."""
        picks, annotations = self.table.split()
        return picks, replace(annotations, masks=self.masks)

    @property
    def particles(self) -> PickSet:
        """The picks, without rejected and unsure ones."""
        return kept(self.table.picks, self.is_particle)

    @property
    def is_particle(self) -> Mask:
        """Which rows are neither rejected nor unsure."""
        rows, is_pick = self.table.rows, ~self.table.has("rejection")
        if "confidence" not in rows:
            return is_pick
        return np.asarray(is_pick & (rows["confidence"] != "unsure").to_numpy())


def load_entry(catalog: Catalog, entry: Entry, only: Collection[str] | None = None) -> Loaded:
    """Load a pick set, or `only` a few micrographs of it. Call it outside any transaction."""
    sheets = _sheets(catalog, entry, only)
    folder = catalog.store.files.path(entry.table_folder)
    try:
        sources = source_groups(catalog, entry.table_folder)
        if only is None:
            wanted = {source: name for name, (source, _) in sources.items() if name not in sheets}
            table = read_table(folder).renamed(wanted)
        else:
            rows = {name: sources[name][1] for name in only if name in sources}
            table = read_table(folder, {n: r for n, r in rows.items() if n not in sheets})
        if entry.correction:
            correction = Correction.model_validate(entry.correction)
            table = table.moved(correct_frame(table.picks, correction, catalog.shapes or None))
    except InputError as error:
        raise InputError(f"{entry.name}: {error}") from error
    if sheets:
        table = PickTable.joined([table, _table_of(sheets, entry.is_scored)])
    return Loaded(table, {name: sheet.masks for name, sheet in sheets.items() if sheet.masks})


def load_entries(catalog: Catalog, entries: Mapping[str, Entry]) -> dict[str, Loaded]:
    """Load several sets. If the dataset has no micrographs, match their names to each other's."""
    return aligned(catalog, {name: load_entry(catalog, entry) for name, entry in entries.items()})


def aligned(catalog: Catalog, sets: dict[str, Loaded]) -> dict[str, Loaded]:
    """Give each micrograph one name across `sets`, unless the catalog has done so already."""
    if catalog.ids:
        return sets
    listed = {n: PickSet.from_rows(list(each.table.groups), [], []) for n, each in sets.items()}
    renamed = {}
    for name, names in align_names(listed).items():
        moves = dict(zip(listed[name].micrographs, names.micrographs, strict=True))
        renamed[name] = replace(sets[name], table=sets[name].table.renamed(moves))
    return renamed


def known_names(catalog: Catalog, names: Collection[str]) -> dict[str, str]:
    """Return the dataset's name for each of `names`; with no micrographs, each is its own."""
    return match_names(names, catalog.ids) if catalog.ids else {name: name for name in names}


@lru_cache(maxsize=32)
def source_groups(catalog: Catalog, table_folder: str) -> dict[str, tuple[str, range]]:
    """Return a stored table's name and rows for each micrograph of the dataset that it has."""
    groups = read_groups(catalog.store.files.path(table_folder))
    return {name: (source, groups[source]) for source, name in known_names(catalog, groups).items()}


def _sheets(
    catalog: Catalog, entry: Entry, only: Collection[str] | None
) -> dict[str, SheetContent]:
    query = select(Sheet.micrograph_id, Sheet.content).filter_by(entry_id=entry.id)
    if only is not None:
        query = query.where(Sheet.micrograph_id.in_([catalog.ids.get(name) for name in only]))
    with catalog.store.read() as db:
        stored = {
            catalog.names[id]: sheet for id, sheet in db.execute(query) if id in catalog.names
        }
    return {name: SheetContent.model_validate(stored[name]) for name in sorted(stored)}


def _table_of(sheets: dict[str, SheetContent], is_scored: bool) -> PickTable:
    marks = [dict(mark) for sheet in sheets.values() for mark in sheet.marks]
    rows = pl.DataFrame(marks, schema=_SHEET_COLUMNS)
    sizes = {name: len(sheet.marks) for name, sheet in sheets.items()}
    return PickTable.grouped(sizes, rows if is_scored else rows.drop("score"))

"""Picking by hand: one pick set on one micrograph, read and saved whole."""

import hashlib

from sqlalchemy import select
from sqlalchemy.orm import Session

from cryobake.picks import PickSet
from cryobake_app.schemas.entries import EntryDetail
from cryobake_app.schemas.sheets import Mark, NewHandSet, SheetContent, VersionedSheet
from cryobake_app.services import access, changes, entries
from cryobake_app.services.access import Caller
from cryobake_app.services.catalog import Catalog, catalog_of
from cryobake_app.services.entry_picks import Loaded, load_entry
from cryobake_app.services.problems import ConflictError, InvalidError, NotFoundError
from cryobake_app.store.pick_tables import PickTable, write_table
from cryobake_app.store.tables import Dataset, Entry, Sheet

_CHANGED = "These picks have been changed elsewhere since you loaded them."


def create_hand_set(caller: Caller, dataset_id: str, request: NewHandSet) -> EntryDetail:
    """Start a draft: empty, or a copy of another set with its corrections and edits."""
    store = caller.store
    with store.read() as db:
        dataset = access.subject(db, caller, Dataset, dataset_id, "contribute")
        sources = [access.entry(db, caller, request.copy_of)] if request.copy_of else []
    catalog, start = catalog_of(store, dataset), Loaded(PickTable.of(PickSet.from_arrays({})), {})
    if not catalog.ids:
        raise ConflictError("Picking by hand needs micrographs, and the dataset has none yet.")
    for source in sources:
        if source.dataset_id != dataset.id:
            raise InvalidError("That pick set belongs to another dataset.", "copy_of")
        _require_frame(source)
        start = load_entry(catalog, source)
    with store.files.staging() as staged:
        write_table(start.table, staged)
        with store.write(staged) as db:
            dataset = access.subject(db, caller, Dataset, dataset_id, "contribute")
            entries.require_free(db, dataset.id, request.name)
            sources = [access.entry(db, caller, source.id) for source in sources]
            entry = entries.new_entry(db, dataset, caller.me.id, request.name, "hand", sources)
            entry.description, entry.is_draft = request.description, True
            entries.put_table(db, entry, start.table, staged)
            for name in start.masks:
                content = _content(start, name).model_dump(mode="json")
                db.add(Sheet(entry_id=entry.id, micrograph_id=catalog.ids[name], content=content))
            return entries.detail(db, caller, entry)


def get_sheet(caller: Caller, entry_id: str, micrograph_id: str) -> VersionedSheet:
    """Return a set's marks and masks on one micrograph."""
    entry, catalog, name = located(caller, entry_id, micrograph_id)
    return _versioned(_content(load_entry(catalog, entry, [name]), name))


def save_sheet(
    caller: Caller, entry_id: str, micrograph_id: str, sheet: VersionedSheet
) -> VersionedSheet:
    """Replace a set on one micrograph, unless that would overwrite what the caller has not seen."""
    content = SheetContent(marks=sheet.marks, masks=sheet.masks)
    while True:
        with caller.store.read() as db:
            _require_frame(entries.editable(db, caller, entry_id))
        seen, catalog, name = located(caller, entry_id, micrograph_id)
        before = _content(load_entry(catalog, seen, [name]), name)
        with caller.store.write() as db:
            entry = entries.editable(db, caller, entry_id)
            access.micrograph(db, caller, micrograph_id)
            if entry.revision != seen.revision:
                continue
            row = _row(db, entry, micrograph_id)
            if row is None or SheetContent(**row.content) != content:  # else a repeat
                if _versioned(before).version != sheet.version:
                    raise ConflictError(_CHANGED, "version")
                row = row or Sheet(entry_id=entry.id, micrograph_id=micrograph_id)
                row.content = content.model_dump(mode="json")
                db.add(row)
                entry.picks += _count(content) - _count(before)
                changes.picks_changed(db, entry)
        return _versioned(content)


def located(caller: Caller, entry_id: str, micrograph_id: str) -> tuple[Entry, Catalog, str]:
    """Return a set that the caller may see, its dataset's catalog, and a micrograph's name."""
    with caller.store.read() as db:
        entry = access.entry(db, caller, entry_id)
        dataset = entry.dataset
    catalog = catalog_of(caller.store, dataset)
    if micrograph_id not in catalog.names:
        raise NotFoundError("This pick set's dataset has no such micrograph.")
    return entry, catalog, catalog.names[micrograph_id]


def _require_frame(entry: Entry) -> None:
    if entry.frame_state == "misfit":
        raise ConflictError(f"{entry.name!r} seems to be in another frame. Settle that first.")


def _row(db: Session, entry: Entry, micrograph_id: str) -> Sheet | None:
    return db.scalar(select(Sheet).filter_by(entry_id=entry.id, micrograph_id=micrograph_id))


def _content(loaded: Loaded, name: str) -> SheetContent:
    rows = loaded.table.groups.get(name, range(0))
    marks = loaded.table.rows.slice(rows.start, len(rows)).to_dicts()
    return SheetContent.model_construct(
        marks=[Mark.model_construct(**mark) for mark in marks], masks=loaded.masks.get(name, [])
    )


def _versioned(content: SheetContent) -> VersionedSheet:
    # Scores are left out: loading gives a hand-made pick the highest score of a scored set.
    text = content.model_dump_json(exclude={"marks": {"__all__": {"score"}}})
    version = hashlib.sha256(text.encode()).hexdigest()[:16]
    return VersionedSheet.model_construct(marks=content.marks, masks=content.masks, version=version)


def _count(content: SheetContent) -> int:
    return sum(not mark.rejection for mark in content.marks)

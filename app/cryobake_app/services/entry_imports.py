"""Brings a pick file into a dataset: reads it, checks its frame, and stores all of it or none."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from cryobake.bakeoff.annotations import Annotations
from cryobake.bakeoff.frames.check import FrameCheck
from cryobake.errors import InputError
from cryobake.formats.import_report import ImportReport, some_of
from cryobake.formats.names import folders, stem
from cryobake.formats.options import ReadOptions
from cryobake.formats.pick_files import PickImport, match_micrographs, read_picks
from cryobake_app.schemas.entries import EntryDetail, EntryInPlace, EntryOptions, EntryUpload, Role
from cryobake_app.services import access, bakeoffs, entries, frames
from cryobake_app.services.access import Caller
from cryobake_app.services.catalog import Catalog, catalog_of
from cryobake_app.services.datasets import require_dataset
from cryobake_app.services.entry_picks import Loaded, known_names
from cryobake_app.services.problems import ConflictError, ForbiddenError
from cryobake_app.services.uploads import Upload, in_place
from cryobake_app.store.database import Transaction
from cryobake_app.store.pick_tables import PickTable, read_table, write_table
from cryobake_app.store.tables import Dataset, Entry, Original, Sheet


@dataclass(frozen=True)
class _Arrival:
    """A file that has been read, on its way to becoming the set `name`."""

    name: str
    options: EntryOptions
    filename: str
    read: PickImport
    upload: Upload | None


@dataclass(frozen=True)
class _Prepared:
    table: PickTable
    report: ImportReport
    check: FrameCheck
    digest: str


def upload_entry(
    caller: Caller, dataset_id: str, name: str, options: EntryUpload, upload: Upload
) -> EntryDetail:
    """Store an uploaded pick file or archive. Sending the same one again changes nothing."""
    with upload.named(options.filename, entries.ORIGINAL_FILE) as path:
        read = read_picks(path, options, roots=[upload.folder])
    return _store(caller, dataset_id, _Arrival(name, options, path.name, read, upload))


def register_entry(
    caller: Caller, dataset_id: str, name: str, options: EntryInPlace
) -> EntryDetail:
    """Read a pick file or folder that is on the server's disks."""
    require_dataset(caller, dataset_id, need_of(options))
    path = in_place(caller, options.path)
    read = read_picks(path, options, roots=caller.store.settings.data_roots)
    return _store(caller, dataset_id, _Arrival(name, options, path.name, read, None))


def need_of(options: EntryOptions) -> access.Need:
    """Say what right to the dataset an import takes."""
    return "manage" if options.reference or options.hidden else "contribute"


def _store(caller: Caller, dataset_id: str, arrival: _Arrival) -> EntryDetail:
    """Do the slow work outside the transaction, and again if the set has changed meanwhile."""
    store, options, need = caller.store, arrival.options, need_of(arrival.options)
    while True:
        with store.read() as db:
            dataset = access.subject(db, caller, Dataset, dataset_id, need)
            before = _latest(db, caller, dataset, arrival.name)
        prepared = _prepare(catalog_of(store, dataset), dataset, before, arrival)
        with store.files.staging() as staged:
            write_table(prepared.table, staged)
            with store.write(staged, *([arrival.upload.folder] if arrival.upload else [])) as db:
                dataset = access.subject(db, caller, Dataset, dataset_id, need)
                entry = _latest(db, caller, dataset, arrival.name)
                if _state(entry) != _state(before):
                    continue
                if entry is None or not _is_repeat(db, entry, arrival, prepared):
                    entry = _receiver(db, caller, dataset, entry, arrival)
                    _fill(db, entry, arrival, prepared, staged)
                _settle(db, entry, options)
                return entries.detail(db, caller, entry)


def _latest(db: Session, caller: Caller, dataset: Dataset, name: str) -> Entry | None:
    """Return the last version of the caller's set of this name."""
    versions = select(Entry).filter_by(dataset_id=dataset.id, series=name)
    entry = db.scalar(versions.order_by(Entry.version.desc())) or entries.named(
        db, dataset.id, name
    )
    if entry and not caller.owns(entry):
        raise ForbiddenError("Someone else has a pick set with this name. Choose another.", "name")
    return entry


def _state(entry: Entry | None) -> object:
    return entry and (entry.id, entry.revision)


def _prepare(
    catalog: Catalog, dataset: Dataset, before: Entry | None, arrival: _Arrival
) -> _Prepared:
    read, report = arrival.read, arrival.read.report
    remarks = Annotations(read.labels.get("confidence"), read.labels.get("class"), read.rejected)
    table = PickTable.of(read.picks, remarks)
    try:
        if catalog.ids:
            report = match_micrographs(read, catalog.ids).report
    except InputError as error:
        raise InputError(f"{arrival.filename}: {error}") from error
    if report.unmatched and not report.matched:
        raise InputError(
            f"{arrival.filename}: none of its micrographs ({some_of(report.unmatched)}) is in the "
            f"dataset, which has {some_of(list(catalog.ids))}"
        )
    reading = arrival.options.model_dump_json(include=set(ReadOptions.model_fields))
    content = arrival.upload.digest if arrival.upload else ""
    digest = hashlib.sha256(f"{content} {arrival.filename} {reading}".encode()).hexdigest()
    if before and arrival.options.if_exists == "append":
        table = _appended(catalog, before, table)
    on_dataset = Loaded(table.renamed(known_names(catalog, table.groups)), {})
    check = frames.check_import(catalog, dataset, (before or arrival).name, on_dataset)
    return _Prepared(table, report, check, digest)


def _appended(catalog: Catalog, entry: Entry, new: PickTable) -> PickTable:
    old = read_table(catalog.store.files.path(entry.table_folder))
    if len(old.rows) and len(new.rows) and ("score" in old.rows) != ("score" in new.rows):
        raise InputError(f"{entry.name}: picks with scores and picks without cannot be one set")

    def meanings(table: PickTable) -> dict[str, object]:
        known = known_names(catalog, table.groups) if catalog.ids else {}
        return {name: known.get(name) or (folders(name), stem(name)) for name in table.groups}

    replaced = set(meanings(new).values())
    kept = [
        n for n, meant in meanings(old).items() if meant not in replaced and n not in new.groups
    ]
    return PickTable.joined([old.renamed({name: name for name in kept}), new])


def _is_repeat(db: Transaction, entry: Entry, arrival: _Arrival, prepared: _Prepared) -> bool:
    if arrival.upload is None:
        stored = read_table(db.files.path(entry.table_folder))
        return stored.groups == prepared.table.groups and stored.rows.equals(prepared.table.rows)
    digests = [original.digest for original in entries.originals(db, entry)]
    recent = digests[-1:] if arrival.options.if_exists == "append" else digests
    return recent == [prepared.digest]


def _receiver(
    db: Transaction, caller: Caller, dataset: Dataset, last: Entry | None, arrival: _Arrival
) -> Entry:
    """Return the row that the picks go into: a new set, a new version, or the set as it is."""
    options = arrival.options
    if last is None or last.submitted_at:
        name = f"{last.series} v{last.version + 1}" if last else arrival.name
        entry = entries.new_entry(db, dataset, caller.me.id, name, "upload")
        entry.is_draft = True
        if last:
            entry.series, entry.version = last.series, last.version + 1
            entry.description = last.description
        return entry
    if options.if_exists == "refuse" or (options.draft and not last.is_draft):
        raise ConflictError("You already have a pick set with this name.", "name")
    if options.if_exists == "replace":
        if db.scalar(select(Sheet.id).filter_by(entry_id=last.id)):
            lost = (
                "Replacing this pick set would lose its hand edits. Delete it, or use another name."
            )
            raise ConflictError(lost, "name")
        for original in entries.originals(db, last):
            db.discard(original.folder)
        db.execute(delete(Original).filter_by(entry_id=last.id))
        last.origin, last.job_id, last.frame_state, last.correction = (
            "upload",
            None,
            "unknown",
            None,
        )
    return last


def _fill(
    db: Transaction, entry: Entry, arrival: _Arrival, prepared: _Prepared, staged: Path
) -> None:
    entries.put_table(db, entry, prepared.table, staged)
    entry.report = prepared.report.model_dump(mode="json")
    frames.record(entry, prepared.check)
    if arrival.upload:
        folder = db.keep(arrival.upload.folder, entry.folder)
        db.add(
            Original(entry=entry, filename=arrival.filename, digest=prepared.digest, folder=folder)
        )


def _settle(db: Transaction, entry: Entry, options: EntryOptions) -> None:
    """Apply what the options say of the set's description and standing."""
    if entry.submitted_at:
        return
    if options.description is not None:
        entry.description = options.description
    if options.reference or options.hidden:
        entries.give_role(db, entry, Role(reference=True, hidden=options.hidden))
    elif entry.is_draft and not options.draft:
        bakeoffs.publish(db, entry)

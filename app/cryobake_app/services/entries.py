"""Pick sets: listing, describing, hiding and deleting them, and adding ones that were made here."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from cryobake_app.schemas.common import Page, Search
from cryobake_app.schemas.entries import EntryChange, EntryDetail, EntryView, OriginalView, Role
from cryobake_app.services import access, changes
from cryobake_app.services.access import Caller
from cryobake_app.services.frames import frame_view
from cryobake_app.services.listing import page_of, view_of
from cryobake_app.services.names import free_name
from cryobake_app.services.problems import ConflictError, NotFoundError
from cryobake_app.store.database import Transaction
from cryobake_app.store.pick_tables import PickTable
from cryobake_app.store.tables import Dataset, Entry, Job, Original

ORIGINAL_FILE = "original"


def list_entries(caller: Caller, dataset_id: str, search: Search) -> Page[EntryView]:
    """List the pick sets of a dataset that the caller may see, oldest first."""
    query = select(Entry).filter_by(dataset_id=dataset_id).where(access.entries_seen(caller))
    query = query.where(Entry.name.icontains(search.q, autoescape=True)).order_by(Entry.created_at)
    with caller.store.read() as db:
        access.subject(db, caller, Dataset, dataset_id)
        return page_of(db, query, search, lambda rows: [_view(caller, row) for row in rows])


def get_entry(caller: Caller, entry_id: str) -> EntryDetail:
    """Return a pick set, with the account of how it was read."""
    with caller.store.read() as db:
        return detail(db, caller, access.entry(db, caller, entry_id))


def detail(db: Session, caller: Caller, entry: Entry) -> EntryDetail:
    """Describe a pick set in full."""
    kept = [view_of(OriginalView, original) for original in originals(db, entry)]
    return view_of(EntryDetail, entry, **dict(_view(caller, entry)), originals=kept)


def originals(db: Session, entry: Entry) -> Sequence[Original]:
    """List the files that were uploaded for a pick set, oldest first."""
    query = select(Original).filter_by(entry_id=entry.id).order_by(Original.created_at)
    return db.scalars(query).all()


def original_file(caller: Caller, entry_id: str, original_id: str) -> tuple[Path, str]:
    """Return a file as it was uploaded, and its name."""
    with caller.store.read() as db:
        for original in originals(db, access.entry(db, caller, entry_id)):
            if original.id == original_id:
                return caller.store.files.path(original.folder) / ORIGINAL_FILE, original.filename
    raise NotFoundError("This pick set has no such file.")


def editable(db: Session, caller: Caller, entry_id: str) -> Entry:
    """Return a pick set that the caller may change."""
    entry = access.entry(db, caller, entry_id, "edit")
    if entry.submitted_at:
        raise ConflictError("A submission cannot change. Upload a new version under its name.")
    return entry


def change_entry(caller: Caller, entry_id: str, change: EntryChange) -> EntryDetail:
    """Rename a pick set, or describe its method."""
    with caller.store.write() as db:
        entry = editable(db, caller, entry_id)
        if change.name not in (None, entry.name):
            require_free(db, entry.dataset_id, change.name)
            entry.name, entry.series, entry.version = change.name, change.name, 1
        if change.description is not None:
            entry.description = change.description
        return detail(db, caller, entry)


def set_role(caller: Caller, entry_id: str, role: Role) -> EntryDetail:
    """Make a pick set a reference or not, and hidden or not."""
    with caller.store.write() as db:
        entry = access.entry(db, caller, entry_id, "manage")
        give_role(db, entry, role)
        return detail(db, caller, entry)


def give_role(db: Transaction, entry: Entry, role: Role) -> None:
    """Do the work of `set_role`, for a caller who manages the dataset."""
    if entry.submitted_at and (role.reference or role.hidden):
        raise ConflictError("A submission cannot be a reference, or be hidden.")
    if role.hidden and not entry.is_hidden:
        _hide(db, entry)
    entry.is_reference, entry.is_hidden = role.reference, role.hidden
    entry.is_draft &= not role.reference
    changes.update_leaderboard(db, entry.dataset)


def delete_entry(caller: Caller, entry_id: str) -> None:
    """Delete a pick set with its files."""
    with caller.store.write() as db:
        entry = access.entry(db, caller, entry_id, "delete")
        changes.picks_changed(db, entry)
        db.discard(entry.folder)
        db.delete(entry)


def named(db: Session, dataset_id: str, name: str) -> Entry | None:
    """Return the pick set of a name, whoever may see it."""
    return db.scalar(select(Entry).filter_by(dataset_id=dataset_id, name=name))


def require_free(db: Session, dataset_id: str, name: str) -> None:
    """Refuse a name that a pick set of the dataset has."""
    if named(db, dataset_id, name):
        raise ConflictError("There is already a pick set with this name.", "name")


def new_entry(
    db: Transaction,
    dataset: Dataset,
    owner_id: str,
    name: str,
    origin: str,
    sources: Sequence[Entry] = (),
) -> Entry:
    """Start a pick set under `name` or the next free one. `put_table` must complete it.

    It is hidden if it is made from a hidden set, and a draft if the dataset hosts a bakeoff.
    """
    free = free_name(name, lambda each: named(db, dataset.id, each))
    entry = Entry(dataset=dataset, owner_id=owner_id, name=free, series=free, origin=origin)
    entry.source_ids = [source.id for source in sources]
    entry.is_hidden = any(source.is_hidden for source in sources)
    entry.is_draft = dataset.bakeoff is not None and not entry.is_hidden
    entry.table_folder, entry.picks, entry.is_scored = "", 0, False
    db.add(entry)
    db.flush()
    return entry


def put_table(db: Transaction, entry: Entry, table: PickTable, staged: Path) -> None:
    """Give a pick set the table that `write_table` has put in the staging folder."""
    db.discard(entry.table_folder or None, being_read=True)
    entry.table_folder = db.keep(staged, entry.folder)
    entry.picks, entry.is_scored = table.count, "score" in table.rows
    changes.picks_changed(db, entry)


def _hide(db: Session, entry: Entry) -> None:
    """Hide what could give a set away: the jobs that read it, and the sets made from it."""
    entry.is_hidden = True
    for job in db.scalars(select(Job).filter_by(dataset_id=entry.dataset_id)):
        job.is_private |= entry.id in job.entry_ids.values()
    others = select(Entry).filter_by(dataset_id=entry.dataset_id, submitted_at=None)
    for other in db.scalars(others).all():
        if entry.id in other.source_ids and not other.is_hidden:
            _hide(db, other)


def _view(caller: Caller, entry: Entry) -> EntryView:
    return view_of(
        EntryView,
        entry,
        owner=entry.owner.name,
        frame=frame_view(entry),
        can_edit=caller.owns(entry) and entry.submitted_at is None,
        can_delete=caller.may_delete(entry),
    )

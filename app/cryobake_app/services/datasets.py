"""Datasets: making, listing, changing and deleting them."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from cryobake_app.schemas.common import Page, Search
from cryobake_app.schemas.datasets import DatasetChange, DatasetView, NewDataset
from cryobake_app.services import access, changes
from cryobake_app.services.access import Caller
from cryobake_app.services.catalog import CTF_FILE
from cryobake_app.services.listing import page_of, view_of
from cryobake_app.services.uploads import Upload
from cryobake_app.store.tables import Dataset, Entry, Micrograph


def create_dataset(caller: Caller, request: NewDataset) -> DatasetView:
    """Make an empty dataset."""
    with caller.store.write() as db:
        dataset = Dataset(owner_id=caller.me.id, **request.model_dump())
        db.add(dataset)
        db.flush()
        return _views(db, caller, [dataset])[0]


def list_datasets(caller: Caller, search: Search) -> Page[DatasetView]:
    """List the datasets that the caller may see, newest first."""
    named = Dataset.name.icontains(search.q, autoescape=True)
    query = select(Dataset).where(access.subjects_seen(caller, Dataset), named)
    with caller.store.read() as db:
        ordered = query.order_by(Dataset.created_at.desc())
        return page_of(db, ordered, search, lambda rows: _views(db, caller, rows))


def get_dataset(caller: Caller, dataset_id: str) -> DatasetView:
    """Describe a dataset."""
    with caller.store.read() as db:
        return _views(db, caller, [access.subject(db, caller, Dataset, dataset_id)])[0]


def require_dataset(caller: Caller, dataset_id: str, need: access.Need) -> Dataset:
    """Return the row of a dataset with which the caller may do `need`."""
    with caller.store.read() as db:
        return access.subject(db, caller, Dataset, dataset_id, need)


def change_dataset(caller: Caller, dataset_id: str, change: DatasetChange) -> DatasetView:
    """Change the fields that are given. A pixel size of null goes back to the headers'."""
    with caller.store.write() as db:
        dataset = access.subject(db, caller, Dataset, dataset_id, "manage")
        for name, value in change.model_dump(exclude_unset=True).items():
            if value is not None or name == "pixel_size_angstrom":
                setattr(dataset, name, value)
        changes.update_leaderboard(db, dataset)
        return _views(db, caller, [dataset])[0]


def delete_dataset(caller: Caller, dataset_id: str) -> None:
    """Delete a dataset with its pick sets and jobs. Data registered in place is left alone."""
    with caller.store.write() as db:
        dataset = access.subject(db, caller, Dataset, dataset_id, "manage")
        db.discard(dataset.folder)
        db.delete(dataset)


def set_ctfs(caller: Caller, dataset_id: str, upload: Upload) -> DatasetView:
    """Give a dataset the CTFs of a RELION micrographs STAR file."""
    from cryobake.averaging.extraction.ctfs import read_micrograph_ctfs

    with upload.named(CTF_FILE, CTF_FILE) as path:
        read_micrograph_ctfs(path)
    with caller.store.write(upload.folder) as db:
        dataset = access.subject(db, caller, Dataset, dataset_id, "manage")
        db.discard(dataset.ctf_folder, being_read=True)
        dataset.ctf_folder = db.keep(upload.folder, dataset.folder)
        changes.micrographs_changed(db, dataset)
        return _views(db, caller, [dataset])[0]


def _views(db: Session, caller: Caller, datasets: Sequence[Dataset]) -> list[DatasetView]:
    def counts(table: type[Entry | Micrograph], which: ColumnElement[bool]) -> dict[str, int]:
        listed = table.dataset_id.in_([dataset.id for dataset in datasets])
        query = select(table.dataset_id, func.count()).where(listed, which)
        return dict(db.execute(query.group_by(table.dataset_id)).all())

    micrographs = counts(Micrograph, Micrograph.pair_of_id.is_(None))
    pick_sets = counts(Entry, access.entries_seen(caller))
    return [
        view_of(
            DatasetView,
            dataset,
            owner=dataset.owner.name,
            micrographs=micrographs.get(dataset.id, 0),
            pick_sets=pick_sets.get(dataset.id, 0),
            has_ctfs=dataset.ctf_folder is not None,
            hosts_bakeoff=dataset.bakeoff is not None,
            can_contribute=caller.user is not None,
            can_manage=caller.manages(dataset),
        )
        for dataset in datasets
    ]

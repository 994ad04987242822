"""A dataset's micrographs: uploaded, or registered where they lie."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from cryobake.errors import InputError
from cryobake.formats.archives import is_litter
from cryobake.formats.micrographs import (
    MICROGRAPH_SUFFIXES,
    MRC_SUFFIXES,
    MicrographInfo,
    inspect_micrograph,
    read_micrograph,
)
from cryobake.formats.paths import confine
from cryobake_app.schemas.common import FilePath, Page, Search
from cryobake_app.schemas.datasets import (
    MicrographsInPlace,
    MicrographUpload,
    MicrographView,
    Registered,
)
from cryobake_app.services import access, changes
from cryobake_app.services.access import Caller
from cryobake_app.services.catalog import image_path, stored_name
from cryobake_app.services.listing import page_of, view_of
from cryobake_app.services.problems import ConflictError
from cryobake_app.services.uploads import Upload, in_place
from cryobake_app.store.columns import new_id
from cryobake_app.store.database import Transaction
from cryobake_app.store.tables import Dataset, Micrograph

_NAMES: TypeAdapter[str] = TypeAdapter(FilePath)
_NAME_TAKEN = (
    "{}: the dataset has another image of this name; remove that, or add both by their folders"
)


@dataclass(frozen=True)
class _Image:
    name: str
    info: MicrographInfo
    digest: str
    in_place_path: str | None = None


def upload_micrograph(
    caller: Caller, dataset_id: str, name: str, options: MicrographUpload, upload: Upload
) -> MicrographView:
    """Add or replace a micrograph, or the other exposure of one."""
    with upload.named(name, stored_name(name)) as path:
        image = _Image(name, inspect_micrograph(path), upload.digest)
        if path.suffix.lower() not in MRC_SUFFIXES:
            read_micrograph(path, binning=8)  # only decoding shows that a picture is cut short
    with caller.store.write(upload.folder) as db:
        dataset = access.subject(db, caller, Dataset, dataset_id, "manage")
        row = _named(db, dataset, name)
        partner_id = row.pair_of_id if row else None
        if row and row.digest != image.digest and options.if_exists == "refuse":
            raise ConflictError(_NAME_TAKEN.format(name))
        if options.pair_of:
            partner_id = _partner(db, dataset, options.pair_of, row)
        if row is None or (row.digest, row.pair_of_id) != (image.digest, partner_id):
            row = _store(db, dataset, row, image, db.keep(upload.folder, dataset.folder))
            row.pair_of_id = partner_id
            changes.micrographs_changed(db, dataset)
            db.flush()
        return _views(db, [row])[0]


def register_micrographs(caller: Caller, dataset_id: str, where: MicrographsInPlace) -> Registered:
    """Register a file, or the images under a folder. Repeating it adds only what is new."""
    with caller.store.read() as db:
        access.subject(db, caller, Dataset, dataset_id, "manage")
        query = select(Micrograph.name, Micrograph.digest).filter_by(dataset_id=dataset_id)
        known = dict(db.execute(query).all())
    found = _images_under(in_place(caller, where.path), where.pattern)
    images, skipped = [], []
    for name, path in found.items():
        try:
            if image := _inspect_new(caller, name, path, known.get(name)):
                images.append(image)
        except InputError as error:
            skipped.append(str(error))
    if len(skipped) == len(found):
        raise InputError(skipped[0] if skipped else f"{where.path}: holds no matching micrographs")
    if images:
        with caller.store.write() as db:
            dataset = access.subject(db, caller, Dataset, dataset_id, "manage")
            rows = {r.name: r for r in db.scalars(select(Micrograph).filter_by(dataset=dataset))}
            for image in images:
                _store(db, dataset, rows.get(image.name), image, f"{dataset.folder}/{new_id()}")
            changes.micrographs_changed(db, dataset)
    unchanged = len(found) - len(images) - len(skipped)
    return Registered(added=len(images), unchanged=unchanged, skipped=skipped)


def list_micrographs(caller: Caller, dataset_id: str, search: Search) -> Page[MicrographView]:
    """List a dataset's micrographs by name. A pair's other exposure shows as its `pair_id`."""
    query = select(Micrograph).filter_by(dataset_id=dataset_id, pair_of_id=None)
    query = query.where(Micrograph.name.icontains(search.q, autoescape=True))
    with caller.store.read() as db:
        access.subject(db, caller, Dataset, dataset_id)
        return page_of(db, query.order_by(Micrograph.name), search, lambda rows: _views(db, rows))


def get_micrograph(caller: Caller, micrograph_id: str) -> MicrographView:
    """Return one micrograph."""
    with caller.store.read() as db:
        return _views(db, [access.micrograph(db, caller, micrograph_id)])[0]


def micrograph_file(caller: Caller, micrograph_id: str) -> tuple[Path, str]:
    """Return a micrograph's image file, and the name it came under."""
    with caller.store.read() as db:
        row = access.micrograph(db, caller, micrograph_id)
    return image_path(caller.store, row), Path(row.name).name


def delete_micrograph(caller: Caller, micrograph_id: str) -> None:
    """Remove a micrograph and its other exposure. Data registered in place is left alone."""
    with caller.store.write() as db:
        row = access.micrograph(db, caller, micrograph_id, "manage")
        changes.micrographs_changed(db, row.dataset)
        for each in [*db.scalars(select(Micrograph).filter_by(pair_of_id=row.id)), row]:
            db.discard(each.folder)
            db.delete(each)


def _images_under(path: Path, pattern: str) -> dict[str, Path]:
    """Name images by their paths below `path`. Links to folders are not followed."""
    if not path.is_dir():
        return {path.name: path}
    images = {
        file.relative_to(path).as_posix(): file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in MICROGRAPH_SUFFIXES
    }
    return {
        name: file
        for name, file in images.items()
        if fnmatch(name, pattern) and not any(map(is_litter, name.split("/")))
    }


def _inspect_new(caller: Caller, name: str, path: Path, known_digest: str | None) -> _Image | None:
    confine(path, caller.store.settings.data_roots)
    with suppress(ValidationError, OSError):
        status = path.stat()
        digest = f"{path}:{status.st_size}:{status.st_mtime_ns}"
        if digest == known_digest:
            return None
        if known_digest and not known_digest.startswith(f"{path}:"):
            raise InputError(_NAME_TAKEN.format(name))
        if path.is_file():
            return _Image(_NAMES.validate_python(name), inspect_micrograph(path), digest, str(path))
    raise InputError(f"{name!r}: not a readable file with a printable name")


def _store(
    db: Transaction, dataset: Dataset, row: Micrograph | None, image: _Image, folder: str
) -> Micrograph:
    if row is None:
        row = Micrograph(dataset_id=dataset.id, name=image.name)
        db.add(row)
    else:
        db.discard(row.folder, being_read=True)
    row.width, row.height = image.info.shape
    row.pixel_size_angstrom = image.info.pixel_size_angstrom
    row.folder, row.digest, row.in_place_path = folder, image.digest, image.in_place_path
    return row


def _named(db: Session, dataset: Dataset, name: str) -> Micrograph | None:
    return db.scalar(select(Micrograph).filter_by(dataset_id=dataset.id, name=name))


def _partner(db: Session, dataset: Dataset, name: str, row: Micrograph | None) -> str:
    partner = _named(db, dataset, name)
    if partner is None or partner.pair_of_id or partner is row:
        raise ConflictError(f"There is no other micrograph named {name!r} to pair with.", "pair_of")
    taken = Micrograph.pair_of_id.in_([partner.id, row.id] if row else [partner.id])
    if any(other is not row for other in db.scalars(select(Micrograph).where(taken))):
        raise ConflictError("One of the two already belongs to another pair.", "pair_of")
    return partner.id


def _views(db: Session, rows: Sequence[Micrograph]) -> list[MicrographView]:
    paired = select(Micrograph.pair_of_id, Micrograph.id).where(
        Micrograph.pair_of_id.in_([row.id for row in rows])
    )
    pairs = dict(db.execute(paired).all())
    return [
        view_of(
            MicrographView,
            row,
            is_in_place=row.in_place_path is not None,
            pair_id=pairs.get(row.id, row.pair_of_id),
        )
        for row in rows
    ]

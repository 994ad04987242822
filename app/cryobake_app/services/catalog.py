"""A dataset's micrographs, in the forms that the library takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Protocol

from sqlalchemy import select

from cryobake.formats.paths import confine
from cryobake.models import Shape
from cryobake_app.store.database import Store
from cryobake_app.store.tables import Dataset, Micrograph

CTF_FILE = "micrographs.star"


class Located(Protocol):
    """What it takes to find a micrograph's image."""

    @property
    def name(self) -> str: ...
    @property
    def folder(self) -> str: ...
    @property
    def in_place_path(self) -> str | None: ...


class _Paths(Mapping[str, Path]):
    """Checks each path as it is asked for, since a link may have come to lead out of the roots."""

    def __init__(self, store: Store, rows: Mapping[str, Located]) -> None:
        self._store, self._rows = store, rows

    def __getitem__(self, name: str) -> Path:
        return image_path(self._store, self._rows[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


@dataclass(frozen=True, eq=False)
class Catalog:
    """The micrographs that are picked and scored, which leaves out second exposures."""

    store: Store
    ids: dict[str, str]
    """By name, in order of name."""
    shapes: dict[str, Shape]
    pixel_size_angstrom: float | None
    """What the headers say, if they agree."""
    paths: Mapping[str, Path]

    @cached_property
    def names(self) -> dict[str, str]:
        """By id."""
        return {id: name for name, id in self.ids.items()}


def catalog_of(store: Store, dataset: Dataset) -> Catalog:
    """Return a dataset's catalog. Call it outside any transaction."""
    return _catalog(store, dataset.id, dataset.revision)


def stored_name(name: str) -> str:
    """Return what an uploaded micrograph is called in its folder."""
    return "image" + Path(name).suffix.lower()


def image_path(store: Store, micrograph: Located) -> Path:
    """Return where a micrograph's image is."""
    if micrograph.in_place_path:
        return confine(Path(micrograph.in_place_path), store.settings.data_roots)
    return store.files.path(f"{micrograph.folder}/{stored_name(micrograph.name)}")


def ctf_path(store: Store, dataset: Dataset) -> Path | None:
    """Return the STAR file of a dataset's CTFs, if it has one."""
    return store.files.path(dataset.ctf_folder) / CTF_FILE if dataset.ctf_folder else None


@lru_cache(maxsize=8)
def _catalog(store: Store, dataset_id: str, revision: int) -> Catalog:
    scored = Micrograph.dataset_id == dataset_id, Micrograph.pair_of_id.is_(None)
    with store.read() as db:
        rows = db.execute(select(*Micrograph.__table__.columns).where(*scored)).all()
    rows = sorted(rows, key=lambda row: row.name)  # the databases' own orders differ
    sizes = {row.pixel_size_angstrom for row in rows}
    return Catalog(
        store,
        {row.name: row.id for row in rows},
        {row.name: Shape(row.width, row.height) for row in rows},
        sizes.pop() if len(sizes) == 1 else None,
        _Paths(store, {row.name: row for row in rows}),
    )

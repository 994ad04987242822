"""What a job's module is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import TypeAlias, TypeVar

from cryobake.models import Options
from cryobake.picks import PickSet
from cryobake.progress import Progress
from cryobake_app.services.catalog import Catalog, catalog_of, ctf_path
from cryobake_app.services.entry_picks import Loaded, load_entries
from cryobake_app.store.columns import Json
from cryobake_app.store.database import Store, Transaction
from cryobake_app.store.tables import Dataset, Entry, Job, Stack

Model = TypeVar("Model", bound=Options)

Save: TypeAlias = Callable[[Transaction, Job], Json]
"""Adds rows in the transaction that ends a job, and returns more for its result."""

_MOST_PARTS = 64


@dataclass(frozen=True)
class Done:
    """A finished job. What it wrote in its task's folder is kept with it."""

    result: Json = field(default_factory=dict)
    save: Save | None = None


@dataclass(frozen=True)
class Split:
    """A job that is to go on as parts, each of which `run_part` gets. Then `join` ends it."""

    parts: list[Json]


@dataclass(frozen=True)
class Task:
    """One attempt at a job, or at a part of one. Its rows are as they were at the start."""

    store: Store
    job: Job
    entries: dict[str, Entry]
    progress: Progress
    new_folder: Callable[[], Path]
    """Makes a staging folder, which a `Save` may keep."""
    folder: Path
    """Empty, for the files of the result."""

    def options(self, model: type[Model]) -> Model:
        """Return those of the job's options that `model` has."""
        given = self.job.options
        return model.model_validate({n: given[n] for n in model.model_fields if n in given})

    @property
    def dataset(self) -> Dataset:
        assert self.job.dataset is not None
        return self.job.dataset

    @property
    def stack(self) -> Stack:
        assert self.job.stack is not None
        return self.job.stack

    @cached_property
    def catalog(self) -> Catalog:
        return catalog_of(self.store, self.dataset)

    @property
    def ctfs(self) -> Path | None:
        return ctf_path(self.store, self.dataset)

    @cached_property
    def loaded(self) -> dict[str, Loaded]:
        """The job's pick sets, by name."""
        self.progress(0, "Loading the picks")
        return load_entries(self.catalog, self.entries)

    @cached_property
    def sets(self) -> dict[str, PickSet]:
        """Their picks alone."""
        return {name: each.particles for name, each in self.loaded.items()}

    def parts_for(self, pixels: int) -> int:
        """Return into how many parts work on `pixels` should split. Only Celery shares it out."""
        wanted = ceil(pixels / self.store.settings.part_pixels)
        return max(1, min(wanted, _MOST_PARTS)) if self.store.broker else 1

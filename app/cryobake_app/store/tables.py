"""The database's tables. A `folder` is a path under the data directory, made of ids alone."""

from datetime import datetime
from typing import Annotated

from sqlalchemy import JSON, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from cryobake.models import Shape
from cryobake_app.store.columns import Json, Row


def _part_of(table: str) -> ForeignKey:
    return ForeignKey(f"{table}.id", ondelete="CASCADE")


Revision = Annotated[int, mapped_column(default=0)]
"""Goes up with every change that outdates results."""


class User(Row):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    is_admin: Mapped[bool] = mapped_column(default=False)
    is_active: Mapped[bool] = mapped_column(default=True)

    @property
    def has_password(self) -> bool:
        return self.password_hash is not None


class Owned(Row):
    """A row that belongs to a user."""

    __abstract__ = True

    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id"), index=True)


class Credential(Owned):
    """A browser session, an API token, a sign-in link or an invitation, as its hash."""

    __tablename__ = "credentials"

    kind: Mapped[str]
    name: Mapped[str] = mapped_column(default="")
    digest: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime | None]

    owner: Mapped[User] = relationship(lazy="joined")


class SignInAttempt(Row):
    """A recent try at a password that has not succeeded."""

    __tablename__ = "sign_in_attempts"

    name: Mapped[str]
    address: Mapped[str]


class Dataset(Owned):
    __tablename__ = "datasets"

    name: Mapped[str]
    description: Mapped[str]
    visibility: Mapped[str]
    particle_diameter_px: Mapped[float]
    pixel_size_angstrom: Mapped[float | None]
    ctf_folder: Mapped[str | None]
    revision: Mapped[Revision]

    owner: Mapped[User] = relationship(lazy="joined")
    bakeoff: Mapped["Bakeoff | None"] = relationship(cascade="all, delete-orphan", lazy="joined")

    @property
    def folder(self) -> str:
        return f"datasets/{self.id}"


class Bakeoff(Row):
    """The terms on which a dataset takes submissions."""

    __tablename__ = "bakeoffs"

    dataset_id: Mapped[str] = mapped_column(_part_of("datasets"), unique=True)
    instructions: Mapped[str]
    rules: Mapped[Json]
    deadline: Mapped[datetime | None]
    submission_limit: Mapped[int | None]


class Micrograph(Row):
    __tablename__ = "micrographs"
    __table_args__ = (UniqueConstraint("dataset_id", "name"),)

    dataset_id: Mapped[str] = mapped_column(_part_of("datasets"))
    name: Mapped[str]
    width: Mapped[int]
    height: Mapped[int]
    pixel_size_angstrom: Mapped[float | None]
    folder: Mapped[str]
    """Holds the uploaded image and its previews. Another image gets another folder."""
    digest: Mapped[str]
    in_place_path: Mapped[str | None]
    pair_of_id: Mapped[str | None] = mapped_column(
        ForeignKey("micrographs.id", ondelete="SET NULL"), index=True
    )
    """Set on the other exposure of a defocus pair, which is shown but never picked or scored."""

    dataset: Mapped[Dataset] = relationship()

    @property
    def shape(self) -> Shape:
        return Shape(self.width, self.height)


class Entry(Owned):
    """A named pick set on a dataset."""

    __tablename__ = "pick_sets"
    __table_args__ = (UniqueConstraint("dataset_id", "name"),)

    dataset_id: Mapped[str] = mapped_column(_part_of("datasets"))
    name: Mapped[str]
    description: Mapped[str] = mapped_column(default="")
    origin: Mapped[str]
    is_draft: Mapped[bool] = mapped_column(default=False)
    is_reference: Mapped[bool] = mapped_column(default=False)
    is_hidden: Mapped[bool] = mapped_column(default=False)
    series: Mapped[str]
    """The name of the first version, which is the name that later ones are uploaded under."""
    version: Mapped[int] = mapped_column(default=1)
    submitted_at: Mapped[datetime | None]
    """When it entered the dataset's bakeoff, after which it cannot change."""
    source_ids: Mapped[list[str]] = mapped_column(JSON, default=list)
    """The sets it was made from. Hiding one of them hides it too."""
    table_folder: Mapped[str]
    """The picks as they were read: under the source's micrograph names, and uncorrected."""
    picks: Mapped[int]
    is_scored: Mapped[bool]
    report: Mapped[Json | None] = mapped_column(deferred=True)
    frame_state: Mapped[str] = mapped_column(default="fits")
    frame_verdict: Mapped[Json | None]
    correction: Mapped[Json | None]
    job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"))
    revision: Mapped[Revision]

    owner: Mapped[User] = relationship(lazy="joined")
    dataset: Mapped[Dataset] = relationship()

    @property
    def folder(self) -> str:
        return f"datasets/{self.dataset_id}/{self.id}"


class Original(Row):
    """A file that was uploaded for a pick set, kept as it came."""

    __tablename__ = "originals"

    entry_id: Mapped[str] = mapped_column(_part_of("pick_sets"), index=True)
    filename: Mapped[str]
    digest: Mapped[str]
    folder: Mapped[str]

    entry: Mapped[Entry] = relationship()


class Sheet(Row):
    """What was picked by hand on one micrograph. It replaces the entry's table there."""

    __tablename__ = "sheets"
    __table_args__ = (UniqueConstraint("entry_id", "micrograph_id"),)

    entry_id: Mapped[str] = mapped_column(_part_of("pick_sets"))
    micrograph_id: Mapped[str] = mapped_column(_part_of("micrographs"), index=True)
    content: Mapped[Json]
    revision: Mapped[Revision]


class Stack(Owned):
    """Particle images, with whatever describes them."""

    __tablename__ = "stacks"
    __table_args__ = (UniqueConstraint("owner_id", "name"),)

    name: Mapped[str]
    description: Mapped[str] = mapped_column(default="")
    visibility: Mapped[str] = mapped_column(default="private")
    files_folder: Mapped[str | None]
    digest: Mapped[str | None]
    in_place_path: Mapped[str | None]
    summary: Mapped[Json | None]
    """What the files hold; None until they have been read since they last changed."""
    revision: Mapped[Revision]

    owner: Mapped[User] = relationship(lazy="joined")

    @property
    def folder(self) -> str:
        return f"stacks/{self.id}"


class Job(Owned):
    """Work on a dataset or a stack. `queue.py` makes every change of state."""

    __tablename__ = "jobs"

    kind: Mapped[str]
    lane: Mapped[str]
    dataset_id: Mapped[str | None] = mapped_column(_part_of("datasets"), index=True)
    stack_id: Mapped[str | None] = mapped_column(_part_of("stacks"), index=True)
    parent_id: Mapped[str | None] = mapped_column(_part_of("jobs"), index=True)
    """Set on one part of a job that was split."""
    is_private: Mapped[bool] = mapped_column(default=False)
    """Whether it reads a draft or a hidden set, so that others may not see it."""
    options: Mapped[Json]
    entry_ids: Mapped[Json] = mapped_column(default=dict)
    """The pick sets it reads, by the names that they had when it was asked for."""
    inputs: Mapped[Json | None]
    version: Mapped[str | None]
    state: Mapped[str] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    step: Mapped[str] = mapped_column(default="")
    result: Mapped[Json | None] = mapped_column(deferred=True)
    error: Mapped[str | None]
    folder: Mapped[str | None]
    attempt: Mapped[int] = mapped_column(default=0)
    """Goes up with each claim. Only the latest claim may write."""
    crashes: Mapped[int] = mapped_column(default=0)
    lease_until: Mapped[datetime | None]
    is_waiting: Mapped[bool] = mapped_column(default=False)
    """Whether it is waiting for its parts."""
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    owner: Mapped[User] = relationship(lazy="joined")
    dataset: Mapped[Dataset | None] = relationship()
    stack: Mapped[Stack | None] = relationship()

    @property
    def subject(self) -> Dataset | Stack:
        subject = self.dataset if self.dataset_id else self.stack
        assert subject is not None
        return subject


class Trash(Row):
    """A folder that no row names any more. Nothing else is ever deleted from the store."""

    __tablename__ = "trash"

    folder: Mapped[str]
    due_at: Mapped[datetime]

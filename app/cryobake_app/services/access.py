"""Who may see and do what. No other module decides.

- The public reads what is public, and never writes.
- Anyone signed in who can see a dataset or stack may add pick sets to it and run jobs on it.
- Its owner and the administrators manage it: its files, settings, references and deletion.
- Only its owner edits a pick set. A draft is its owner's alone, and a hidden set is also shown to
  those who manage the dataset. A job that reads either is shown to its owner alone.
- Administrators see everything.

What a caller may not see is reported as not existing.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from sqlalchemy import ColumnElement, Select, and_, or_, select, true
from sqlalchemy.orm import Session

from cryobake_app.services.problems import ForbiddenError, NotFoundError, NotSignedInError
from cryobake_app.store.database import Store
from cryobake_app.store.tables import Dataset, Entry, Job, Micrograph, Stack, User

Need: TypeAlias = Literal["read", "contribute", "manage"]
Subject = TypeVar("Subject", Dataset, Stack)
Found = TypeVar("Found")

OPEN_ENTRIES = and_(~Entry.is_draft, ~Entry.is_hidden)
"""The pick sets that everyone who sees their dataset sees."""


@dataclass(frozen=True)
class Caller:
    """Whoever is asking, and the store that they are asking of."""

    store: Store
    user: User | None

    @property
    def me(self) -> User:
        """The user, who must be signed in."""
        if self.user is None:
            raise NotSignedInError("Sign in, or send an API token.")
        return self.user

    @property
    def signed_in(self) -> "Caller":
        """The same caller, who must be signed in."""
        return Caller(self.store, self.me)

    @property
    def is_admin(self) -> bool:
        return self.user is not None and self.user.is_admin

    def require_admin(self) -> None:
        if not self.me.is_admin:
            raise ForbiddenError("Only an administrator can do this.")

    def owns(self, thing: Dataset | Stack | Entry | Job) -> bool:
        return self.user is not None and thing.owner_id == self.user.id

    def manages(self, subject: Dataset | Stack) -> bool:
        return self.is_admin or self.owns(subject)

    def may_delete(self, entry: Entry) -> bool:
        """A submission's owner may not, since that would undo the submission limit."""
        return self.manages(entry.dataset) or (self.owns(entry) and entry.submitted_at is None)

    def manages_job(self, job: Job) -> bool:
        return self.owns(job) or self.manages(job.subject)


def subjects_seen(caller: Caller, table: type[Subject]) -> ColumnElement[bool]:
    """Select the datasets or stacks that the caller may see."""
    if caller.user is None:
        return table.visibility == "public"
    if caller.is_admin:
        return true()
    return or_(table.visibility != "private", table.owner_id == caller.user.id)


def entries_seen(caller: Caller) -> ColumnElement[bool]:
    """Select the pick sets that the caller may see, of a dataset that they may see."""
    if caller.user is None:
        return OPEN_ENTRIES
    if caller.is_admin:
        return true()
    organised = and_(~Entry.is_draft, Entry.dataset.has(owner_id=caller.user.id))
    return or_(OPEN_ENTRIES, Entry.owner_id == caller.user.id, organised)


def jobs_seen(caller: Caller) -> ColumnElement[bool]:
    """Select the jobs that the caller may see."""
    in_sight = or_(
        Job.dataset.has(subjects_seen(caller, Dataset)), Job.stack.has(subjects_seen(caller, Stack))
    )
    own = [Job.owner_id == caller.user.id] if caller.user else []
    shared = true() if caller.is_admin else or_(~Job.is_private, *own)
    return and_(Job.parent_id.is_(None), in_sight, shared)


def subject(
    db: Session, caller: Caller, table: type[Subject], id: str, need: Need = "read"
) -> Subject:
    """Return a dataset or stack with which the caller may do `need`."""
    noun = table.__name__.lower()
    query = select(table).where(table.id == id, subjects_seen(caller, table))
    found = _one(db, caller, query, noun, writes=need != "read")
    if need == "manage" and not caller.manages(found):
        raise ForbiddenError(f"Only its owner or an administrator can change this {noun}.")
    return found


def micrograph(db: Session, caller: Caller, id: str, need: Need = "read") -> Micrograph:
    """Return a micrograph on whose dataset the caller may do `need`."""
    in_sight = Micrograph.dataset.has(subjects_seen(caller, Dataset))
    query = select(Micrograph).where(Micrograph.id == id, in_sight)
    found = _one(db, caller, query, "micrograph", writes=need != "read")
    subject(db, caller, Dataset, found.dataset_id, need)
    return found


def entry(
    db: Session, caller: Caller, id: str, need: Literal["read", "edit", "delete", "manage"] = "read"
) -> Entry:
    """Return a pick set that the caller may read, edit, delete, or manage as a reference."""
    in_sight = Entry.dataset.has(subjects_seen(caller, Dataset))
    query = select(Entry).where(Entry.id == id, in_sight, entries_seen(caller))
    found = _one(db, caller, query, "pick set", writes=need != "read")
    if need == "edit" and not caller.owns(found):
        raise ForbiddenError("Only its owner can change a pick set. You can make your own copy.")
    if need == "delete" and not caller.may_delete(found):
        who = "the dataset's owner" if found.submitted_at else "its owner or the dataset's"
        raise ForbiddenError(f"Only {who} can delete this pick set.")
    if need == "manage":
        subject(db, caller, Dataset, found.dataset_id, "manage")
    return found


def job(db: Session, caller: Caller, id: str, need: Literal["read", "manage"] = "read") -> Job:
    """Return a job that the caller may read, or cancel, retry and delete."""
    query = select(Job).where(Job.id == id, jobs_seen(caller))
    found = _one(db, caller, query, "job", writes=need != "read")
    if need == "manage" and not caller.manages_job(found):
        raise ForbiddenError("Only whoever started a job, or owns its data, can change it.")
    return found


def _one(db: Session, caller: Caller, query: Select[Found], noun: str, *, writes: bool) -> Found:
    found = db.scalar(query)
    if caller.user is None and (writes or found is None):
        raise NotSignedInError("Sign in, or send an API token.")
    if found is None:
        raise NotFoundError(f"There is no such {noun}, or it is not shared with you.")
    return found

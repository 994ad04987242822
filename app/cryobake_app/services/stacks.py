"""Particle stacks: uploaded whole, built up file by file, or registered where they lie."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from cryobake.errors import InputError
from cryobake.formats.archives import is_archive, unpack
from cryobake_app.schemas.common import InPlace, Page, Search
from cryobake_app.schemas.stacks import NewStack, StackChange, StackContents, StackView
from cryobake_app.services import access
from cryobake_app.services.access import Caller
from cryobake_app.services.listing import page_of, view_of
from cryobake_app.services.names import free_name
from cryobake_app.services.problems import ConflictError
from cryobake_app.services.stack_contents import Location
from cryobake_app.services.uploads import Upload, in_place
from cryobake_app.store.columns import new_id
from cryobake_app.store.database import Transaction
from cryobake_app.store.tables import Stack


def upload_stack(caller: Caller, name: str, filename: str, upload: Upload) -> StackView:
    """Store a stack or an archive as the caller's stack of this name, if it can be read whole."""
    file = upload.path.rename(upload.folder / Path(filename).name)
    with caller.store.files.staging() as unpacked:
        folder = upload.folder
        if is_archive(file):
            unpack(file, folder := unpacked)
            file.unlink()
        contents = _usable(Location(folder, [folder]), file.name)
        with caller.store.write(folder) as db:
            stack = _own(db, caller, name)
            if stack.digest != (digest := f"{upload.digest} {file.name}"):
                put_files(db, stack, contents, digest=digest, folder=db.keep(folder, stack.folder))
            return _view(caller, stack)


def register_stack(caller: Caller, name: str, where: InPlace) -> StackView:
    """Register a particle file, or a job's folder, as the caller's stack of this name."""
    path = in_place(caller, where.path)
    location = Location(path, caller.store.settings.data_roots)
    contents = _usable(location, path.name)
    status = location.particle_file().stat()
    with caller.store.write() as db:
        stack = _own(db, caller, name)
        if stack.digest != (digest := f"{path}:{status.st_size}:{status.st_mtime_ns}"):
            put_files(db, stack, contents, digest=digest, in_place_path=str(path))
        return _view(caller, stack)


def create_stack(caller: Caller, request: NewStack) -> StackView:
    """Make an empty stack, for `add_file`."""
    with caller.store.write() as db:
        if _named(db, caller.me.id, request.name):
            raise ConflictError("You already have a stack with this name.", "name")
        return _view(caller, new_stack(db, caller.me.id, request.name))


def add_file(caller: Caller, stack_id: str, path: str, upload: Upload) -> None:
    """Add or replace one of a stack's files."""
    with caller.store.write(upload.folder) as db:
        stack = access.subject(db, caller, Stack, stack_id, "manage")
        if stack.in_place_path:
            raise ConflictError("This stack is registered in place, so its files cannot change.")
        stack.files_folder = stack.files_folder or f"{stack.folder}/{new_id()}"
        stack.summary, stack.digest = None, None
        stack.revision += 1
        db.flush()
        try:
            db.files.move_in(upload.path, db.files.path(stack.files_folder) / path)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            raise ConflictError(f"{path}: a file and a folder would share a name.") from None


def list_stacks(caller: Caller, search: Search) -> Page[StackView]:
    """List the stacks that the caller may see, newest first."""
    named = Stack.name.icontains(search.q, autoescape=True)
    query = select(Stack).where(access.subjects_seen(caller, Stack), named)
    with caller.store.read() as db:
        ordered = query.order_by(Stack.created_at.desc())
        return page_of(db, ordered, search, lambda rows: [_view(caller, row) for row in rows])


def get_stack(caller: Caller, stack_id: str) -> StackView:
    """Return a stack, with what its files hold and which are still missing."""
    stack = require_stack(caller, stack_id, "read")
    if stack.summary is None and stack.files_folder:
        stack.summary = Location.of(caller.store, stack).contents().model_dump(mode="json")
        with caller.store.write() as db:
            if same := db.scalar(select(Stack).filter_by(id=stack.id, revision=stack.revision)):
                same.summary = stack.summary
    return _view(caller, stack)


def require_stack(caller: Caller, stack_id: str, need: access.Need) -> Stack:
    """Return the row of a stack with which the caller may do `need`."""
    with caller.store.read() as db:
        return access.subject(db, caller, Stack, stack_id, need)


def stack_folder(caller: Caller, stack_id: str) -> tuple[Path | None, str]:
    """Return the folder of a stack's files, unless they lie in place, and the stack's name."""
    stack = require_stack(caller, stack_id, "read")
    return caller.store.files.path(stack.files_folder) if stack.files_folder else None, stack.name


def change_stack(caller: Caller, stack_id: str, change: StackChange) -> StackView:
    """Rename, describe or share a stack."""
    with caller.store.write() as db:
        stack = access.subject(db, caller, Stack, stack_id, "manage")
        if change.name and _named(db, stack.owner_id, change.name) not in (None, stack):
            raise ConflictError("Its owner already has a stack with this name.", "name")
        for name, value in change.model_dump(exclude_none=True).items():
            setattr(stack, name, value)
        return _view(caller, stack)


def delete_stack(caller: Caller, stack_id: str) -> None:
    """Delete a stack with its jobs. Data registered in place is left alone."""
    with caller.store.write() as db:
        stack = access.subject(db, caller, Stack, stack_id, "manage")
        db.discard(stack.folder)
        db.delete(stack)


def new_stack(db: Session, owner_id: str, name: str) -> Stack:
    """Make a private, empty stack under `name` or the next free one."""
    stack = Stack(owner_id=owner_id, name=free_name(name, lambda each: _named(db, owner_id, each)))
    db.add(stack)
    db.flush()
    return stack


def put_files(
    db: Transaction,
    stack: Stack,
    contents: StackContents,
    *,
    digest: str | None = None,
    folder: str | None = None,
    in_place_path: str | None = None,
) -> None:
    """Give a stack other files: a kept folder, or a path in place."""
    db.discard(stack.files_folder, being_read=True)
    stack.files_folder, stack.in_place_path, stack.digest = folder, in_place_path, digest
    stack.summary = contents.model_dump(mode="json")
    stack.revision += 1


def _usable(location: Location, filename: str) -> StackContents:
    contents = location.contents()
    if (problem := contents.problem) is not None:
        raise InputError(problem if problem.startswith(filename) else f"{filename}: {problem}")
    return contents


def _named(db: Session, owner_id: str, name: str) -> Stack | None:
    return db.scalar(select(Stack).filter_by(owner_id=owner_id, name=name))


def _own(db: Session, caller: Caller, name: str) -> Stack:
    return _named(db, caller.me.id, name) or new_stack(db, caller.me.id, name)


def _view(caller: Caller, stack: Stack) -> StackView:
    return view_of(
        StackView,
        stack,
        owner=stack.owner.name,
        is_in_place=stack.in_place_path is not None,
        contents=stack.summary,
        can_contribute=caller.user is not None,
        can_manage=caller.manages(stack),
    )

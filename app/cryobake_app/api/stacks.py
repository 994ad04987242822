"""Particle stacks."""

from functools import partial
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import Query, Response

from cryobake_app.api.callers import Anyone, SignedIn
from cryobake_app.api.downloads import A_FILE, file_download, zip_download
from cryobake_app.api.routing import area
from cryobake_app.api.uploads import RAW_BODY, FileBody
from cryobake_app.schemas.common import FilePath, FileView, InPlace, Name, Page, Paging, Search
from cryobake_app.schemas.stacks import NewStack, StackChange, StackUpload, StackView
from cryobake_app.services import folders, stacks

router = area("stacks")


@router.get("/stacks")
def list_stacks(caller: Anyone, search: Annotated[Search, Query()]) -> Page[StackView]:
    """List the stacks that you may see, newest first."""
    return stacks.list_stacks(caller, search)


@router.put("/stacks/{stack}", openapi_extra=RAW_BODY)
async def upload_stack(
    caller: SignedIn, stack: Name, options: Annotated[StackUpload, Query()], body: FileBody
) -> StackView:
    """Store a stack, or an archive of a STAR or .cs file with its stacks.

    `stack` is a name here, and an id everywhere else. Your stack of that name is replaced.
    """
    return await body.into(partial(stacks.upload_stack, caller, stack, options.filename))


@router.put("/in-place/stacks/{name}")
def register_stack(caller: SignedIn, name: Name, body: InPlace) -> StackView:
    """Register a particle file, or a job's folder, that is on the server's disks."""
    return stacks.register_stack(caller, name, body)


@router.post("/stacks", status_code=201)
def create_stack(caller: SignedIn, body: NewStack) -> StackView:
    """Make an empty stack, to fill file by file."""
    return stacks.create_stack(caller, body)


@router.get("/stacks/{stack}")
def get_stack(caller: Anyone, stack: str) -> StackView:
    """Say what a stack's files hold, and which are still missing."""
    return stacks.get_stack(caller, stack)


@router.patch("/stacks/{stack}")
def change_stack(caller: SignedIn, stack: str, body: StackChange) -> StackView:
    """Rename, describe or share a stack."""
    return stacks.change_stack(caller, stack, body)


@router.delete("/stacks/{stack}", status_code=204)
def delete_stack(caller: SignedIn, stack: str) -> None:
    """Delete a stack with its jobs. Data registered in place is left alone."""
    stacks.delete_stack(caller, stack)


@router.get("/stacks/{stack}/files")
def list_stack_files(
    caller: Anyone, stack: str, paging: Annotated[Paging, Query()]
) -> Page[FileView]:
    """List a stack's files, unless they lie in place."""
    return folders.list_files(stacks.stack_folder(caller, stack)[0], paging)


@router.put("/stacks/{stack}/files/{path:path}", status_code=204, openapi_extra=RAW_BODY)
async def upload_stack_file(caller: SignedIn, stack: str, path: FilePath, body: FileBody) -> None:
    """Add or replace one file, under its path in the project."""
    await run_sync(stacks.require_stack, caller, stack, "manage")
    await body.into(partial(stacks.add_file, caller, stack, path))


@router.get("/stacks/{stack}/files/{path:path}", **A_FILE)
def download_stack_file(caller: Anyone, stack: str, path: FilePath) -> Response:
    """Download one of a stack's files."""
    return file_download(folders.file_in(stacks.stack_folder(caller, stack)[0], path))


@router.get("/stacks/{stack}/archive", **A_FILE)
def download_stack(caller: Anyone, stack: str) -> Response:
    """Download all of a stack's files as a zip."""
    return zip_download(*stacks.stack_folder(caller, stack))

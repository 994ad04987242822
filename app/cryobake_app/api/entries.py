"""Pick sets."""

from contextlib import ExitStack
from functools import partial
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import Query, Response
from starlette.background import BackgroundTask

from cryobake_app.api.callers import Anyone, SignedIn
from cryobake_app.api.downloads import A_FILE, file_download
from cryobake_app.api.routing import area
from cryobake_app.api.uploads import RAW_BODY, FileBody
from cryobake_app.schemas import entries as schemas
from cryobake_app.schemas.common import Name, Page, Search
from cryobake_app.schemas.entries import EntryDetail, EntryView
from cryobake_app.schemas.sheets import NewHandSet, VersionedSheet
from cryobake_app.services import (
    bakeoffs,
    datasets,
    entries,
    entry_exports,
    entry_imports,
    frames,
    sheets,
)

router = area("pick sets")


@router.get("/datasets/{dataset_id}/pick-sets")
def list_pick_sets(
    caller: Anyone, dataset_id: str, search: Annotated[Search, Query()]
) -> Page[EntryView]:
    """List a dataset's pick sets, oldest first."""
    return entries.list_entries(caller, dataset_id, search)


@router.put("/datasets/{dataset_id}/pick-sets/{name}", openapi_extra=RAW_BODY)
async def upload_pick_set(
    caller: SignedIn,
    dataset_id: str,
    name: Name,
    options: Annotated[schemas.EntryUpload, Query()],
    body: FileBody,
) -> EntryDetail:
    """Store a pick file, or a zip or tar of them, and say how it was read and whether it fits.

    If the dataset hosts a bakeoff, this submits it, unless it is a draft or a reference.
    """
    await run_sync(datasets.require_dataset, caller, dataset_id, entry_imports.need_of(options))
    return await body.into(partial(entry_imports.upload_entry, caller, dataset_id, name, options))


@router.put("/datasets/{dataset_id}/in-place/pick-sets/{name}")
def register_pick_set(
    caller: SignedIn, dataset_id: str, name: Name, body: schemas.EntryInPlace
) -> EntryDetail:
    """Read a pick file or folder that is on the server's disks."""
    return entry_imports.register_entry(caller, dataset_id, name, body)


@router.get("/pick-sets/{pick_set_id}")
def get_pick_set(caller: Anyone, pick_set_id: str) -> EntryDetail:
    """Describe a pick set."""
    return entries.get_entry(caller, pick_set_id)


@router.patch("/pick-sets/{pick_set_id}")
def change_pick_set(caller: SignedIn, pick_set_id: str, body: schemas.EntryChange) -> EntryDetail:
    """Rename your pick set, or describe its method."""
    return entries.change_entry(caller, pick_set_id, body)


@router.delete("/pick-sets/{pick_set_id}", status_code=204)
def delete_pick_set(caller: SignedIn, pick_set_id: str) -> None:
    """Delete a pick set."""
    entries.delete_entry(caller, pick_set_id)


@router.post("/pick-sets/{pick_set_id}/submission")
def submit_pick_set(caller: SignedIn, pick_set_id: str) -> EntryDetail:
    """Show your draft to others and, if the dataset hosts a bakeoff, enter it in that."""
    bakeoffs.submit_entry(caller, pick_set_id)
    return entries.get_entry(caller, pick_set_id)


@router.put("/pick-sets/{pick_set_id}/role")
def set_role(caller: SignedIn, pick_set_id: str, body: schemas.Role) -> EntryDetail:
    """Make a pick set a reference or not, and hidden or not."""
    return entries.set_role(caller, pick_set_id, body)


@router.post("/pick-sets/{pick_set_id}/frame")
def decide_frame(caller: SignedIn, pick_set_id: str, body: schemas.FrameDecision) -> EntryDetail:
    """Answer the frame check: accept its correction, or insist on the picks as they came."""
    frames.decide(caller, pick_set_id, body)
    return entries.get_entry(caller, pick_set_id)


@router.get("/pick-sets/{pick_set_id}/export", **A_FILE)
def export_pick_set(
    caller: Anyone, pick_set_id: str, options: Annotated[schemas.ExportOptions, Query()]
) -> Response:
    """Download the picks, corrected and edited, in any format."""
    with ExitStack() as stack:
        folder = stack.enter_context(caller.store.files.staging())
        response = file_download(*entry_exports.export_entry(caller, pick_set_id, options, folder))
        response.background = BackgroundTask(stack.pop_all().close)
    return response


@router.get("/pick-sets/{pick_set_id}/originals/{original_id}", **A_FILE)
def download_original(caller: Anyone, pick_set_id: str, original_id: str) -> Response:
    """Download a file as it was uploaded."""
    return file_download(*entries.original_file(caller, pick_set_id, original_id))


@router.post("/datasets/{dataset_id}/pick-sets", status_code=201)
def create_pick_set(caller: SignedIn, dataset_id: str, body: NewHandSet) -> EntryDetail:
    """Start a draft to pick by hand: empty, or a copy of any set that you can see."""
    return sheets.create_hand_set(caller, dataset_id, body)


@router.get("/pick-sets/{pick_set_id}/micrographs/{micrograph_id}")
def get_sheet(caller: Anyone, pick_set_id: str, micrograph_id: str) -> VersionedSheet:
    """Give a set's picks, rejected candidates and masks on one micrograph."""
    return sheets.get_sheet(caller, pick_set_id, micrograph_id)


@router.put("/pick-sets/{pick_set_id}/micrographs/{micrograph_id}")
def save_sheet(
    caller: SignedIn, pick_set_id: str, micrograph_id: str, body: VersionedSheet
) -> VersionedSheet:
    """Replace your set on one micrograph. It is a conflict if `version` is not the latest."""
    return sheets.save_sheet(caller, pick_set_id, micrograph_id, body)

"""Datasets and their micrographs."""

from functools import partial
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import Query, Response

from cryobake_app.api.callers import Anyone, SignedIn
from cryobake_app.api.downloads import A_FILE, file_download
from cryobake_app.api.routing import area
from cryobake_app.api.uploads import RAW_BODY, FileBody
from cryobake_app.schemas import datasets as schemas
from cryobake_app.schemas.common import FilePath, Page, Search
from cryobake_app.schemas.datasets import DatasetView, MicrographView
from cryobake_app.services import datasets, micrographs

router = area("datasets")


@router.get("/datasets")
def list_datasets(caller: Anyone, search: Annotated[Search, Query()]) -> Page[DatasetView]:
    """List the datasets that you may see, newest first."""
    return datasets.list_datasets(caller, search)


@router.post("/datasets", status_code=201)
def create_dataset(caller: SignedIn, body: schemas.NewDataset) -> DatasetView:
    """Make an empty dataset."""
    return datasets.create_dataset(caller, body)


@router.get("/datasets/{dataset_id}")
def get_dataset(caller: Anyone, dataset_id: str) -> DatasetView:
    """Describe a dataset."""
    return datasets.get_dataset(caller, dataset_id)


@router.patch("/datasets/{dataset_id}")
def change_dataset(caller: SignedIn, dataset_id: str, body: schemas.DatasetChange) -> DatasetView:
    """Change or share a dataset."""
    return datasets.change_dataset(caller, dataset_id, body)


@router.delete("/datasets/{dataset_id}", status_code=204)
def delete_dataset(caller: SignedIn, dataset_id: str) -> None:
    """Delete a dataset with its pick sets and jobs. Data registered in place is left alone."""
    datasets.delete_dataset(caller, dataset_id)


@router.put("/datasets/{dataset_id}/ctfs", openapi_extra=RAW_BODY)
async def upload_ctfs(caller: SignedIn, dataset_id: str, body: FileBody) -> DatasetView:
    """Give the micrographs their CTFs, from RELION's micrographs_ctf.star."""
    await run_sync(datasets.require_dataset, caller, dataset_id, "manage")
    return await body.into(partial(datasets.set_ctfs, caller, dataset_id))


@router.get("/datasets/{dataset_id}/micrographs")
def list_micrographs(
    caller: Anyone, dataset_id: str, search: Annotated[Search, Query()]
) -> Page[MicrographView]:
    """List a dataset's micrographs by name."""
    return micrographs.list_micrographs(caller, dataset_id, search)


@router.put("/datasets/{dataset_id}/micrographs/{name:path}", openapi_extra=RAW_BODY)
async def upload_micrograph(
    caller: SignedIn,
    dataset_id: str,
    name: FilePath,
    body: FileBody,
    options: Annotated[schemas.MicrographUpload, Query()],
) -> MicrographView:
    """Add or replace an MRC, TIFF, PNG or JPEG micrograph. Sending it again changes nothing."""
    await run_sync(datasets.require_dataset, caller, dataset_id, "manage")
    store = partial(micrographs.upload_micrograph, caller, dataset_id, name, options)
    return await body.into(store)


@router.post("/datasets/{dataset_id}/in-place/micrographs")
def register_micrographs(
    caller: SignedIn, dataset_id: str, body: schemas.MicrographsInPlace
) -> schemas.Registered:
    """Add micrographs that are on the server's disks. Repeating it adds only what is new."""
    return micrographs.register_micrographs(caller, dataset_id, body)


@router.get("/micrographs/{micrograph_id}")
def get_micrograph(caller: Anyone, micrograph_id: str) -> MicrographView:
    """Describe a micrograph."""
    return micrographs.get_micrograph(caller, micrograph_id)


@router.get("/micrographs/{micrograph_id}/file", **A_FILE)
def download_micrograph(caller: Anyone, micrograph_id: str) -> Response:
    """Download a micrograph as it came."""
    return file_download(*micrographs.micrograph_file(caller, micrograph_id))


@router.delete("/micrographs/{micrograph_id}", status_code=204)
def delete_micrograph(caller: SignedIn, micrograph_id: str) -> None:
    """Remove a micrograph and its other exposure."""
    micrographs.delete_micrograph(caller, micrograph_id)

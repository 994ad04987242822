"""The pages of datasets and their pick sets."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from cryobake_app.schemas.common import EVERYTHING, Search
from cryobake_app.schemas.jobs import JobFilter
from cryobake_app.services import bakeoffs, datasets, entries, jobs, micrographs
from cryobake_app.web.rendering import Visit

router = APIRouter()

Words = Annotated[str, Query(max_length=200)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


@router.get("/")
def home_page(visit: Visit, q: Words = "", offset: Offset = 0) -> Response:
    found = datasets.list_datasets(visit.caller, Search(q=q, offset=offset, limit=30))
    return visit.page("datasets.html", datasets=found)


@router.get("/datasets/{dataset_id}")
def dataset_page(visit: Visit, dataset_id: str, offset: Offset = 0) -> Response:
    caller = visit.caller
    return visit.page(
        "dataset/pick_sets.html",
        dataset=datasets.get_dataset(caller, dataset_id),
        entries=entries.list_entries(caller, dataset_id, Search(offset=offset)),
        jobs=jobs.list_jobs(caller, JobFilter(dataset_id=dataset_id, limit=8)),
    )


@router.get("/datasets/{dataset_id}/micrographs")
def micrographs_page(visit: Visit, dataset_id: str, q: Words = "", offset: Offset = 0) -> Response:
    search = Search(q=q, offset=offset, limit=24)
    return visit.page(
        "dataset/micrographs.html",
        dataset=datasets.get_dataset(visit.caller, dataset_id),
        micrographs=micrographs.list_micrographs(visit.caller, dataset_id, search),
        has_roots=bool(visit.caller.store.settings.data_roots),
    )


@router.get("/datasets/{dataset_id}/bakeoff")
def bakeoff_page(visit: Visit, dataset_id: str) -> Response:
    dataset = datasets.get_dataset(visit.caller, dataset_id)
    bakeoff = bakeoffs.get_bakeoff(visit.caller, dataset_id) if dataset.hosts_bakeoff else None
    return visit.page("dataset/bakeoff.html", dataset=dataset, bakeoff=bakeoff)


@router.get("/datasets/{dataset_id}/settings")
def settings_page(visit: Visit, dataset_id: str) -> Response:
    datasets.require_dataset(visit.caller, dataset_id, "manage")
    dataset = datasets.get_dataset(visit.caller, dataset_id)
    return visit.page("dataset/settings.html", dataset=dataset)


@router.get("/datasets/{dataset_id}/viewer")
def viewer_page(visit: Visit, dataset_id: str, m: Words = "") -> Response:
    caller = visit.caller
    dataset = datasets.get_dataset(caller, dataset_id)
    first = micrographs.list_micrographs(caller, dataset_id, Search(limit=1)).items
    shown = [micrographs.get_micrograph(caller, m)] if m else first
    sets = entries.list_entries(caller, dataset_id, EVERYTHING).items
    setup = {
        "dataset": dataset.model_dump(mode="json"),
        "micrograph": shown[0].model_dump(mode="json") if shown else None,
        "sets": [entry.model_dump(mode="json", exclude={"description"}) for entry in sets],
    }
    choices = {"": "–"} | {entry.name: entry.name for entry in sets}
    return visit.page(
        "dataset/viewer.html", dataset=dataset, sets=sets, setup=setup, choices=choices
    )


@router.get("/pick-sets/{pick_set_id}")
def pick_set_page(visit: Visit, pick_set_id: str) -> Response:
    entry = entries.get_entry(visit.caller, pick_set_id)
    dataset = datasets.get_dataset(visit.caller, entry.dataset_id)
    matched = list(entry.report.matched.values())[:1] if entry.report else []
    search = Search(q="".join(matched)[-200:], limit=1)
    preview = micrographs.list_micrographs(visit.caller, dataset.id, search).items
    return visit.page("pick_set.html", entry=entry, dataset=dataset, preview=preview)

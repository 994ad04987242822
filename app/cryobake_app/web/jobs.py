"""The pages that start jobs, follow them, and show their results."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from cryobake_app.schemas.job_kinds import JOB_KINDS
from cryobake_app.schemas.jobs import JobFilter
from cryobake_app.services import datasets, jobs, stacks
from cryobake_app.services.problems import NotFoundError
from cryobake_app.web import job_forms, result_charts
from cryobake_app.web.datasets import Offset
from cryobake_app.web.rendering import Visit

router = APIRouter()

_RESULT_PAGES = {
    "comparison": "comparison",
    "class-means": "class_means",
    "classification": "class_means",
    "audit": "audit",
    "leaderboard": "leaderboard",
}


@router.get("/jobs")
def jobs_page(
    visit: Visit, offset: Offset = 0, dataset_id: Annotated[str | None, Query()] = None
) -> Response:
    wanted = JobFilter(dataset_id=dataset_id, offset=offset, limit=50)
    return visit.page("jobs.html", jobs=jobs.list_jobs(visit.caller, wanted))


@router.get("/{on}/{subject_id}/run/{name}")
def start_page(
    visit: Visit, on: Literal["datasets", "stacks"], subject_id: str, name: str
) -> Response:
    if (kind := JOB_KINDS.get(name)) is None or kind.on != on:
        raise NotFoundError("There is no such kind of job.")
    caller = visit.caller.signed_in
    subject = (datasets.get_dataset if on == "datasets" else stacks.get_stack)(caller, subject_id)
    controls = job_forms.controls(caller, name, subject, visit.request.query_params)
    return visit.page("start_job.html", name=name, kind=kind, subject=subject, controls=controls)


@router.get("/jobs/{job_id}")
def job_page(visit: Visit, job_id: str) -> Response:
    job = jobs.get_job(visit.caller, job_id)
    if job.result is None:
        return visit.page("job.html", job=job)
    template = f"results/{_RESULT_PAGES.get(job.kind, 'made')}.html"
    purities = jobs.audited_purities(visit.caller, job) if job.kind == "comparison" else {}
    return visit.page(template, job=job, result=job.result, charts=result_charts, purities=purities)


@router.get("/jobs/{job_id}/classes/{number}")
def class_page(visit: Visit, job_id: str, number: int) -> Response:
    job = jobs.get_job(visit.caller, job_id)
    numbers = [one["number"] for one in (job.result or {}).get("classes", ())]
    if number not in numbers:
        raise NotFoundError("This job has no such class.")
    index = numbers.index(number)
    return visit.page(
        "results/one_class.html", job=job, result=job.result, index=index, charts=result_charts
    )

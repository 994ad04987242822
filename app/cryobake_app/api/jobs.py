"""Starting jobs, watching them, and fetching what they made."""

from typing import Annotated, Any

from fastapi import Body, Query, Response

from cryobake.bakeoff.options import TableFormat, TableName
from cryobake_app.api.callers import Anyone, SignedIn
from cryobake_app.api.downloads import A_FILE, file_download, table_download, zip_download
from cryobake_app.api.routing import area
from cryobake_app.schemas.common import FilePath, FileView, Page, Paging
from cryobake_app.schemas.job_kinds import JOB_KINDS, JobKind
from cryobake_app.schemas.jobs import JobFilter, JobView
from cryobake_app.services import folders, job_starts, jobs

router = area("jobs")


def _add_start_route(name: str, kind: JobKind) -> None:
    def start(caller: SignedIn, id: str, body: Any) -> JobView:
        return job_starts.start_job(caller, name, id, body or kind.request())

    start.__annotations__["body"] = Annotated[kind.request, Body()]
    if not any(field.is_required() for field in kind.request.model_fields.values()):
        start.__defaults__ = (None,)  # the body may be left out
    router.post(
        f"/{kind.on}/{{id}}/{kind.route}",
        status_code=202,
        name=f"start_{name.replace('-', '_')}",
        description=f"{kind.summary}.",
    )(start)


for _name, _kind in JOB_KINDS.items():
    _add_start_route(_name, _kind)


@router.get("/jobs")
def list_jobs(caller: Anyone, wanted: Annotated[JobFilter, Query()]) -> Page[JobView]:
    """List the jobs that you may see, newest first and without their results."""
    return jobs.list_jobs(caller, wanted)


@router.get("/jobs/{job_id}")
def get_job(caller: Anyone, job_id: str) -> JobView:
    """Give a job's state and progress, and at the end its result or its error."""
    return jobs.get_job(caller, job_id)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(caller: SignedIn, job_id: str) -> JobView:
    """Stop a job that has not finished."""
    return jobs.cancel_job(caller, job_id)


@router.post("/jobs/{job_id}/retry", status_code=202)
def retry_job(caller: SignedIn, job_id: str) -> JobView:
    """Queue a failed or cancelled job again."""
    return job_starts.retry_job(caller, job_id)


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(caller: SignedIn, job_id: str) -> None:
    """Delete a job with its files. A pick set or stack that it made stays."""
    jobs.delete_job(caller, job_id)


@router.get("/jobs/{job_id}/files")
def list_job_files(
    caller: Anyone, job_id: str, paging: Annotated[Paging, Query()]
) -> Page[FileView]:
    """List the files that a job made."""
    return folders.list_files(jobs.job_folder(caller, job_id)[0], paging)


@router.get("/jobs/{job_id}/files/{path:path}", **A_FILE)
def download_job_file(caller: Anyone, job_id: str, path: FilePath) -> Response:
    """Download one of a job's files, such as `means.mrcs`."""
    return file_download(folders.file_in(jobs.job_folder(caller, job_id)[0], path))


@router.get("/jobs/{job_id}/archive", **A_FILE)
def download_job(caller: Anyone, job_id: str) -> Response:
    """Download all of a job's files as a zip."""
    return zip_download(*jobs.job_folder(caller, job_id))


@router.get("/jobs/{job_id}/tables/{table}", **A_FILE)
def download_table(
    caller: Anyone, job_id: str, table: TableName, format: TableFormat = "csv"
) -> Response:
    """Download one table of a comparison, with its rules stated."""
    return table_download(jobs.job_table(caller, job_id, table, format), table, format)

"""The pages of particle stacks."""

from fastapi import APIRouter, Response

from cryobake_app.schemas.common import Search
from cryobake_app.schemas.jobs import JobFilter
from cryobake_app.services import jobs, stacks
from cryobake_app.web.datasets import Offset, Words
from cryobake_app.web.rendering import Visit

router = APIRouter()


@router.get("/stacks")
def stacks_page(visit: Visit, q: Words = "", offset: Offset = 0) -> Response:
    return visit.page(
        "stacks.html",
        stacks=stacks.list_stacks(visit.caller, Search(q=q, offset=offset, limit=30)),
        has_roots=bool(visit.caller.store.settings.data_roots),
    )


@router.get("/stacks/{stack_id}")
def stack_page(visit: Visit, stack_id: str) -> Response:
    return visit.page(
        "stack.html",
        stack=stacks.get_stack(visit.caller, stack_id),
        jobs=jobs.list_jobs(visit.caller, JobFilter(stack_id=stack_id, limit=20)),
    )

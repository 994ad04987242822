"""Health, readiness and Prometheus metrics. They answer at the root as well as under the API."""

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    REGISTRY,
    CollectorRegistry,
    Gauge,
    generate_latest,
)

from cryobake_app.api.callers import SignedIn, TheStore
from cryobake_app.schemas.common import Problem
from cryobake_app.services import monitoring

router = APIRouter(
    tags=["monitoring"],
    responses={"default": {"model": Problem, "description": "The message says what is wrong."}},
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/health")
def get_health(store: TheStore) -> dict[str, str]:
    """Answer 200 once work can be taken."""
    if not monitoring.database_answers(store):
        raise HTTPException(503, "The database does not answer.")
    return {"status": "ok"}


@router.get("/ready")
def get_readiness(store: TheStore) -> dict[str, str]:
    """Answer 200 if the database and the broker answer and the disk has room."""
    if troubles := monitoring.troubles(store):
        raise HTTPException(503, " ".join(troubles))
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(caller: SignedIn) -> Response:
    """Give metrics in Prometheus's format. For administrators."""
    caller.require_admin()
    stored = CollectorRegistry()
    jobs = Gauge("cryobake_jobs", "Jobs by kind and state.", ["kind", "state"], registry=stored)
    for kind, state, count in monitoring.job_counts(caller.store):
        jobs.labels(kind, state).set(count)
    free = Gauge("cryobake_free_bytes", "Space left for the data directory.", registry=stored)
    free.set(monitoring.free_bytes(caller.store))
    body = generate_latest(REGISTRY) + generate_latest(stored)
    return Response(body, media_type=CONTENT_TYPE_LATEST)

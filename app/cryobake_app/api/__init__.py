"""The REST API: a router for each area, each a thin door to the services."""

from cryobake_app.api import (
    accounts,
    bakeoffs,
    class_pictures,
    datasets,
    entries,
    jobs,
    stacks,
    uploads,
    viewer,
)

_AREAS = (datasets, entries, viewer, bakeoffs, stacks, jobs, class_pictures, uploads, accounts)
ROUTERS = [area.router for area in _AREAS]

"""The pages. They only read: their forms write through the REST API, from small ES modules."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from cryobake_app.web import accounts, api_reference, datasets, jobs, stacks


def install(app: FastAPI) -> None:
    """Add the pages to the application."""
    for area in (datasets, stacks, jobs, accounts, api_reference):
        app.include_router(area.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__name__, "static")]))

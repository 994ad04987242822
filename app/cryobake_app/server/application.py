"""The ASGI application: the API and the pages, over one store."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from cryobake_app import api, web
from cryobake_app.api import monitoring
from cryobake_app.api.problems import EXPECTED, problem_of
from cryobake_app.api.routing import PREFIX
from cryobake_app.server.middleware import Envelope
from cryobake_app.services.problems import BusyError
from cryobake_app.store.database import Store
from cryobake_app.web.rendering import problem_page

_DESCRIPTION = """\
Send `Authorization: Bearer TOKEN`; what is public can be read without it. Files travel as raw
request bodies. Lists take `limit` and `offset`. Every error is a `Problem`.
"""


def create_app(store: Store) -> FastAPI:
    """Build the application. The store must have been migrated."""
    app = FastAPI(
        title="Cryobake",
        version=version("cryobake"),
        description=_DESCRIPTION,
        servers=[{"url": store.settings.root_path or "/"}],
        root_path_in_servers=False,
        docs_url=None,  # FastAPI's own pages load scripts from another host
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.store = store
    for router in api.ROUTERS:
        app.include_router(router)
    app.include_router(monitoring.router, prefix=PREFIX)
    app.include_router(monitoring.router, include_in_schema=False)
    web.install(app)
    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, _answer)
    app.add_middleware(Envelope, root_path=store.settings.root_path)
    return app


def _answer(request: Request, error: Exception) -> Response:
    status, problem = problem_of(error)
    in_api = request.url.path.removeprefix(request.scope["root_path"]).startswith("/api/")
    if not in_api and "text/html" in request.headers.get("Accept", ""):
        return problem_page(request, status, problem)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else getattr(error, "headers", None)
    if isinstance(error, BusyError):
        headers = {"Retry-After": "1"}
    return JSONResponse(problem.model_dump(), status, headers)

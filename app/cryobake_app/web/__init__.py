"""The pages."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse

from cryobake_app.schemas.common import Problem


def install(app: FastAPI) -> None:
    """Add the pages to the application."""


def problem_page(request: Request, status: int, problem: Problem) -> Response:
    """Answer a browser whose request has failed."""
    return PlainTextResponse(problem.message, status)

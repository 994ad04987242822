"""What every router of the API shares."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.types import Message

from cryobake_app.schemas.common import Problem
from cryobake_app.settings import JSON_BYTES

PREFIX = "/api/v1"


class _BoundedRoute(APIRoute):
    """FastAPI reads a JSON body whole, and before it asks who sent it. This bounds that body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def bounded(request: Request) -> Response:
            body = bytearray()
            async for chunk in request.stream():
                body += chunk
                JSON_BYTES.check(len(body), "The request")

            async def replay() -> Message:
                return {"type": "http.request", "body": bytes(body)}

            return await handle(Request(request.scope, replay))

        return bounded if self.body_field else handle


def area(tag: str) -> APIRouter:
    """Return the router for one area of the API."""
    return APIRouter(
        prefix=PREFIX,
        tags=[tag],
        route_class=_BoundedRoute,
        responses={"4XX": {"model": Problem, "description": "Refused; the message says why."}},
        generate_unique_id_function=lambda route: route.name,
    )

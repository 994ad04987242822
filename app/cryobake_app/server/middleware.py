"""What happens around every request."""

import logging
import time

from prometheus_client import Histogram
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger(__name__)

_SECONDS = Histogram(
    "cryobake_request_seconds", "Time to answer a request.", ["method", "route", "status"]
)
_DEFAULT_HEADERS = {
    "Cache-Control": "private, no-cache",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Envelope:
    """Places a request under the sub-path, gives its answer safe headers, and records it."""

    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._app, self._root_path = app, root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500
        root = scope["root_path"] = self._root_path
        if scope["path"] == root:
            scope["path"] += "/"
        elif not scope["path"].startswith(f"{root}/"):  # the proxy has stripped it
            scope["path"] = root + scope["path"]

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in _DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        finally:
            _record(scope, status, time.perf_counter() - start)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # The route's template, never the path: a sign-in link's path is a secret.
    route = getattr(scope.get("route"), "path", "")
    _SECONDS.labels(scope["method"] if route and status != 405 else "", route, status).observe(
        seconds
    )
    ids = {name: id for name, id in scope.get("path_params", {}).items() if name.endswith("id")}
    facts = {
        "method": scope["method"],
        "route": route,
        "status": status,
        "ms": round(seconds * 1e3),
    }
    log.info("Request", extra=facts | ids)

"""Starts the service on an address, with everything that it needs around it."""

import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from cryobake.errors import InputError
from cryobake_app.logs import configure_logging
from cryobake_app.server.housekeeping import housekeeping
from cryobake_app.server.supervisor import workers
from cryobake_app.services import users
from cryobake_app.settings import Settings
from cryobake_app.store.database import Store
from cryobake_app.store.migrate import open_store
from cryobake_app.store.queue import LANES

_TIME_TO_FINISH_S = 5
_KEEP_ALIVE_S = 75  # longer than a proxy's, so that it is never the server that hangs up first


def serve(settings: Settings, host: str, port: int, on_start: Callable[[Store, str], None]) -> None:
    """Serve until told to stop. `on_start` gets the store and the URL just before it answers."""
    leave_on_sigterm()
    configure_logging()
    listener = _listen(host, port)
    store = open_store(settings)
    users.provision(store)
    with workers(settings, () if store.broker else LANES), housekeeping(store):
        from cryobake_app.server.application import create_app  # while the workers start

        config = uvicorn.Config(
            create_app(store),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=_TIME_TO_FINISH_S,
        )
        with suppress(KeyboardInterrupt):
            on_start(
                store, (settings.public_url or _url(listener) + settings.root_path).rstrip("/")
            )
            uvicorn.Server(config).run([listener])


def leave_on_sigterm() -> None:
    """Make SIGTERM unwind the stack, so that workers hand their jobs back."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from error


def _url(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"

"""`cryobake serve`, `demo` and `worker`."""

import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cryobake_app.cli.console import progress_bar
from cryobake_app.cli.options import Command

if TYPE_CHECKING:
    from cryobake_app.store.database import Store


def data_dir_option(
    default: str = "CRYOBAKE_DATA_DIR, or cryobake-data",
) -> Callable[[Command], Command]:
    """Give a command --data-dir."""
    text = f"Where everything is kept.  [default: {default}]"
    return click.option("--data-dir", type=Path, metavar="DIR", help=text)


_host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to bind.")
_port = click.option(
    "--port", default=8000, type=click.IntRange(0, 65535), show_default=True, help="0 takes any."
)


@click.command()
@_host
@_port
@data_dir_option()
def serve(host: str, port: int, data_dir: Path | None) -> None:
    """Start the service.

    It uses SQLite and workers of its own, unless CRYOBAKE_DATABASE_URL and CRYOBAKE_BROKER_URL
    name PostgreSQL and Redis; then `cryobake worker` does the work.
    """
    from cryobake_app.server import serving
    from cryobake_app.settings import load_settings

    serving.serve(load_settings(data_dir), host, port, _greet)


@click.command()
@_host
@_port
@data_dir_option("CRYOBAKE_DATA_DIR, or cryobake-demo")
def demo(host: str, port: int, data_dir: Path | None) -> None:
    """Start the service with a simulated bakeoff and class means in it."""
    from cryobake_app.server import serving
    from cryobake_app.settings import load_settings

    def fill(store: "Store", url: str) -> None:
        from cryobake_app.server.demo import fill_with_demo

        click.echo(
            "Simulating micrographs and particles, then picking and averaging them.", err=True
        )
        with progress_bar() as progress:
            fill_with_demo(store, progress)
        _greet(store, url)

    settings = load_settings(data_dir)
    if "data_dir" not in settings.model_fields_set:
        settings = load_settings(Path("cryobake-demo"))
    serving.serve(settings, host, port, fill)


@click.command()
@click.option(
    "--quick",
    default=1,
    type=click.IntRange(0, 64),
    show_default=True,
    help="Processes for comparisons and other quick jobs.",
)
@click.option(
    "--long",
    default=1,
    type=click.IntRange(0, 64),
    show_default=True,
    help="Processes for picking, averaging and other long jobs.",
)
@data_dir_option()
def worker(quick: int, long: int, data_dir: Path | None) -> None:
    """Do a lab server's jobs. It needs the server's environment and its data directory."""
    from cryobake_app.logs import configure_logging
    from cryobake_app.server import serving, supervisor
    from cryobake_app.settings import load_settings
    from cryobake_app.store.migrate import open_store

    settings = load_settings(data_dir)
    if settings.broker_url is None:
        raise click.UsageError("set CRYOBAKE_BROKER_URL; without it, `serve` runs its own workers")
    serving.leave_on_sigterm()
    configure_logging()
    open_store(settings).engine.dispose()
    lanes = ["quick"] * quick + ["long"] * long
    with suppress(KeyboardInterrupt), supervisor.workers(settings, lanes):
        signal.pause()


def _greet(store: "Store", url: str) -> None:
    from cryobake_app.services import users

    if users.no_admin_has_password(store):
        click.echo(f"Sign in as the administrator, once: {url}{users.sign_in_link(store)}")
    click.echo(f"Cryobake is running at {url}/")

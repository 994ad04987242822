"""`cryobake admin`: what is done at the server's own console."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cryobake_app.cli.serve import data_dir_option

if TYPE_CHECKING:
    from cryobake_app.store.database import Store


@click.group()
def admin() -> None:
    """Sign-in links, backup, restore and a health check. These need the server's environment."""


@admin.command()
@click.argument("name", default="admin")
@data_dir_option()
def link(name: str, data_dir: Path | None) -> None:
    """Print a link with which the user NAME chooses a new password."""
    from cryobake_app.services import users

    store = _store(data_dir)
    site = store.settings.public_url or f"http://127.0.0.1:8000{store.settings.root_path}"
    click.echo(site.rstrip("/") + users.password_link(store, name))


@admin.command()
@click.argument("folder", type=Path)
@data_dir_option()
def backup(folder: Path, data_dir: Path | None) -> None:
    """Copy the database and the files to a new FOLDER. The server may keep running."""
    from cryobake_app.store.backup import back_up

    back_up(_store(data_dir), folder.absolute())
    click.echo(f"Backed up to {folder}")


@admin.command()
@click.argument("folder", type=Path)
@data_dir_option()
def restore(folder: Path, data_dir: Path | None) -> None:
    """Fill an empty server from the backup in FOLDER, on SQLite or PostgreSQL alike."""
    from cryobake_app.store import backup

    backup.restore(folder.absolute(), _store(data_dir, may_be_new=True))
    click.echo(f"Restored from {folder}")


@admin.command()
@data_dir_option()
def check(data_dir: Path | None) -> None:
    """Fail unless the database and the broker answer and the disk has room."""
    from cryobake_app.services.monitoring import troubles

    if found := troubles(_store(data_dir)):
        raise click.ClickException(" ".join(found))


def _store(data_dir: Path | None, *, may_be_new: bool = False) -> "Store":
    from cryobake_app.settings import load_settings
    from cryobake_app.store.migrate import open_store

    settings = load_settings(data_dir)
    if not (may_be_new or (settings.data_dir / "scratch").is_dir()):
        raise click.ClickException(f"{settings.data_dir}: not a server's data directory")
    return open_store(settings)

"""Brings a database up to this release's tables."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from cryobake.errors import InputError
from cryobake_app.settings import Settings
from cryobake_app.store.database import Store


def alembic_config(connection: Connection) -> Config:
    """Return Alembic's configuration for working through `connection`."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "cryobake_migrations:")
    return config


def open_store(settings: Settings) -> Store:
    """Apply the migrations that are due, as one transaction. Processes may race to call this."""
    store = Store(settings)
    try:
        with store.writer.begin() as connection:
            command.upgrade(alembic_config(connection), "head")
    except OperationalError as error:
        raise InputError(f"The database cannot be opened: {error.orig}") from error
    except CommandError as error:
        raise InputError(f"The database was written by a newer Cryobake ({error})") from error
    return store

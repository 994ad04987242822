"""Alembic runs this file with the connection that `cryobake_app.store.migrate` hands it."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import TypeDecorator

from cryobake_app.store.tables import User


def _plain_type(kind: str, item: Any, _: object) -> str | Literal[False]:
    """Write our column types as the types they wrap, so that migrations import none of ours."""
    return f"sa.{item.impl!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=User.metadata,
    render_as_batch=True,
    render_item=_plain_type,
)
context.run_migrations()

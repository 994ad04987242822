"""Turns rows into views, and queries into pages of them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from cryobake_app.schemas.common import Page, Paging, View

Stored = TypeVar("Stored")
Shown = TypeVar("Shown", bound=View)


def view_of(model: type[Shown], row: object, **computed: Any) -> Shown:
    """Build a view from `computed` fields, and the row's attributes for the rest."""
    rest = {name: getattr(row, name) for name in model.model_fields if name not in computed}
    return model(**rest, **computed)


def page_of(
    db: Session,
    query: Select[Stored],
    paging: Paging,
    show: Callable[[Sequence[Stored]], list[Shown]],
) -> Page[Shown]:
    """Run an ordered query. `show` gets a whole page of rows, so it can fetch more in bulk."""
    total = db.scalar(select(func.count()).select_from(query.order_by(None).subquery())) or 0
    rows = db.scalars(query.limit(paging.limit).offset(paging.offset)).all()
    return Page(items=show(rows), total=total, limit=paging.limit, offset=paging.offset)

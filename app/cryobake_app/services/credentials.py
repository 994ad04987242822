"""Sessions, API tokens and one-time links. Only the hash of a secret is stored."""

import hashlib
import hmac
import secrets
from datetime import timedelta
from typing import Literal, TypeAlias

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from cryobake_app.schemas.accounts import IssuedToken, NewToken, TokenView
from cryobake_app.schemas.common import Page, Paging
from cryobake_app.services.access import Caller
from cryobake_app.services.listing import page_of, view_of
from cryobake_app.services.problems import NotFoundError
from cryobake_app.store.columns import now
from cryobake_app.store.database import Store
from cryobake_app.store.tables import Credential, User

Kind: TypeAlias = Literal["session", "token", "admin-token", "link", "invitation"]

LIFETIMES: dict[Kind, timedelta] = {
    "session": timedelta(days=30),
    "link": timedelta(days=1),
    "invitation": timedelta(days=7),
}


def issue(
    db: Session, user: User, kind: Kind, *, name: str = "", secret: str | None = None
) -> tuple[Credential, str]:
    """Give `user` a new credential, and return it with its secret."""
    secret = secret or secrets.token_hex(24)
    expiry = now() + LIFETIMES[kind] if kind in LIFETIMES else None
    db.execute(delete(Credential).where(Credential.expires_at < now()))
    row = Credential(owner=user, kind=kind, name=name, digest=_digest(secret), expires_at=expiry)
    db.add(row)
    db.flush()
    return row, secret


def find(db: Session, secret: str, *kinds: Kind) -> Credential | None:
    """Return the credential with this secret, if it is current and its user is active."""
    current = or_(Credential.expires_at.is_(None), Credential.expires_at > now())
    matches = Credential.digest == _digest(secret), Credential.kind.in_(kinds), current
    row = db.scalar(select(Credential).where(*matches))
    return row if row and row.owner.is_active else None


def user_with(store: Store, secret: str, *kinds: Kind) -> User | None:
    """Return whoever a secret stands for."""
    with store.read() as db:
        row = find(db, secret, *kinds)
        return row.owner if row else None


def revoke_all(db: Session, user: User, *kinds: Kind) -> None:
    """Withdraw a user's credentials of some kinds."""
    db.execute(delete(Credential).where(Credential.owner_id == user.id, Credential.kind.in_(kinds)))


def csrf_token(session_secret: str) -> str:
    """Return the token that proves a request came from a page of this session."""
    return hmac.new(session_secret.encode(), b"csrf", "sha256").hexdigest()


def create_token(caller: Caller, request: NewToken) -> IssuedToken:
    """Make an API token that acts as the caller."""
    with caller.store.write() as db:
        row, secret = issue(db, db.get_one(User, caller.me.id), "token", name=request.name)
        return view_of(IssuedToken, row, token=secret)


def list_tokens(caller: Caller, paging: Paging) -> Page[TokenView]:
    """List the caller's API tokens."""
    query = select(Credential).filter_by(owner_id=caller.me.id, kind="token")
    with caller.store.read() as db:
        ordered = query.order_by(Credential.created_at)
        return page_of(db, ordered, paging, lambda rows: [view_of(TokenView, r) for r in rows])


def revoke_token(caller: Caller, token_id: str) -> None:
    """Withdraw one of the caller's API tokens."""
    query = select(Credential).filter_by(id=token_id, owner_id=caller.me.id, kind="token")
    with caller.store.write() as db:
        if (row := db.scalar(query)) is None:
            raise NotFoundError("You have no such token.")
        db.delete(row)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

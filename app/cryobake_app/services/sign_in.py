"""Ways to start a browser session. Each returns the user and the session's secret."""

import threading
from datetime import timedelta
from functools import cache

from pwdlib import PasswordHash
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from cryobake_app.schemas.accounts import Join, PasswordChange, SignIn
from cryobake_app.services import credentials, users
from cryobake_app.services.access import Caller
from cryobake_app.services.problems import ForbiddenError, NotSignedInError, TooManyError
from cryobake_app.store.columns import now
from cryobake_app.store.database import Store
from cryobake_app.store.tables import Credential, SignInAttempt, User

_WINDOW_MINUTES = 10
_TRIES_AT_ONE_NAME = 5
_TRIES_IN_ALL = 50  # higher, so that a stranger cannot easily lock a user out

_ARGON2 = PasswordHash.recommended()
_hashing = threading.BoundedSemaphore(2)  # each hash takes 64 MB


def with_password(store: Store, request: SignIn, address: str) -> tuple[User, str]:
    """Sign in by name and password."""
    user = _verified(store, request.name, request.password, address)
    if user is None:
        raise NotSignedInError("The name or the password is wrong.", "password")
    with store.write() as db:
        return _session(db, db.get_one(User, user.id))


def with_link(store: Store, secret: str) -> tuple[User, str]:
    """Sign in with a link from the server's console, and use the link up."""
    with store.write() as db:
        link = _unused(db, secret, "link")
        db.delete(link)
        return _session(db, link.owner)


def invited(store: Store, secret: str) -> User:
    """Return whom an invitation is for, without using it up."""
    with store.read() as db:
        return _unused(db, secret, "invitation").owner


def with_invitation(store: Store, request: Join) -> tuple[User, str]:
    """Choose a password with an invitation, and sign in."""
    invited(store, request.secret)  # a stranger must not be able to make us hash
    hashed = _hash(request.password)
    with store.write() as db:
        return _set_password(db, _unused(db, request.secret, "invitation").owner, hashed)


def change_password(caller: Caller, change: PasswordChange, address: str) -> tuple[User, str]:
    """Set the caller's password and end their other sessions."""
    me = caller.me
    if me.has_password and not _verified(caller.store, me.name, change.current_password, address):
        raise ForbiddenError("This is not your current password.", "current_password")
    hashed = _hash(change.password)
    with caller.store.write() as db:
        return _set_password(db, db.get_one(User, me.id), hashed)


def sign_out(store: Store, secret: str) -> None:
    """End a session."""
    with store.write() as db:
        if session := credentials.find(db, secret, "session"):
            db.delete(session)


def _verified(store: Store, name: str, password: str, address: str) -> User | None:
    """Check a password. The try is counted first, so that parallel guesses are throttled too."""
    name = name.strip().lower()
    with store.write() as db:
        _throttle(db, name, address)
        db.add(SignInAttempt(name=name, address=address))
        user = users.named(db, name)
    stored = user.password_hash if user and user.is_active else None
    with _hashing:  # an unknown name costs as much time as a known one
        is_right = _ARGON2.verify(_bytes(password), stored or _decoy())
    if not (is_right and stored):
        return None
    with store.write() as db:
        db.execute(delete(SignInAttempt).filter_by(name=name, address=address))
    return user


def _throttle(db: Session, name: str, address: str) -> None:
    start = now() - timedelta(minutes=_WINDOW_MINUTES)
    db.execute(delete(SignInAttempt).where(SignInAttempt.created_at < start))

    def tries(**same: str) -> int:
        return db.scalar(select(func.count(SignInAttempt.id)).filter_by(**same)) or 0

    in_all = max(tries(name=name), tries(address=address))
    if tries(name=name, address=address) >= _TRIES_AT_ONE_NAME or in_all >= _TRIES_IN_ALL:
        raise TooManyError(f"Too many wrong passwords. Try again in {_WINDOW_MINUTES} minutes.")


def _unused(db: Session, secret: str, kind: credentials.Kind) -> Credential:
    if (row := credentials.find(db, secret, kind)) is None:
        raise NotSignedInError("This link has been used or has expired. Ask for a new one.")
    return row


def _set_password(db: Session, user: User, hashed: str) -> tuple[User, str]:
    user.password_hash = hashed
    credentials.revoke_all(db, user, "session", "link", "invitation")
    return _session(db, user)


def _session(db: Session, user: User) -> tuple[User, str]:
    return user, credentials.issue(db, user, "session")[1]


def _hash(password: str) -> str:
    with _hashing:
        return _ARGON2.hash(_bytes(password))


def _bytes(password: str) -> bytes:
    return password.encode(errors="surrogatepass")


@cache
def _decoy() -> str:
    return _ARGON2.hash("")

"""Accounts: the first administrator, and the people whom administrators invite."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from cryobake.errors import InputError
from cryobake_app.schemas.accounts import Invitation, NewUser, UserChange, UserView
from cryobake_app.schemas.common import Page, Paging
from cryobake_app.services import credentials
from cryobake_app.services.access import Caller
from cryobake_app.services.listing import page_of, view_of
from cryobake_app.services.problems import ConflictError, NotFoundError
from cryobake_app.store.database import Store
from cryobake_app.store.tables import Credential, User

FIRST_ADMIN = "admin"


def provision(store: Store) -> User:
    """Return the first administrator, whose token is CRYOBAKE_ADMIN_TOKEN and no earlier value."""
    with store.write() as db:
        admin = named(db, FIRST_ADMIN) or User(name=FIRST_ADMIN, is_admin=True)
        db.add(admin)
        db.execute(delete(Credential).where(Credential.kind == "admin-token"))
        if token := store.settings.admin_token:
            credentials.issue(db, admin, "admin-token", secret=token.get_secret_value())
    return admin


def no_admin_has_password(store: Store) -> bool:
    """Say whether a sign-in link is the only way for an administrator to reach the pages."""
    able = select(User.id).where(User.is_admin, User.is_active, User.password_hash.is_not(None))
    with store.read() as db:
        return db.scalar(able.limit(1)) is None


def sign_in_link(store: Store) -> str:
    """Return the path of a link that signs the first administrator in once, for the console."""
    return f"/link/{_fresh_secret(store, FIRST_ADMIN, 'link')}"


def password_link(store: Store, name: str) -> str:
    """Return the path of a link with which a user chooses a password, for the console."""
    return f"/join/{_fresh_secret(store, name, 'invitation')}"


def named(db: Session, name: str) -> User | None:
    """Look a user up by their name as it may be typed."""
    return db.scalar(select(User).where(User.name == name.strip().lower()))


def list_users(caller: Caller, paging: Paging) -> Page[UserView]:
    """List every account."""
    caller.require_admin()
    with caller.store.read() as db:
        query = select(User).order_by(User.name)
        return page_of(db, query, paging, lambda rows: [view_of(UserView, r) for r in rows])


def invite(caller: Caller, request: NewUser) -> Invitation:
    """Make an account, and the invitation with which its user chooses a password."""
    caller.require_admin()
    with caller.store.write() as db:
        if named(db, request.name):
            raise ConflictError("There is already a user with this name.", "name")
        return _invitation(db, User(name=request.name, is_admin=request.is_admin))


def invite_again(caller: Caller, user_id: str) -> Invitation:
    """Replace a user's invitation. This is also how a forgotten password is reset."""
    caller.require_admin()
    with caller.store.write() as db:
        user = _user(db, user_id)
        credentials.revoke_all(db, user, "invitation")
        return _invitation(db, user)


def change_user(caller: Caller, user_id: str, change: UserChange) -> UserView:
    """Promote, demote, suspend or restore another user."""
    caller.require_admin()
    if user_id == caller.me.id:
        raise ConflictError("Ask another administrator to change your own account.")
    with caller.store.write() as db:
        user = _user(db, user_id)
        for name, value in change.model_dump(exclude_none=True).items():
            setattr(user, name, value)
        return view_of(UserView, user)


def _fresh_secret(store: Store, name: str, kind: credentials.Kind) -> str:
    with store.write() as db:
        if (user := named(db, name)) is None:
            raise InputError(f"There is no user named {name!r}.")
        credentials.revoke_all(db, user, kind)
        return credentials.issue(db, user, kind)[1]


def _user(db: Session, user_id: str) -> User:
    if (user := db.get(User, user_id)) is None:
        raise NotFoundError("There is no such user.")
    return user


def _invitation(db: Session, user: User) -> Invitation:
    row, secret = credentials.issue(db, user, "invitation")
    return view_of(Invitation, row, user=view_of(UserView, user), secret=secret, url="")

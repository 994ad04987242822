"""Sessions, tokens and users."""

from typing import Annotated

from fastapi import Query, Request, Response

from cryobake_app.api.callers import COOKIE, SignedIn, TheStore, address_of, set_session, site_url
from cryobake_app.api.routing import area
from cryobake_app.schemas import accounts as schemas
from cryobake_app.schemas.accounts import Invitation, SessionView, TokenView, UserView
from cryobake_app.schemas.common import Page, Paging
from cryobake_app.services import credentials, sign_in, users
from cryobake_app.services.listing import view_of
from cryobake_app.store.tables import User

router = area("accounts")


@router.post("/session")
def start_session(
    store: TheStore, body: schemas.SignIn, request: Request, response: Response
) -> SessionView:
    """Sign a browser in with a name and a password."""
    return _session(request, response, *sign_in.with_password(store, body, address_of(request)))


@router.post("/session/invitation")
def accept_invitation(
    store: TheStore, body: schemas.Join, request: Request, response: Response
) -> SessionView:
    """Choose a password with an invitation, and sign in."""
    return _session(request, response, *sign_in.with_invitation(store, body))


@router.delete("/session", status_code=204)
def end_session(caller: SignedIn, request: Request, response: Response) -> None:
    """Sign the browser out."""
    sign_in.sign_out(caller.store, request.cookies.get(COOKIE, ""))
    set_session(request, response, None)


@router.get("/me")
def get_me(caller: SignedIn) -> UserView:
    """Say whom the token or session stands for."""
    return view_of(UserView, caller.me)


@router.put("/me/password")
def change_password(
    caller: SignedIn, body: schemas.PasswordChange, request: Request, response: Response
) -> SessionView:
    """Set your password, and end your other sessions."""
    return _session(request, response, *sign_in.change_password(caller, body, address_of(request)))


@router.get("/tokens")
def list_tokens(caller: SignedIn, paging: Annotated[Paging, Query()]) -> Page[TokenView]:
    """List your API tokens."""
    return credentials.list_tokens(caller, paging)


@router.post("/tokens", status_code=201)
def create_token(caller: SignedIn, body: schemas.NewToken) -> schemas.IssuedToken:
    """Make an API token that acts as you."""
    return credentials.create_token(caller, body)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(caller: SignedIn, token_id: str) -> None:
    """Withdraw one of your API tokens."""
    credentials.revoke_token(caller, token_id)


@router.get("/users")
def list_users(caller: SignedIn, paging: Annotated[Paging, Query()]) -> Page[UserView]:
    """List every account. For administrators."""
    return users.list_users(caller, paging)


@router.post("/users", status_code=201)
def invite_user(caller: SignedIn, body: schemas.NewUser, request: Request) -> Invitation:
    """Make an account, and the link with which its user chooses a password. For administrators."""
    return _linked(request, users.invite(caller, body))


@router.post("/users/{user_id}/invitation", status_code=201)
def invite_user_again(caller: SignedIn, user_id: str, request: Request) -> Invitation:
    """Make a new link, which also resets a forgotten password. For administrators."""
    return _linked(request, users.invite_again(caller, user_id))


@router.patch("/users/{user_id}")
def change_user(caller: SignedIn, user_id: str, body: schemas.UserChange) -> UserView:
    """Promote, demote, suspend or restore a user. For administrators."""
    return users.change_user(caller, user_id, body)


def _session(request: Request, response: Response, user: User, secret: str) -> SessionView:
    set_session(request, response, secret)
    return SessionView(user=view_of(UserView, user), csrf_token=credentials.csrf_token(secret))


def _linked(request: Request, invitation: Invitation) -> Invitation:
    return invitation.model_copy(update={"url": f"{site_url(request)}/join/{invitation.secret}"})

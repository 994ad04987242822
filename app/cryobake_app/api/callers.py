"""Works out who is asking: by an API token, or by a browser's cookie."""

import hmac
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from cryobake_app.services import credentials
from cryobake_app.services.access import Caller
from cryobake_app.services.problems import ForbiddenError, NotSignedInError
from cryobake_app.store.database import Store

COOKIE = "cryobake_session"

_bearer = HTTPBearer(auto_error=False, scheme_name="token", description="An API token.")


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


TheStore = Annotated[Store, Depends(_store)]


def _anyone(
    request: Request,
    store: TheStore,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> Caller:
    if bearer:
        if user := credentials.user_with(store, bearer.credentials, "token", "admin-token"):
            return Caller(store, user)
        raise NotSignedInError("This API token is wrong, or has been revoked.")
    secret = request.cookies.get(COOKIE)
    user = credentials.user_with(store, secret, "session") if secret else None
    if secret and user and request.method not in ("GET", "HEAD"):
        sent = request.headers.get("X-CSRF-Token", "")
        if not hmac.compare_digest(sent.encode(), credentials.csrf_token(secret).encode()):
            raise ForbiddenError("This page is out of date. Reload it, and try again.")
    request.state.user = user  # for the page that reports an error
    return Caller(store, user)


Anyone = Annotated[Caller, Depends(_anyone)]


async def _signed_in(caller: Anyone) -> Caller:
    return caller.signed_in


SignedIn = Annotated[Caller, Depends(_signed_in)]


def set_session(request: Request, response: Response, secret: str | None) -> None:
    """Give the browser a session's cookie, or with None take it away."""
    response.set_cookie(
        COOKIE,
        secret or "",
        max_age=int(credentials.LIFETIMES["session"].total_seconds()) if secret else 0,
        path=request.scope["root_path"] or "/",
        secure=site_url(request).startswith("https:"),
        httponly=True,
        samesite="lax",
    )


def site_url(request: Request) -> str:
    """Return the address under which people reach the service, without a final slash."""
    return str(request.app.state.store.settings.public_url or request.base_url).rstrip("/")


def address_of(request: Request) -> str:
    """Return the caller's network address, by which wrong passwords are throttled."""
    return request.client.host if request.client else ""

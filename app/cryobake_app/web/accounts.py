"""Signing in, and the pages of an account."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from cryobake_app.api.callers import TheStore, set_session
from cryobake_app.schemas.common import EVERYTHING
from cryobake_app.services import credentials, sign_in, users
from cryobake_app.web.rendering import Visit

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(visit: Visit) -> Response:
    return visit.page("sign_in.html", problem=None)


@router.get("/link/{secret}")
def follow_link(store: TheStore, secret: str, request: Request) -> Response:
    response = RedirectResponse(f"{request.scope['root_path']}/", 303)
    set_session(request, response, sign_in.with_link(store, secret)[1])
    return response


@router.get("/join/{secret}")
def join_page(visit: Visit, secret: str) -> Response:
    invited = sign_in.invited(visit.caller.store, secret)
    return visit.page("join.html", invited=invited, secret=secret)


@router.get("/account")
def account_page(visit: Visit) -> Response:
    return visit.page("account.html", tokens=credentials.list_tokens(visit.caller, EVERYTHING))


@router.get("/users")
def users_page(visit: Visit) -> Response:
    return visit.page("users.html", users=users.list_users(visit.caller, EVERYTHING))

"""Renders templates for a visitor, under a strict content security policy."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import jinja2
from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from cryobake.formats.import_report import counted
from cryobake_app.api.callers import COOKIE, Anyone
from cryobake_app.schemas.common import Problem
from cryobake_app.services import credentials
from cryobake_app.store.tables import User

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_NOTHING = "–"


def _percent(rate: float | None, digits: int = 1) -> str:
    return _NOTHING if rate is None else f"{100 * rate:.{digits}f}"


def _number(value: float | None, digits: int = 0) -> str:
    return _NOTHING if value is None else f"{value:,.{digits}f}"


def _moment(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M} UTC"


def _code(text: str) -> Markup:
    """Set what a docstring has between backticks as code."""
    parts = (Markup("<code>%s</code>") % s if i % 2 else s for i, s in enumerate(text.split("`")))
    return Markup().join(parts)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    auto_reload=False,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "percent": _percent,
    "number": _number,
    "moment": _moment,
    "of": counted,
    "code": _code,
}


@dataclass
class _Visit:
    request: Request
    caller: Anyone

    def page(self, template: str, **context: Any) -> Response:
        """Render a template."""
        return _render(self.request, self.caller.user, template, 200, context)


Visit = Annotated[_Visit, Depends(_Visit)]


def problem_page(request: Request, status: int, problem: Problem) -> Response:
    """Render the page of a failed request. One that needs a user is the sign-in page."""
    user = getattr(request.state, "user", None)
    template = "sign_in.html" if status == 401 else "problem.html"
    return _render(request, user, template, status, {"problem": problem})


def _render(
    request: Request, user: User | None, template: str, status: int, context: dict[str, Any]
) -> Response:
    root, secret = request.scope["root_path"], request.cookies.get(COOKIE)
    html = _templates.get_template(template).render(
        root=root,
        api=f"{root}/api/v1",
        path=request.url.path.removeprefix(root),
        query=dict(request.query_params),
        user=user,
        csrf_token=credentials.csrf_token(secret) if user and secret else "",
        **context,
    )
    return HTMLResponse(html, status, {"Content-Security-Policy": _POLICY})

"""People, and the secrets they sign in with."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from cryobake.models import Options
from cryobake_app.schemas.common import Title, View

UserName = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^\w[\w.@+-]{0,99}$")
]
NewPassword = Annotated[str, Field(min_length=10, max_length=1000)]
Typed = Annotated[str, Field(max_length=1000)]


class UserView(View):
    id: str
    name: str
    is_admin: bool
    is_active: bool
    has_password: bool
    created_at: datetime


class NewUser(Options):
    name: UserName
    is_admin: bool = False


class UserChange(Options):
    is_admin: bool | None = None
    is_active: bool | None = None
    """A user who is not active cannot sign in or use a token. Their data stays."""


class Invitation(View):
    """A link with which one user chooses a password, once."""

    user: UserView
    secret: str
    expires_at: datetime
    url: str = ""


class SignIn(Options):
    name: Typed
    password: Typed


class Join(Options):
    secret: Typed
    """The last part of an invitation's link."""
    password: NewPassword


class SessionView(View):
    user: UserView
    csrf_token: str
    """With the session's cookie, every write must send this as the X-CSRF-Token header."""


class PasswordChange(Options):
    current_password: Typed = ""
    password: NewPassword


class NewToken(Options):
    name: Title
    """What it is for."""


class TokenView(View):
    id: str
    name: str
    created_at: datetime


class IssuedToken(TokenView):
    token: str
    """Shown this once. The server keeps only its hash."""

"""Why a service refuses. Bad input is the library's `InputError`."""

import errno


class RefusalError(Exception):
    """A request that cannot be granted. The message is shown to the caller as it stands."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.fields = {field: message} if field else {}


class NotSignedInError(RefusalError):
    """The caller is anonymous, or their secret is wrong."""


class ForbiddenError(RefusalError):
    """The caller can see the thing but may not do this to it."""


class NotFoundError(RefusalError):
    """There is no such thing, or none that the caller may know of."""


class ConflictError(RefusalError):
    """The thing's present state does not allow it."""


class BusyError(ConflictError):
    """The same request will be granted in a moment."""


class TooManyError(RefusalError):
    """The caller must wait before asking again."""


class InvalidError(RefusalError):
    """A field of the request does not suit the data that it names."""


DISK_FULL = "The server's disk is full, so nothing was stored."


def is_disk_full(error: BaseException) -> bool:
    """Say whether the file system, SQLite or PostgreSQL has run out of space."""
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == "53100"
    )

"""Bytes on their way into the store, and data that is left where it lies."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from cryobake.errors import InputError
from cryobake.formats.paths import is_within
from cryobake_app.services.access import Caller
from cryobake_app.services.problems import BusyError, ConflictError, ForbiddenError
from cryobake_app.store.files import locked


@dataclass(frozen=True)
class Upload:
    """A file that has arrived whole, alone in a staging folder."""

    path: Path
    digest: str

    @property
    def folder(self) -> Path:
        return self.path.parent

    @contextmanager
    def named(self, name: str, stored_name: str) -> Iterator[Path]:
        """Yield the file under its user's name, which readers go by, then give it its own."""
        path = self.path.rename(self.folder / Path(name).name)
        yield path
        path.rename(self.folder / stored_name)


class Receiver:
    """Writes one upload to a staging folder, or to a file that a later request can resume."""

    def __init__(self, caller: Caller, upload_id: str | None = None, offset: int = 0) -> None:
        with ExitStack() as stack:
            self._target = stack.enter_context(caller.store.files.staging()) / "upload"
            self._path = _partial(caller, upload_id) if upload_id else self._target
            try:
                stack.enter_context(locked(self._path, wait=False))
            except BlockingIOError:
                raise BusyError("This upload is still arriving on another connection.") from None
            if offset > (received := self._path.stat().st_size):
                raise ConflictError(f"Only {received} bytes of this upload have arrived.")
            self._file: BinaryIO = stack.enter_context(self._path.open("r+b", buffering=0))
            self._file.truncate(offset)
            self._hash = hashlib.file_digest(self._file, "sha256")
            self.close = stack.pop_all().close

    def write(self, data: bytes | bytearray) -> None:
        """Append bytes. If the disk is full, give back the space taken so far."""
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            self.abandon()
            raise
        self._hash.update(data)

    def abandon(self) -> None:
        """Drop what has arrived, so that it cannot be resumed."""
        self._path.unlink(missing_ok=True)

    def finish(self) -> Upload:
        """Return the whole file. It lasts until `close`, unless a transaction keeps it."""
        return Upload(self._path.replace(self._target), self._hash.hexdigest())


def received_bytes(caller: Caller, upload_id: str) -> int:
    """Return how much of one of the caller's uploads has arrived."""
    try:
        return _partial(caller, upload_id).stat().st_size
    except FileNotFoundError:
        return 0


def in_place(caller: Caller, text: str) -> Path:
    """Return a path on the server that the administrator allows."""
    path, roots = Path(text), caller.store.settings.data_roots
    if not roots:
        raise ForbiddenError("No folder on this server is open for registering data.", "path")
    if not path.is_absolute() or not is_within(path, roots):
        allowed = ", ".join(map(str, roots))
        raise ForbiddenError(f"Give an absolute path under one of: {allowed}", "path")
    try:
        return path.resolve(strict=True) if ".." in path.parts else _existing(path)
    except OSError as error:
        raise InputError(f"{text}: {error.strerror}") from error


def _existing(path: Path) -> Path:
    path.stat()
    return path  # not resolved: a project's files are often links, found from where they stand


def _partial(caller: Caller, upload_id: str) -> Path:
    key = f"{caller.me.id}/{upload_id}".encode(errors="replace")
    return caller.store.files.partial / hashlib.sha256(key).hexdigest()

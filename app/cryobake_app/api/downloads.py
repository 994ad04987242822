"""Answers that are files. Each is an attachment, so a browser never runs what a user uploaded."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import FileResponse, StreamingResponse

from cryobake.bakeoff.options import TableFormat
from cryobake_app.services.folders import files_in
from cryobake_app.services.problems import NotFoundError

A_FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}},
}
"""The arguments of a route that answers with a file."""

_CHUNK_BYTES = 2**20
_TYPES = {".png": "image/png", ".json": "application/json", ".csv": "text/csv"}


def file_download(path: Path, name: str | None = None) -> FileResponse:
    """Send a file, with support for ranges."""
    if not path.is_file():
        raise NotFoundError(f"{name or path.name} is no longer on the server's disk.")
    response = FileResponse(path, headers=_attachment(name or path.name), media_type=_type(path))
    response.chunk_size = _CHUNK_BYTES
    return response


def table_download(text: str, table: str, format: TableFormat) -> Response:
    """Send a table."""
    name = f"{table}.{format}"
    return Response(text, headers=_attachment(name), media_type=_type(Path(name), "text/plain"))


def zip_download(folder: Path | None, name: str) -> StreamingResponse:
    """Send a folder as a zip that is made as it goes."""
    if not (files := files_in(folder)):
        raise NotFoundError("There are no files to download.")
    headers = _attachment(f"{name}.zip")
    return StreamingResponse(_zipped(files), headers=headers, media_type="application/zip")


class _Pipe(io.BytesIO):
    """Makes `zipfile` write forwards only."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def drain(self) -> bytes:
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        return data


def _zipped(files: dict[str, Path]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, path in files.items():
            member = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
            with path.open("rb") as source, archive.open(member, "w") as target:
                while chunk := source.read(_CHUNK_BYTES):
                    target.write(chunk)
                    yield pipe.drain()
    yield pipe.drain()


def _type(path: Path, otherwise: str = "application/octet-stream") -> str:
    return _TYPES.get(path.suffix, otherwise)


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}


A_PICTURE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/png": {}, "image/jpeg": {}}}},
}
"""Describes a route that answers with a picture that the service drew, for OpenAPI."""

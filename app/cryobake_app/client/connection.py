"""Requests that ride out a broken connection or a restart, and uploads that resume."""

import hashlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx

from cryobake.errors import InputError
from cryobake.progress import Progress, silent

_CHUNK_BYTES = 2**20
_RESUMED_FROM_BYTES = 8 * 2**20  # a smaller file is sent again sooner than asked about
_PASSING = (502, 503, 504)


class ServerError(InputError):
    """The server refused a request, a job failed, or the server cannot be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Connection:
    """One server. What is safe to repeat is retried for `patience_s`."""

    def __init__(self, url: str, token: str | None, patience_s: float) -> None:
        self._url, self._patience_s = url.rstrip("/"), patience_s
        if not self._url.startswith(("http://", "https://")):
            raise ServerError(f"{url}: the server's address must start with http:// or https://")
        self.http = httpx.Client(
            base_url=f"{self._url}/api/v1",
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            timeout=httpx.Timeout(3600, connect=10),  # a large archive is read before the answer
        )

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Send JSON and return JSON."""
        answer = self._retried(
            lambda: self.http.request(method, path, json=body, params=_given(query)),
            repeatable=method != "POST",
        )
        return answer.json() if answer.content else None

    def upload(self, path: str, file: Path, progress: Progress = silent, **query: Any) -> Any:
        """PUT a file. After a break, even in an earlier process, it goes on where it got to."""
        status = file.stat()
        identity = f"{path} {file.resolve()} {status.st_size} {status.st_mtime_ns}"
        key = hashlib.sha256(identity.encode(errors="replace")).hexdigest()

        def chunks(offset: int) -> Iterator[bytes]:
            with file.open("rb") as stream:
                stream.seek(offset)
                while chunk := stream.read(min(_CHUNK_BYTES, status.st_size - stream.tell())):
                    yield chunk
                    progress(stream.tell() / status.st_size, file.name)

        def send() -> httpx.Response:
            offset, headers = 0, {}
            if status.st_size >= _RESUMED_FROM_BYTES:
                offset = self.call("GET", f"/uploads/{key}")["offset"]
                headers = {"Upload-Id": key, "Upload-Offset": str(offset)}
            headers["Content-Length"] = str(status.st_size - offset)
            return self.http.put(
                path, content=chunks(offset), params=_given(query), headers=headers
            )

        answer = self._retried(send, repeatable=True)
        return answer.json() if answer.content else None

    def download(self, path: str, target: Path, **query: Any) -> Path:
        """Save an answer. The file appears only when it is whole."""
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.partial")

        def fetch() -> httpx.Response:
            with self.http.stream("GET", path, params=_given(query)) as answer:
                if not answer.is_success:
                    answer.read()
                    return answer
                with partial.open("wb") as stream:
                    stream.writelines(answer.iter_bytes(_CHUNK_BYTES))
                return answer

        try:
            self._retried(fetch, repeatable=True)
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def _retried(self, send: Callable[[], httpx.Response], *, repeatable: bool) -> httpx.Response:
        deadline, pause_s = None, 0.2
        while True:
            try:
                if (answer := send()).is_success:
                    return answer
                error = _refusal(answer)
                passing = repeatable and (
                    error.status in _PASSING or "Retry-After" in answer.headers
                )
            except httpx.TransportError as cause:
                error = ServerError(f"{self._url} cannot be reached: {cause}")
                passing = repeatable or isinstance(cause, httpx.ConnectError)
            deadline = deadline or time.monotonic() + self._patience_s
            if not passing or time.monotonic() >= deadline:
                raise error
            time.sleep(pause_s := min(2 * pause_s, 5))


def _given(query: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in query.items() if value is not None}


def _refusal(answer: httpx.Response) -> ServerError:
    try:
        message = answer.json()["message"]
    except (ValueError, KeyError, TypeError):  # a proxy's own page
        message = f"{answer.url}: {answer.status_code} {answer.reason_phrase}"
    return ServerError(message, answer.status_code)

"""Streams a request's body to disk, once the route has checked who is sending it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import anyio
from anyio.to_thread import run_sync
from fastapi import Depends, Header, Path, Request
from starlette.requests import ClientDisconnect

from cryobake.errors import LimitError
from cryobake_app.api.callers import SignedIn
from cryobake_app.api.routing import area
from cryobake_app.schemas.common import UploadState
from cryobake_app.services.uploads import Receiver, Upload, received_bytes
from cryobake_app.settings import UPLOAD_BYTES

Result = TypeVar("Result")

RAW_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
"""Describes the body of a route that takes a `FileBody`, for OpenAPI."""

_BUFFER_BYTES = 4 * 2**20
_IDLE_S = 60
_reading = anyio.CapacityLimiter(3)  # bounds the memory of decoding, and leaves threads for others

router = area("uploads")


@dataclass
class _Body:
    request: Request
    caller: SignedIn
    upload_id: Annotated[
        str | None,
        Header(max_length=200, description="A key of your choice, to make the upload resumable."),
    ] = None
    upload_offset: Annotated[
        int, Header(ge=0, le=2**62, description="Where in the file this body starts.")
    ] = 0

    async def into(self, store: Callable[[Upload], Result]) -> Result:
        """Receive the file, and run `store` on it in a thread."""
        declared = int(self.request.headers.get("Content-Length", 0))
        UPLOAD_BYTES.check(self.upload_offset + declared, "The upload")
        receiver = await run_sync(Receiver, self.caller, self.upload_id, self.upload_offset)
        try:
            await self._receive(receiver)
            return await run_sync(lambda: store(receiver.finish()), limiter=_reading)
        except LimitError:
            receiver.abandon()
            raise
        finally:
            with anyio.CancelScope(shield=True):
                await run_sync(receiver.close)

    async def _receive(self, receiver: Receiver) -> None:
        chunks, buffer, size = self.request.stream(), bytearray(), self.upload_offset
        try:
            while True:
                with anyio.fail_after(_IDLE_S):
                    if not (chunk := await anext(chunks, b"")):
                        return
                UPLOAD_BYTES.check(size := size + len(chunk), "The upload")
                buffer += chunk
                if len(buffer) >= _BUFFER_BYTES:
                    full, buffer = buffer, bytearray()
                    await run_sync(receiver.write, full)
        except TimeoutError:
            raise ClientDisconnect from None
        finally:
            await run_sync(receiver.write, buffer)


FileBody = Annotated[_Body, Depends(_Body)]


@router.get("/uploads/{upload_id}")
def get_upload(caller: SignedIn, upload_id: Annotated[str, Path(max_length=200)]) -> UploadState:
    """Say how far an upload got. Send the rest with the same `Upload-Id`, and `Upload-Offset`."""
    return UploadState(offset=received_bytes(caller, upload_id))

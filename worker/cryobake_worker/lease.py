"""Keeps a claim alive while its job runs, and carries progress out and cancellation in."""

import logging
import threading
import time
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from cryobake_app.store import queue
from cryobake_app.store.database import Store

log = logging.getLogger(__name__)

_REPORT_EVERY_S = 0.5


class LostClaimError(Exception):
    """The job has been cancelled, deleted or given to another worker."""


class Lease:
    """Renews a claim from a thread, for the length of a `with` block."""

    def __init__(self, store: Store, claim: queue.Claim) -> None:
        self._store, self._claim = store, claim
        self._latest = (0.0, "")
        self._is_lost = False
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._renew, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def progress(self, fraction: float, step: str) -> None:
        """Be the job's `Progress`."""
        if self._is_lost:
            raise LostClaimError
        self._latest = (min(float(fraction), 0.99), step)

    def _renew(self) -> None:
        reported, due = self._latest, 0.0
        while not self._is_lost and not self._ended.wait(_REPORT_EVERY_S):
            if self._latest == reported and time.monotonic() < due:
                continue
            try:
                self._is_lost = not queue.renew(
                    self._store, self._claim, *(reported := self._latest)
                )
                due = time.monotonic() + self._store.settings.lease_s / 5
            except SQLAlchemyError as error:
                log.warning("A lease could not be renewed", extra={"error": str(error)})

"""What the server does by itself: it revives stranded jobs, and frees the disk."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from cryobake_app.store import queue
from cryobake_app.store.database import Store

log = logging.getLogger(__name__)


@contextmanager
def housekeeping(store: Store) -> Iterator[None]:
    """Keep house while the block runs."""
    stopping = threading.Event()
    every_s = {
        partial(queue.recover, store): 1,
        store.empty_trash: 10,
        store.files.remove_abandoned: 30,
    }
    for chore, seconds in every_s.items():
        threading.Thread(target=_repeat, args=(chore, seconds, stopping), daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _repeat(chore: Callable[[], None], seconds: float, stopping: threading.Event) -> None:
    while not stopping.wait(seconds):
        try:
            chore()
        except Exception as error:  # the database may be restarting; the next round makes it good
            log.warning("Housekeeping failed", extra={"error": str(error)})

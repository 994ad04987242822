"""Keeps worker processes running."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cryobake_app.settings import Settings

log = logging.getLogger(__name__)

_POLL_S = 0.2
_PAUSE_AFTER_DEATH_S = 1
_TIME_TO_LEAVE_S = 5


@contextmanager
def workers(settings: Settings, lanes: Sequence[str]) -> Iterator[None]:
    """Run one worker for each of `lanes` while the block does, and replace any that dies."""
    stopping = threading.Event()
    threads = [threading.Thread(target=_keep, args=(settings, n, stopping)) for n in lanes]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()


def _keep(settings: Settings, lane: str, stopping: threading.Event) -> None:
    while not stopping.is_set():
        # A worker leaves when its stdin closes, so it outlives this process by no means of death.
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "cryobake_worker", lane],
            stdin=subprocess.PIPE,
            env=os.environ | {"CRYOBAKE_DATA_DIR": str(settings.data_dir)},
            process_group=0,  # Ctrl-C is for this process to pass on
        ) as worker:
            while worker.poll() is None and not stopping.wait(_POLL_S):
                pass
            if stopping.is_set():
                try:
                    worker.communicate(timeout=_TIME_TO_LEAVE_S)
                except subprocess.TimeoutExpired:
                    worker.kill()
                return
        log.warning("A worker died", extra={"lane": lane, "exit_code": worker.returncode})
        time.sleep(_PAUSE_AFTER_DEATH_S)

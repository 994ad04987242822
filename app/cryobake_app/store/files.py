"""The data directory's disk operations."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cryobake_app.store.columns import new_id

KEPT = ("datasets", "stacks")
"""The folders that rows point into. The rest of the data directory is temporary."""

_ABANDONED_AFTER_S = 60
_RESUMABLE_FOR_S = 24 * 3600


class Files:
    """Files are written in a staging folder, synced, and renamed to where a row will name them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / "scratch"
        self.partial = root / "partial"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)  # private data, on a shared machine
        self.scratch.mkdir(exist_ok=True)
        self.partial.mkdir(exist_ok=True)

    def path(self, folder: str) -> Path:
        """Return where a row's folder is."""
        return self.root / folder

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield an empty folder, which is removed afterwards unless a transaction has kept it."""
        home = self.scratch / new_id()
        (home / "files").mkdir(parents=True)
        try:
            with locked(home / "lock"):
                yield home / "files"
        finally:
            shutil.rmtree(home, ignore_errors=True)

    def move_in(self, source: Path, target: Path) -> None:
        """Rename a synced file or folder into place, durably."""
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
        for parent in target.parents:
            if parent.is_relative_to(self.root):
                _sync(parent)

    def remove(self, folder: str) -> None:
        """Delete a folder, if it is there."""
        shutil.rmtree(self.path(folder), ignore_errors=True)

    def remove_abandoned(self) -> None:
        """Delete what killed processes were staging, and uploads that nobody came back to."""
        for home in self.scratch.iterdir():
            with suppress(OSError):  # still locked, or just removed by its owner
                if _age_s(home) > _ABANDONED_AFTER_S:
                    with locked(home / "lock", wait=False):
                        shutil.rmtree(home)
        for upload in self.partial.iterdir():
            with suppress(FileNotFoundError):
                if _age_s(upload) > _RESUMABLE_FOR_S:
                    upload.unlink()


@contextmanager
def locked(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """Hold a lock that ends with its process. Without `wait`, raise BlockingIOError if taken."""
    with path.open("a+b") as file:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(file, kind if wait else kind | fcntl.LOCK_NB)
        yield


def sync_tree(folder: Path) -> None:
    """Flush a folder and everything in it to the disk."""
    for path in [*folder.rglob("*"), folder]:
        _sync(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _age_s(path: Path) -> float:
    return time.time() - path.stat().st_mtime

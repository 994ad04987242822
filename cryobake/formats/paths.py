"""Keeps the paths that files name inside the folders they may read from."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from cryobake.errors import InputError

Roots: TypeAlias = Sequence[Path] | None
"""The folders a reader may open files under. None, for a user's own machine, allows any."""


def is_within(path: Path, roots: Roots) -> bool:
    """Say whether `path`, with its symlinks followed, lies under one of `roots`."""
    if roots is None:
        return True
    try:
        real = path.resolve()
    except (OSError, RuntimeError, ValueError):  # a symlink loop, or a NUL in the name
        return False
    return any(real.is_relative_to(root.resolve()) for root in roots)


def confine(path: Path, roots: Roots) -> Path:
    """Return `path`, or refuse it, with the same words whether or not it exists."""
    if not is_within(path, roots):
        raise InputError(f"{path.name}: lies outside the folders that may be read")
    return path

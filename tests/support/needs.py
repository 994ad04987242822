"""What a test needs from the machine. A missing thing skips the test, and fails it in CI."""

import os
import shutil
from pathlib import Path

import pytest


def missing(reason):
    if os.environ.get("CRYOBAKE_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name, *folders):
    """Return the path of a program on PATH or in one of `folders`."""
    search = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return shutil.which(name, path=search) or missing(f"{name} is not installed")


def reference_data():
    folder = os.environ.get("CRYOBAKE_REFERENCE_DATA")
    return Path(folder) if folder else missing("CRYOBAKE_REFERENCE_DATA is not set")

"""EMAN2's `info/<micrograph>_info.json`, whose `boxes` start with the centre's x and y."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cryobake.arrays import Points
from cryobake.errors import InputError
from cryobake.formats.coordinates.found import FARTHEST_PX, FilePicks, Reading, refuse_filaments
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots
from cryobake.formats.rows import read_whole_text

NEEDS = 'list of "boxes"'


def accepts(file: Path) -> bool:
    """Take .json files."""
    return file.suffix.lower() == ".json"


def read(files: Sequence[Path], options: ReadOptions, roots: Roots) -> Iterator[FilePicks]:
    """Read the files that have boxes. A micrograph that was never boxed has no such key."""
    for file in files:
        text = read_whole_text(file)
        if 'boxes"' not in text and not file.stem.endswith("_info"):
            continue  # a program's settings, perhaps not even strict JSON
        try:
            info = json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(f"{file.name}, line {error.lineno}: not JSON ({error.msg})") from None
        except (RecursionError, ValueError):
            raise InputError(f"{file.name}: not an EMAN2 info file") from None
        if isinstance(info, dict) and info.get("helixboxes"):
            refuse_filaments(file)
        if isinstance(info, dict) and isinstance(info.get("boxes"), list):
            yield FilePicks.unnamed(file, Reading("EMAN2 JSON"), _centres(file, info["boxes"]))


def _centres(file: Path, boxes: list[object]) -> Points:
    centres = []
    for number, box in enumerate(boxes, start=1):
        match box:
            case [int() | float() as x, int() | float() as y, *_] if _is_near(x) and _is_near(y):
                centres.append((x, y))
            case _:
                raise InputError(f"{file.name}, box {number}: does not start with x and y")
    return np.array(centres, dtype=np.float64).reshape(-1, 2)


def _is_near(value: float) -> bool:
    return abs(value) <= FARTHEST_PX

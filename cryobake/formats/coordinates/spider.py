"""SPIDER document files. A row is a key, a count and that many values; pixels count from 1."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cryobake.arrays import Floats
from cryobake.errors import InputError
from cryobake.formats.coordinates import found
from cryobake.formats.coordinates.found import FilePicks, Reading
from cryobake.formats.names import has_image_extension
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots
from cryobake.formats.rows import read_whole_text

NEEDS = "rows of coordinates"

_ROW = re.compile(r"\s*(\d{1,10})\s+([1-9]\d(?=\s)|[1-9])(.*)")
_START = re.compile(rb"(?:\s*;.*\n)+\s*(?:\d+ +\d|\Z)")
_OWN_EXTENSIONS = (".spi", ".doc")
_OLD_WIDTH = 12


def accepts(file: Path) -> bool:
    """Take a file by its content, since each SPIDER project chooses its own extension."""
    suffix = file.suffix.lower()
    if suffix not in _OWN_EXTENSIONS and (suffix == ".csv" or has_image_extension(file.name)):
        return False
    start = found.first_bytes(file).removeprefix(b"\xef\xbb\xbf")
    if suffix in (*_OWN_EXTENSIONS, ".dat"):
        rows = [line.split() for line in start.splitlines()[:5] if line.strip()]
        if rows and all(len(row) > 3 and row[1] == b"%d" % (len(row) - 2) for row in rows):
            return True
    return bool(_START.match(start))


def read(files: Sequence[Path], options: ReadOptions, roots: Roots) -> Iterator[FilePicks]:
    """Read documents, whose order of values depends on the program that wrote them."""
    for file in files:
        values = _values(file)
        if not len(values):
            yield FilePicks.unnamed(file, Reading("SPIDER document"))
        elif values.shape[1] >= 2:
            roles = options.columns.split(",") if options.columns else _roles(values)
            columns = dict(zip(roles, values.T, strict=False))
            if not columns.keys() >= {"x", "y"}:
                raise InputError(f"{file.name}: has fewer values in a row than --columns names")
            note = f"Read as {', '.join(roles)}, with pixels from 1 and the last row of each key."
            reading = Reading("SPIDER document", notes=(note,))
            xy = np.column_stack([columns["x"], columns["y"]]) - 1
            if np.abs(xy).max() > found.FARTHEST_PX:
                raise InputError(f"{file.name}: has coordinates far outside any micrograph")
            yield FilePicks.unnamed(file, reading, xy, columns.get("score"))


def _values(file: Path) -> Floats:
    """Return the rows' values. As in SPIDER, a row replaces an earlier one with its key."""
    rows: dict[int, list[float]] = {}
    for number, line in enumerate(read_whole_text(file).split("\n"), start=1):
        if text := line.partition(";")[0].rstrip():
            row = _row(text)
            if row is None or len(row[1]) != len(next(iter(rows.values()), row[1])):
                raise InputError(f"{file.name}, line {number}: not a SPIDER row like the others")
            rows[row[0]] = row[1]
    return np.array(list(rows.values()))


def _row(text: str) -> tuple[int, list[float]] | None:
    match = _ROW.match(text)
    if not match:
        return None
    key, count, rest = int(match[1]), int(match[2]), match[3]
    cells = rest.split()
    if len(cells) != count:  # before 2004, a wide value could touch the one before it
        cells = [rest[i : i + _OLD_WIDTH] for i in range(0, len(rest), _OLD_WIDTH)]
    try:
        values = list(map(float, cells))
    except ValueError:
        return None
    return (key, values) if len(values) == count and all(map(math.isfinite, values)) else None


def _roles(values: Floats) -> list[str]:
    width = values.shape[1]
    if width >= 3 and _is_numbering(values[:, 0]):
        # Web's pickers give each position twice: on the reduced image and on the original.
        original_is_second = width >= 5 and values[:, 3:5].sum() > values[:, 1:3].sum()
        return ["skip"] * (3 if original_is_second else 1) + ["x", "y"]
    if width >= 3 and _is_numbering(values[:, 2]):
        return ["x", "y", "skip", "score"][:width]  # pickparticle.spi
    return ["x", "y", "score"] if width == 3 else ["x", "y"]


def _is_numbering(values: Floats) -> bool:
    """Say whether a column counts particles, of which a few may have been deleted."""
    steps = np.diff(values, prepend=0)
    return bool(
        (values == values.round()).all()
        and (steps[1:] > 0).all()
        and 2 * (steps == 1).sum() >= len(steps)
    )

"""crYOLO's .cbox files, which have STAR syntax since version 1.8."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cryobake.errors import InputError
from cryobake.formats.coordinates import found
from cryobake.formats.coordinates.found import FilePicks, Reading
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots
from cryobake.formats.rows import Table, read_pieces
from cryobake.formats.star import scan_star

NEEDS = "columns CoordinateX, CoordinateY, Width and Height"

_NEEDED = ("CoordinateX", "CoordinateY", "Width", "Height")
_NUMBERS = (*_NEEDED, "Confidence")
_USUAL_THRESHOLD = 0.3


def accepts(file: Path) -> bool:
    """Take .cbox files, unless they are bare columns."""
    return file.suffix.lower() == ".cbox" and b"data_" in found.first_bytes(file)


def read(files: Sequence[Path], options: ReadOptions, roots: Roots) -> Iterator[FilePicks]:
    """Read boxes. Despite its label, a coordinate is the corner."""
    pieces = (piece for file in files for piece in scan_star(file))
    unread = dict.fromkeys(files)
    for table in read_pieces(pieces, (*_NUMBERS, "CoordinateZ", "filamentid"), _NUMBERS):
        if table.layout.block == "filament_vertices":
            table.refuse(np.ones(len(table.lines), dtype=bool), found.FILAMENTS)
        elif all(label in table for label in _NEEDED):
            for part in _picks(table, options):
                unread.pop(part.file, None)
                yield part
    for file in unread:
        raise InputError(f"{file.name}: has no {NEEDS}")


def _picks(table: Table, options: ReadOptions) -> Iterator[FilePicks]:
    if "filamentid" in table:
        table.refuse(table.numbers("filamentid", optional=True) >= 0, found.FILAMENTS)
    found.refuse_depth(table, "CoordinateZ")
    size = found.coordinates(table, "Width", "Height")
    score = found.scores(table, "Confidence")
    notes: tuple[str, ...] = ()
    if options.min_score is None and score is not None and (score < _USUAL_THRESHOLD).any():
        notes = (
            f"{(score < _USUAL_THRESHOLD).sum():,} picks score below crYOLO's default threshold, "
            f"so its .box and .star files omit them; --min-score {_USUAL_THRESHOLD} does the same.",
        )
    reading = Reading("crYOLO .cbox", "corner", found.usual_size(size[:, 0]), notes)
    centres = found.coordinates(table, "CoordinateX", "CoordinateY") + size / 2
    return found.by_file(table, reading, centres, score)

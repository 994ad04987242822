"""EMAN1 and crYOLO .box files: corner x, corner y, width, height and perhaps a score."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cryobake.arrays import Floats
from cryobake.errors import InputError
from cryobake.formats.coordinates import found
from cryobake.formats.coordinates.found import FilePicks, Reading
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots
from cryobake.formats.rows import Piece, Table, read_pieces
from cryobake.formats.tables import scan_table

NEEDS = "rows of x, y, width and height"

_COLUMNS = ("1", "2", "3", "4", "5")
_FILAMENT_START, _FILAMENT_END = -1, -2


def accepts(file: Path) -> bool:
    """Take .box files, and the .cbox files of crYOLO before 1.8, which have the same columns."""
    return file.suffix.lower() in (".box", ".cbox")


def read(files: Sequence[Path], options: ReadOptions, roots: Roots) -> Iterator[FilePicks]:
    """Read boxes. The centre is `corner + size // 2`."""
    pieces = (piece for file in files for piece in _scan(file))
    for table in read_pieces(pieces, _COLUMNS, _COLUMNS):
        if len(table.lines):
            yield from _picks(table)
        else:
            yield from (FilePicks.unnamed(file, Reading(".box", "corner")) for file in table.files)


def _scan(file: Path) -> Iterator[Piece]:
    """Yield a file's rows, with its columns labelled by position whatever a header calls them."""
    pieces = 0
    for piece in scan_table(file, {}):
        if "#helix" in piece.text or (piece.line > 1 and b"#helix" in found.first_bytes(file)):
            found.refuse_filaments(file)
        labels = piece.layout.labels
        if 0 < len(labels) < 4:
            raise InputError(
                f"{file.name}, line {piece.line}: a .box row needs x, y, width and height; "
                "if these are centres, rename the file to .txt"
            )
        if labels[:4] != _COLUMNS[:4]:
            numbered = tuple(str(i + 1) for i in range(len(labels)))
            piece = piece._replace(layout=piece.layout._replace(labels=numbered))
        pieces += 1
        yield piece
    if not pieces:
        if b"#helix" in found.first_bytes(file):
            found.refuse_filaments(file)
        raise InputError(f"{file.name}: has no {NEEDS}")


def _picks(table: Table) -> Iterator[FilePicks]:
    size = found.coordinates(table, "3", "4")
    table.refuse(np.minimum(*size.T) < 0, "a box cannot have a negative size")
    score = found.scores(table, "5")
    if score is not None:
        if (score == _FILAMENT_END).any():
            _refuse_filament_ends(table, score)
        if score[0] < 0 and score[0].is_integer() and (score == score[0]).all():
            score = None  # EMAN1's constant flag, such as -3
    reading = Reading(".box", "corner", found.usual_size(size[:, 0]))
    centres = found.coordinates(table, "1", "2") + np.floor(size / 2)
    return found.by_file(table, reading, centres, score)


def _refuse_filament_ends(table: Table, fifth_column: Floats) -> None:
    for file, flags in zip(table.files, np.split(fifth_column, table.offsets[1:-1]), strict=True):
        starts, ends = flags[0::2] == _FILAMENT_START, flags[1::2] == _FILAMENT_END
        if len(ends) and starts.all() and ends.all():
            found.refuse_filaments(file)

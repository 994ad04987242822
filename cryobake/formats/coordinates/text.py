"""Plain tables: the bakeoff's ASCII, Topaz's table, CryoPPP's CSV, and what spreadsheets save."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cryobake.errors import InputError
from cryobake.formats.coordinates import found
from cryobake.formats.coordinates.found import FilePicks, Reading
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots
from cryobake.formats.rows import Piece, Table, read_pieces
from cryobake.formats.tables import scan_table, unguard

NEEDS = "columns of x and y (such as x_coord and y_coord, or two bare numbers in each row)"

_SUFFIXES = (".txt", ".tsv", ".csv", ".tab", ".dat", ".xy", ".coord", ".coords")
_AXIS = (
    "{0} {0}coord {0}coords {0}coor {0}coordinate coord{0} coordinate{0} rlncoordinate{0} "
    "center{0} centre{0} {0}center {0}centre {0}c c{0} pos{0} {0}pos position{0} {0}position {0}px"
)
_HEADINGS = {
    "x": _AXIS.format("x"),
    "y": _AXIS.format("y"),
    "micrograph": "micrograph micrographname rlnmicrographname micrographpath micrographfile "
    "micrographfilename micrographsfilename micrographid mic micname imagename image imagefile "
    "imagepath imageid filename file name",
    "score": "score particlescore confidence conf probability prob fom figureofmerit "
    "rlnautopickfigureofmerit autopickfigureofmerit ncc nccscore cc correlation",
    "diameter": "diameter boxsize",
}
_ALIASES = {heading: role for role, headings in _HEADINGS.items() for heading in headings.split()}
_NUMBERS = ("x", "y", "score", "diameter", "2", "3", "4")
_IS_NUMBER = r"^[-+−]?(0|0?[.,]\d+|[1-9][\d.,]*)([eE][-+]?\d+)?$"
_CRYOPPP_NOTE = "CryoPPP counts y from the other edge of an MRC image. It was read as written."


def accepts(file: Path) -> bool:
    """Take the extensions that plain tables go by."""
    return file.suffix.lower() in _SUFFIXES


def read(files: Sequence[Path], options: ReadOptions, roots: Roots) -> Iterator[FilePicks]:
    """Read centres from columns known by their headings, or else by their order."""
    pieces = (piece for file in files for piece in _scan(file))
    for table in read_pieces(pieces, None, _NUMBERS):
        if not table.layout.labels:
            yield from (FilePicks.unnamed(file, Reading("plain text")) for file in table.files)
        elif "x" in table and "y" in table:
            yield from _picks(table, {role: role for role in _HEADINGS if role in table}, ())
        elif "1" in table and "2" in table:
            yield from _picks(table, *_roles(table, options))


def _scan(file: Path) -> Iterator[Piece]:
    """Yield the rows of a file that may hold picks. Reports beside the picks go unparsed."""
    for piece in scan_table(file, _ALIASES):
        labels = set(piece.layout.labels)
        if not labels or labels >= {"x", "y"} or labels >= {"1", "2"}:
            yield piece
        elif labels & {"x", "y"}:
            lacking = "y" if "x" in labels else "x"
            raise InputError(f"{file.name}, line {piece.line - 1}: has no column for {lacking}")


def _picks(table: Table, labels: dict[str, str], notes: tuple[str, ...]) -> Iterator[FilePicks]:
    """Read the table, given the label of each role."""
    x, y = labels["x"], labels["y"]
    names = empty = None
    if "micrograph" in labels:
        guarded, index = found.distinct(table.text(labels["micrograph"]))
        names = [unguard(name) for name in guarded], index
        if table.frame[x].has_nulls():  # a name alone says that the micrograph has no picks
            empty = (table.frame[x].is_null() & table.frame[y].is_null()).to_numpy()
    xy = found.coordinates(table, x, y, empty)
    score = found.scores(table, labels["score"]) if "score" in labels else None
    size = (
        found.usual_size(table.numbers("diameter", optional=True)) if "diameter" in table else None
    )
    kind = _kind(table)
    reading = Reading(kind, "centre", size, (_CRYOPPP_NOTE,) if kind == "CryoPPP CSV" else notes)
    return found.by_file(table, reading, xy, score, names, None if empty is None else ~empty)


def _kind(table: Table) -> str:
    layout = table.layout
    sized = layout.labels[:3] == ("x", "y", "diameter")
    if sized and b"X-Coordinate" in found.first_bytes(table.files[0]):
        return "CryoPPP CSV"
    if layout.labels[:3] == ("micrograph", "x", "y") and layout.separator == "\t":
        return "Topaz table"
    return "CSV" if layout.separator in (",", ";") else "plain text"


def _roles(table: Table, options: ReadOptions) -> tuple[dict[str, str], tuple[str, ...]]:
    """Return the label of each role in a table without a header, and a note on any guess."""
    width = sum(label.isdigit() for label in table.layout.labels)
    roles = options.columns.split(",") if options.columns else _guess_roles(table, width)
    if len(roles) > width:
        raise InputError(f"{table.files[0].name}: has fewer columns than --columns names")
    guessed = width > 2 and not options.columns
    note = f"There is no header, so the columns were read as {', '.join(roles)} (see --columns)."
    return {role: str(i) for i, role in enumerate(roles, start=1)}, (note,) * guessed


def _guess_roles(table: Table, width: int) -> list[str]:
    file = table.files[0]
    if width == 2 or file.suffix.lower() == ".coords":  # whose third column is z
        return ["x", "y"]
    # Leading zeros mark a name too, so names that count from 0001 past 1000 are still names.
    numeric = table.frame["1"].str.strip_chars().str.contains(_IS_NUMBER)
    if not numeric[:2].any():
        return ["micrograph", "x", "y", "score"][: 4 if width == 4 else 3]
    first, third = table.numbers("1"), table.numbers("3", optional=True)
    steps = np.diff(first[: table.offsets[1]])
    if len(steps) > 1 and first[0] in (0, 1) and np.isin(steps, (0, 1)).all():
        raise InputError(
            f"{file.name}: the first column may number the rows or the micrographs; add a header, "
            "or say which with --columns, as in skip,x,y or micrograph,x,y"
        )
    if width > 3 and third[0] > 1 and (third == table.numbers("4", optional=True)).all():
        raise InputError(
            f"{file.name}: has box sizes, so x and y may be corners or centres; rename it to .box "
            "for corners, or give --columns x,y for centres"
        )
    return ["x", "y", "score"] if width == 3 else ["x", "y"]

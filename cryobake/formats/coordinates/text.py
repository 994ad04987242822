"""Plain tables: the bakeoff's ASCII, Topaz's table, CryoPPP's CSV, and what spreadsheets save."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from cryobake.arrays import Floats
from cryobake.errors import InputError
from cryobake.formats.coordinates import found
from cryobake.formats.coordinates.found import FilePicks, Reading
from cryobake.formats.coordinates.labels import read_labels
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots
from cryobake.formats.rows import Piece, Table, read_pieces
from cryobake.formats.tables import plain_label, scan_table, unguard

NEEDS = "columns of x and y (such as x_coord and y_coord, or two bare numbers in each row)"

_SUFFIXES = (".txt", ".tsv", ".csv", ".tab", ".dat", ".xy", ".coord", ".coords")
_AXIS = (
    "{0} {0}coord {0}coords {0}coor {0}coordinate coord{0} coordinate{0} rlncoordinate{0} "
    "center{0} centre{0} {0}center {0}centre {0}c c{0} pos{0} {0}pos position{0} {0}position {0}px"
)
_HEADINGS = {
    "x": _AXIS.format("x"),
    "y": _AXIS.format("y"),
    "z": _AXIS.format("z"),
    "micrograph": "micrograph micrographname rlnmicrographname micrographpath micrographfile "
    "micrographfilename micrographsfilename mic micname",
    "image": "imagename image imagefile imagepath",
    "file": "filename file",
    "micrograph id": "micrographid imageid",
    "name": "name",
    "score": "score particlescore",
    "figure of merit": "fom figureofmerit rlnautopickfigureofmerit autopickfigureofmerit",
    "probability": "probability prob",
    "confidence": "confidence conf certainty",
    "correlation": "ncc nccscore cc correlation",
    "diameter": "diameter boxsize",
    "class": "class",
    "view": "view",
    "reason": "reason rejectionreason rejectreason rejectedbecause",
}
_ALIASES = {heading: key for key, headings in _HEADINGS.items() for heading in headings.split()}
_CHOSEN_CLASS = "chosen class"
_ROLES = {
    "micrograph": ("micrograph", "image", "file", "micrograph id", "name"),
    "score": ("score", "figure of merit", "probability", "confidence", "correlation"),
    "class": (_CHOSEN_CLASS, "class", "view"),
}
"""Of several columns that could play a role, the first does."""
_NUMBERS = ("x", "y", "z", "score", "diameter", "2", "3", "4")
_IS_NUMBER = r"^[-+−]?(0|0?[.,]\d+|[1-9][\d.,]*)([eE][-+]?\d+)?$"
_IS_WORD = r"(?i)^\s*([a-mo-z]|n[a-z]{4})"  # but not NaN, None and the like
_MOST_THOUSANDS = 20  # of pixels in a micrograph's side
_TOTALS = ("total", "total:", "totals", "grand total")
_LABELS = ("confidence", "class", "reason")
_CRYOPPP_NOTE = "CryoPPP counts y from the other edge of an MRC image. It was read as written."


def accepts(file: Path) -> bool:
    """Take the extensions that plain tables go by."""
    return file.suffix.lower() in _SUFFIXES


def has_header(file: Path) -> bool:
    """Say whether a file is a table with headings for x and y."""
    try:
        piece = next(scan_table(file, _ALIASES), None) if accepts(file) else None
    except InputError:
        return False
    return piece is not None and {"x", "y"} <= set(piece.layout.labels)


def read(files: Sequence[Path], options: ReadOptions, roots: Roots) -> Iterator[FilePicks]:
    """Read centres from columns known by their headings, or else by their order."""
    chosen = {plain_label(options.class_column): _CHOSEN_CLASS} if options.class_column else {}
    aliases = _ALIASES | chosen
    pieces = (piece for file in files for piece in _scan(file, aliases))
    for table in read_pieces(pieces, None, _NUMBERS):
        if not table.layout.labels:
            yield from (FilePicks.unnamed(file, Reading("plain text")) for file in table.files)
        elif "x" in table and "y" in table:
            yield from _picks(table, _headed_columns(table), ())
        elif "1" in table and "2" in table:
            yield from _picks(table, *_bare_columns(table, options))


def _scan(file: Path, aliases: dict[str, str]) -> Iterator[Piece]:
    """Yield the rows of a file that may hold picks. Reports beside the picks go unparsed."""
    for piece in scan_table(file, aliases):
        labels = set(piece.layout.labels)
        if not labels or labels >= {"x", "y"} or labels >= {"1", "2"}:
            yield piece
        elif labels & {"x", "y"}:
            lacking = "y" if "x" in labels else "x"
            raise InputError(f"{file.name}, line {piece.line - 1}: has no column for {lacking}")


def _picks(table: Table, columns: dict[str, str], notes: tuple[str, ...]) -> Iterator[FilePicks]:
    """Read the table, given the column of each role."""
    x, y = columns["x"], columns["y"]
    found.refuse_depth(table, columns.get("z", "z"))
    names = empty = None
    if "micrograph" in columns:
        guarded, index = found.distinct(table.text(columns["micrograph"]))
        names = [unguard(name) for name in guarded], index
        totals = [place for place, name in enumerate(guarded) if name.lower() in _TOTALS]
        cause = "which marks a spreadsheet's total and not a pick; delete the row"
        table.refuse(np.isin(index, totals), cause, columns["micrograph"])
        if table.frame[x].has_nulls():  # a name alone says that the micrograph has no picks
            cells = table.frame.select(
                columns[role] for role in ("x", "y", "score") if role in columns
            )
            empty = cells.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
    xy = found.coordinates(table, x, y, empty)
    if table.layout.separator in (";", "\t"):
        for label, values in zip((x, y), xy.T, strict=True):
            _refuse_grouping_points(table, label, values)
    score = found.scores(table, columns["score"]) if "score" in columns else None
    sizes = table.numbers("diameter", optional=True) if "diameter" in table else np.empty(0)
    kind = _kind(table)
    notes = (_CRYOPPP_NOTE,) if kind == "CryoPPP CSV" else notes
    reading = Reading(kind, "centre", found.usual_size(sizes), notes)
    labels = read_labels(table, {k: columns[k] for k in _LABELS if k in columns})
    return found.by_file(
        table, reading, xy, score, names, None if empty is None else ~empty, labels
    )


def _refuse_grouping_points(table: Table, label: str, values: Floats) -> None:
    """Refuse a column such as 300, 1.234, 55, where a spreadsheet may have meant 1234."""
    if not _MOST_THOUSANDS <= np.nanmax(values, initial=0) < 1000:
        return
    fractional = values % 1 > 0
    if fractional.any() and values[fractional].max() < _MOST_THOUSANDS:
        text = read_pieces(piece for file in table.files for piece in _scan(file, _ALIASES))[0]
        if text.frame[label].str.contains(r"^\s*(\d+|[1-9]\d?\.\d{3})\s*$").all():
            advice = "whose point may mark decimals or thousands; save it without digit grouping"
            text.refuse(fractional, advice, label)


def _kind(table: Table) -> str:
    layout = table.layout
    sized = layout.labels[:3] == ("x", "y", "diameter")
    if sized and b"X-Coordinate" in found.first_bytes(table.files[0]):
        return "CryoPPP CSV"
    if layout.labels[:3] == ("image", "x", "y") and layout.separator == "\t":
        return "Topaz table"
    return "CSV" if layout.separator in (",", ";") else "plain text"


def _headed_columns(table: Table) -> dict[str, str]:
    """Return the column of each role. A confidence is a score, unless it is given in words."""
    given = set(table.layout.labels)
    columns: dict[str, str] = {role: role for role in ("x", "y", "reason") if role in given}
    if "confidence" in given and table.frame["confidence"].str.contains(_IS_WORD).any():
        columns["confidence"] = "confidence"
        given.remove("confidence")
    for role, candidates in _ROLES.items():
        if column := next((column for column in candidates if column in given), None):
            columns[role] = column
    return columns


def _bare_columns(table: Table, options: ReadOptions) -> tuple[dict[str, str], tuple[str, ...]]:
    """Return the column of each role in a table without a header, and a note on any guess."""
    width = sum(label.isdigit() for label in table.layout.labels)
    roles = options.columns.split(",") if options.columns else _guess_roles(table, width)
    if len(roles) > width:
        raise InputError(f"{table.files[0].name}: has fewer columns than --columns names")
    guessed = width > 2 and not options.columns
    note = f"There is no header, so the columns were read as {', '.join(roles)} (see --columns)."
    return {role: str(i) for i, role in enumerate(roles, start=1)}, (note,) * guessed


def _guess_roles(table: Table, width: int) -> list[str]:
    file = table.files[0]
    if width == 2 or file.suffix.lower() == ".coords":
        return ["x", "y", "z"][:width]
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

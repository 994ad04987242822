"""STAR files with RELION's labels, which Gautomatch, Warp, crYOLO, Topaz and pyem also write."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cryobake.errors import InputError
from cryobake.formats.coordinates import found
from cryobake.formats.coordinates.found import FilePicks, Listing, Reading
from cryobake.formats.coordinates.labels import read_labels
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots
from cryobake.formats.rows import Piece, Table, read_pieces
from cryobake.formats.star import scan_star
from cryobake.picks import PickSet

NEEDS = "columns rlnCoordinateX and rlnCoordinateY"
X, Y, SCORE = "rlnCoordinateX", "rlnCoordinateY", "rlnAutopickFigureOfMerit"
NAME, LISTED = "rlnMicrographName", "rlnMicrographCoordinates"
EMPTY_BLOCK = "empty_micrographs"
"""Cryobake's own block, which lists the micrographs that were found to have no particles."""

_SCORES = (SCORE, "ParticleScore", "rlnParticleScore")
_Z, _TUBE = "rlnCoordinateZ", "rlnHelicalTubeID"
_NUMBERS = (X, Y, _Z, _TUBE, *_SCORES)
_LABELS = {"confidence": "cryobakeConfidence", "class": "cryobakeClass", "reason": "cryobakeReason"}
_NO_SCORE = -999.0
_READING = Reading("RELION STAR")


def accepts(file: Path) -> bool:
    """Take .star files."""
    return file.suffix.lower() == ".star"


def read(
    files: Sequence[Path], options: ReadOptions, roots: Roots
) -> Iterator[FilePicks | Listing]:
    """Read per-micrograph files, pooled files and lists of files."""
    labels = _LABELS | ({"class": options.class_column.lstrip("_")} if options.class_column else {})
    bare = dict.fromkeys(files)
    columns = (*_NUMBERS, NAME, LISTED, *labels.values())
    tables = read_pieces(_scan(files, bare), columns, _NUMBERS)
    empty = dict(row for t in tables if t.layout.block == EMPTY_BLOCK for row in _texts(t, NAME))
    for table in tables:
        if X in table or Y in table:
            for part in _picks(table, labels):
                yield _with_empty(part, empty[part.file]) if part.file in empty else part
        elif LISTED in table and NAME in table:
            for (file, names), (_, paths) in zip(
                _texts(table, NAME), _texts(table, LISTED), strict=True
            ):
                yield Listing(file, names, paths)
    # For a micrograph without picks, RELION writes a file without labels.
    yield from (FilePicks.unnamed(file, _READING) for file in bare)


def _scan(files: Sequence[Path], bare: dict[Path, None]) -> Iterator[Piece]:
    """Yield the blocks that bear on picks, and take files with any block out of `bare`."""
    for file in files:
        for piece in scan_star(file):
            bare.pop(file, None)
            labels = piece.layout.labels
            if X in labels or Y in labels or LISTED in labels or piece.layout.block == EMPTY_BLOCK:
                yield piece


def _picks(table: Table, columns: dict[str, str]) -> Iterator[FilePicks]:
    if X not in table or Y not in table:
        raise InputError(f"{table.files[0].name}: has no column {Y if X in table else X}")
    if _TUBE in table:
        table.refuse(table.numbers(_TUBE, optional=True) > 0, found.FILAMENTS)
    found.refuse_depth(table, _Z)
    score = found.scores(table, *_SCORES)
    if score is not None:
        score = np.where(score == _NO_SCORE, np.nan, score)
    names = found.distinct(table.text(NAME)) if NAME in table else None
    xy, labels = found.coordinates(table, X, Y), read_labels(table, columns)
    return found.by_file(table, _READING, xy, score, names, labels=labels)


def _texts(table: Table, label: str) -> Iterator[tuple[Path, list[str]]]:
    if label in table:
        cells = table.text(label).to_list()
        for file, start, end in zip(table.files, table.offsets, table.offsets[1:], strict=False):
            yield file, cells[start:end]


def _with_empty(part: FilePicks, names: list[str]) -> FilePicks:
    listed = set(part.picks.micrographs)
    empty = PickSet.from_rows([name for name in dict.fromkeys(names) if name not in listed], [], [])
    return replace(part, picks=found.joined([part.picks, empty])) if part.named else part

"""Xmipp's .pos files: STAR syntax, with one block of manual picks and one of automatic ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cryobake.errors import InputError
from cryobake.formats.coordinates import found
from cryobake.formats.coordinates.found import FilePicks, Reading
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots
from cryobake.formats.rows import read_pieces
from cryobake.formats.star import scan_star
from cryobake.picks import PickSet

NEEDS = "columns xcoor and ycoor"

_NUMBERS = ("xcoor", "ycoor", "cost", "enabled")
_READING = Reading("Xmipp .pos")


def accepts(file: Path) -> bool:
    """Take .pos files."""
    return file.suffix.lower() == ".pos"


def read(files: Sequence[Path], options: ReadOptions, roots: Roots) -> Iterator[FilePicks]:
    """Read both blocks, without the picks that were disabled."""
    blocks: dict[Path, list[PickSet]] = {file: [] for file in files}
    pieces = (piece for file in files for piece in scan_star(file))
    for table in read_pieces(pieces, _NUMBERS, _NUMBERS):
        if table.layout.block == "header":
            continue
        if "xcoor" not in table or "ycoor" not in table:
            raise InputError(f"{table.files[0].name}: data_{table.layout.block} has no {NEEDS}")
        keep = table.numbers("enabled") != -1 if "enabled" in table else None
        xy, cost = found.coordinates(table, "xcoor", "ycoor"), found.scores(table, "cost")
        for part in found.by_file(table, _READING, xy, cost, keep=keep):
            blocks[part.file].append(part.picks)
    for file, parts in blocks.items():
        picks = found.joined(parts)
        yield FilePicks.unnamed(file, _READING, picks.xy, picks.score)

"""What goes into each exported file."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from cryobake.arrays import Floats
from cryobake.errors import InputError
from cryobake.formats.coordinates.found import empty_micrographs
from cryobake.formats.coordinates.relion import EMPTY_BLOCK, LISTED, NAME, SCORE, X, Y
from cryobake.formats.names import distinct_stems, folders, has_image_extension, stem
from cryobake.formats.star import star_heading, write_star
from cryobake.formats.tables import write_csv
from cryobake.picks import PickSet

DEFAULT_BOX_PX = 100
GROUP = "rlnOpticsGroup"

_JOB_FOLDER = re.compile(r"^[^/]+/job\d+/")
# RELION will not re-extract without these columns. No microscope has such values, so they cannot
# pass for measured ones.
_UNKNOWN_OPTICS = {
    "rlnOpticsGroupName": ["opticsGroup1"],
    GROUP: ["1"],
    "rlnImagePixelSize": ["1"],
    "rlnVoltage": ["0"],
    "rlnSphericalAberration": ["0"],
}


@dataclass(frozen=True)
class Optics:
    """The optics groups of a RELION project."""

    table: pl.DataFrame
    groups: dict[str, str]
    """Each micrograph's group."""


@dataclass(frozen=True)
class Contents:
    """The picks to write, with what some formats need besides."""

    picks: PickSet
    box_px: int
    optics: Optics | None
    folder: str
    """The path by which a list of files refers to their folder."""


def pooled_star(contents: Contents, path: Path) -> None:
    """Write one STAR file. The picks come first, which is where `--coord_suffix` looks for them."""
    picks, optics = contents.picks, contents.optics
    names = _image_names(picks)
    groups = [optics.groups[name] if optics else "1" for name in picks.micrographs]
    rows = _rows(picks, X, Y, SCORE).with_columns(
        _by_row(NAME, names, picks),
        _by_row(GROUP, groups, picks),
        # RELION 3.1 re-extracts with uninitialised origins when these are absent.
        rlnOriginXAngst=0,
        rlnOriginYAngst=0,
    )
    blocks = {
        "particles": rows,
        "optics": optics.table if optics else pl.DataFrame(_UNKNOWN_OPTICS),
    }
    if empty := empty_micrographs(replace(picks, micrographs=tuple(names))):
        blocks[EMPTY_BLOCK] = pl.DataFrame({NAME: empty})
    write_star(path, blocks)


def star_files(contents: Contents) -> Iterator[tuple[str, bytes]]:
    """Yield the files of a RELION picking job: one per micrograph, and the list of them."""
    names, rows = _image_names(contents.picks), _rows(contents.picks, X, Y, SCORE)
    # RELION looks for a file under the micrograph's own path, less the job that made it.
    inner = (_JOB_FOLDER.sub("", name) for name in names)
    files = ["/".join([*folders(name), stem(name)]) + "_autopick.star" for name in inner]
    heading = star_heading("", rows.columns).encode()
    for file, lines in zip(files, _lines(rows, contents.picks, " "), strict=True):
        yield file, heading + lines
    listing = {NAME: names, LISTED: [contents.folder + file for file in files]}
    text = io.BytesIO()
    write_star(text, {"coordinate_files": pl.DataFrame(listing)})
    yield "autopick.star", text.getvalue()


def topaz_table(contents: Contents, path: Path) -> None:
    """Write Topaz's table, whose names have no folder or extension."""
    picks = contents.picks
    names = _by_row("image_name", distinct_stems(picks.micrographs), picks)
    write_csv(path, _rows(picks, "x_coord", "y_coord", "score").insert_column(0, names), "\t")


def spreadsheet(contents: Contents, path: Path) -> None:
    """Write a CSV file, in which an empty micrograph has a row with only its name."""
    picks, names = contents.picks, list(contents.picks.micrographs)
    rows = _rows(picks, "x", "y", "score").insert_column(0, _by_row("micrograph", names, picks))
    empty = pl.Series("micrograph", empty_micrographs(picks), pl.String).to_frame()
    write_csv(path, pl.concat([rows, empty], how="diagonal"))


def box_files(contents: Contents) -> Iterator[tuple[str, bytes]]:
    """Yield each micrograph's corner x, corner y, width, height and score."""
    picks, size = contents.picks, contents.box_px
    corners = replace(picks, xy=picks.xy - size // 2)
    rows = _rows(corners, "x", "y", "score").with_columns(width=size, height=size)
    rows = rows.select(
        "x", "y", "width", "height", pl.selectors.by_name("score", require_all=False)
    )
    return _files(rows, picks, "\t", ".box")


def ascii_files(contents: Contents) -> Iterator[tuple[str, bytes]]:
    """Yield each micrograph's x and y, as the 2003 bakeoff asked for them."""
    return _files(_rows(contents.picks, "x", "y", "score")["x", "y"], contents.picks, " ", ".txt")


def _rows(picks: PickSet, x: str, y: str, score: str) -> pl.DataFrame:
    rows = pl.DataFrame({x: _tidy(picks.xy[:, 0]), y: _tidy(picks.xy[:, 1])})
    return rows if picks.score is None else rows.with_columns(pl.Series(score, picks.score))


def _tidy(coordinates: Floats) -> pl.Series:
    """Round to a millionth of a pixel, and write whole pixels as integers, as Topaz does."""
    rounded = pl.Series(coordinates.round(6))
    return rounded.cast(pl.Int64) if (rounded == rounded.floor()).all() else rounded


def _by_row(label: str, values: list[str], picks: PickSet) -> pl.Series:
    return pl.Series(label, values, pl.String).gather(picks.index)


def _image_names(picks: PickSet) -> list[str]:
    """Return the names, taking one without an extension for that of an MRC file."""
    names = [name if has_image_extension(name) else f"{name}.mrc" for name in picks.micrographs]
    if len(set(names)) < len(names):
        raise InputError("two micrographs' names differ only in that one lacks its .mrc")
    return names


def _files(
    rows: pl.DataFrame, picks: PickSet, separator: str, suffix: str
) -> Iterator[tuple[str, bytes]]:
    files = (name + suffix for name in distinct_stems(picks.micrographs))
    return zip(files, _lines(rows, picks, separator), strict=True)


def _lines(rows: pl.DataFrame, picks: PickSet, separator: str) -> Iterator[bytes]:
    """Yield each micrograph's lines. Formatting them all at once is far quicker than one by one."""
    text = rows.write_csv(include_header=False, separator=separator).encode()
    starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)
    return (text[start:end] for start, end in pairwise(starts[picks.offsets].tolist()))

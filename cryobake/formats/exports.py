"""Writes a pick set as one file, or as a folder or zip of per-micrograph files."""

import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cryobake.errors import InputError
from cryobake.formats.archives import is_litter, move_contents
from cryobake.formats.coordinates import writers
from cryobake.formats.coordinates.found import empty_micrographs
from cryobake.formats.coordinates.relion import NAME
from cryobake.formats.coordinates.writers import DEFAULT_BOX_PX, GROUP, Contents, Optics
from cryobake.formats.import_report import counted
from cryobake.formats.names import base_name, folders
from cryobake.formats.star import read_star_tables
from cryobake.picks import PickSet

Files = Iterable[tuple[str, bytes]]


@dataclass(frozen=True)
class Export:
    """A format to write. It has a pooled form, a per-micrograph form or both."""

    title: str
    pooled: Callable[[Contents, Path], None] | None
    per_micrograph: Callable[[Contents], Files] | None = None


EXPORTS = {
    "star": Export("RELION STAR", writers.pooled_star, writers.star_files),
    "tsv": Export("Topaz table", writers.topaz_table),
    "csv": Export("CSV", writers.spreadsheet),
    "box": Export("EMAN and crYOLO .box", None, writers.box_files),
    "txt": Export("Bakeoff ASCII", None, writers.ascii_files),
}
"""By extension."""


def write_picks(
    picks: PickSet,
    path: Path | str,
    *,
    format: str | None = None,
    box_px: int | None = None,
    optics: Optics | None = None,
) -> list[str]:
    """Write picks in `format`, or else in that of the path's extension, and return any remarks.

    `picks.box.zip` is a zip of per-micrograph files. A folder of them is written if the path is a
    folder or has no extension, or if the format has no pooled form and there are several
    micrographs. A failure leaves nothing behind.
    """
    path = Path(path)
    format = export_format(path, format)
    export, zipped = EXPORTS[format], path.suffix.lower() == ".zip"
    folder = "" if zipped else f"{path.as_posix()}/"
    contents = Contents(picks, box_px or DEFAULT_BOX_PX, optics, folder)
    one_file = not (zipped or path.is_dir()) and bool(path.suffix or not export.per_micrograph)
    with staged_output(path) as staged:
        if export.pooled and one_file:
            export.pooled(contents, staged)
        elif not export.per_micrograph:
            raise InputError(f"{path.name}: a {export.title} is one file; name it *.{format}")
        elif one_file and len(picks.micrographs) == 1:
            staged.write_bytes(next(iter(export.per_micrograph(contents)))[1])
        else:
            write = _write_zip if zipped else _write_folder
            write(_safely_named(export.per_micrograph(contents)), staged)
            _refuse_mixing(staged, path, format)
    return list(_remarks(contents, format, path, box_px))


def export_format(path: Path, format: str | None = None) -> str:
    """Return the format that `path` asks for. Call it before long work, to fail early."""
    chosen = (format or Path(path.name.lower().removesuffix(".zip")).suffix).lower().lstrip(".")
    if chosen not in EXPORTS:
        known = ", ".join(f".{name}" for name in EXPORTS)
        raise InputError(
            f"{path.name}: cannot tell which format to write; end the name in one of {known} "
            "(followed by .zip for a zip of per-micrograph files)"
        )
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path.name}: is neither a file nor a folder")
    return chosen


def read_optics(path: Path) -> Optics:
    """Read the optics groups of a RELION micrographs STAR file, for `write_picks`."""
    blocks = read_star_tables(path)
    table = blocks.get("micrographs")
    if table is None or "optics" not in blocks or NAME not in table or GROUP not in table:
        raise InputError(f"{path.name}: not a micrographs STAR file of RELION 3.1 or later")
    optics = blocks["optics"].frame
    if "rlnMicrographPixelSize" in optics.columns:
        optics = optics.with_columns(rlnImagePixelSize=pl.col("rlnMicrographPixelSize"))
    return Optics(optics, dict(zip(table.text(NAME), table.text(GROUP), strict=True)))


@contextmanager
def staged_output(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or folder, which is moved to `path` once it is whole."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    home = target if target.is_dir() else target.parent
    with tempfile.TemporaryDirectory(dir=home, prefix=".writing") as scratch:
        staged = Path(scratch, "picks")
        yield staged
        if target.is_dir():
            move_contents(staged, target)
        else:
            staged.replace(target)


def _safely_named(files: Files) -> Files:
    """Keep each file inside its folder, whatever its micrograph is called."""
    seen = set()
    for name, text in files:
        parts = (re.sub(r"^\.|[\x00-\x1f:]", "_", p) for p in (*folders(name), base_name(name)))
        safe = "/".join(parts)
        if safe in seen:
            raise InputError(f"{safe}: two micrographs would share this file")
        seen.add(safe)
        yield safe, text


def _write_zip(files: Files, path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files:
            entry = zipfile.ZipInfo(name)  # dated 1980, so that reruns give the same bytes
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED, compresslevel=1)


def _write_folder(files: Files, folder: Path) -> None:
    folder.mkdir()
    for name, text in files:
        file = folder / name
        if "/" in name:
            file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text)


def _refuse_mixing(staged: Path, path: Path, format: str) -> None:
    """Refuse to write among older pick files, which would be read back as part of the set."""
    if staged.is_dir() and path.is_file():
        raise InputError(f"{path.name}: is a file, and these picks need a folder of that name")
    for file in path.rglob(f"*.{format}"):
        older = file.relative_to(path)
        if not (any(map(is_litter, older.parts)) or os.path.lexists(staged / older)):
            raise InputError(f"{path.name}: already holds {file.name}; choose an empty folder")


def _remarks(contents: Contents, format: str, path: Path, box_px: int | None) -> Iterator[str]:
    picks = contents.picks
    empty = len(empty_micrographs(picks))
    if path.is_dir():
        yield f"{path} is a folder with one file per micrograph."
    if format == "box" and not box_px:
        yield f"The boxes are {DEFAULT_BOX_PX} px wide, as no size was given."
    if format == "txt" and picks.score is not None:
        yield "The bakeoff's ASCII has no place for scores."
    if format == "star" and path.suffix.lower() == ".star" and not contents.optics:
        yield "The optics block is blank; `cryobake convert --micrographs STAR` fills it in."
    if format == "tsv" and empty:
        yield f"A Topaz table cannot list the {counted(empty, 'micrograph')} without picks."

"""Joins picks to their micrographs' files, pixel sizes and CTFs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cryobake.arrays import Points
from cryobake.averaging.extraction.ctfs import MicrographCtfs, read_micrograph_ctfs
from cryobake.errors import InputError
from cryobake.formats.import_report import counted, some_of
from cryobake.formats.micrographs import inspect_micrograph
from cryobake.formats.names import match_names
from cryobake.models import Shape


@dataclass(frozen=True)
class Source:
    """One micrograph that has picks."""

    name: str
    """As the picks name it."""
    path: Path
    shape: Shape
    pixel_size_angstrom: float | None
    ctf_row: int
    """Its row in the CTF table, or -1 without one."""

    def check(self, xy: Points, margin_px: float) -> None:
        """Refuse picks that lie further outside the image than the margin."""
        inside = (xy >= -margin_px) & (xy < np.array(self.shape) + margin_px)
        if not inside.all():
            x, y = xy[inside.all(axis=1).argmin()]
            raise InputError(
                f"{self.path.name}: the pick at ({x:g}, {y:g}) lies outside its "
                f"{self.shape.width} × {self.shape.height} px; are the picks for another binning?"
            )


@dataclass(frozen=True)
class Sources:
    """The micrographs that can be used, in the order of the picks."""

    found: list[Source]
    ctfs: MicrographCtfs | None
    notes: list[str]


def find_sources(
    micrographs: Mapping[str, Path],
    picked: Iterable[str],
    ctfs: Path | str | None,
    pixel_size_angstrom: float | None,
) -> Sources:
    """Find the `picked` micrographs. Those with no image, or no row in `ctfs`, are left out.

    The pixel size is the one given, or else the STAR file's, or else the image header's.
    """
    names, notes = list(picked), []
    if not names:
        raise InputError("there are no picks")
    files = match_names(names, micrographs)
    notes += _left_out(names, files, "no image")
    table = read_micrograph_ctfs(Path(ctfs)) if ctfs else None
    rows = dict.fromkeys(files, -1)
    if ctfs and table:
        position = {name: row for row, name in enumerate(table.names)}
        listed = match_names(files.values(), table.names)
        rows = {name: position[listed[file]] for name, file in files.items() if file in listed}
        notes += _left_out(list(files), rows, f"no row in {Path(ctfs).name}")
    found = []
    for name, row in rows.items():
        path = Path(micrographs[files[name]])
        info = inspect_micrograph(path)
        listed_size = table.pixel_size_angstrom(row) if table else None
        size = pixel_size_angstrom or listed_size or info.pixel_size_angstrom
        if table and not size:
            raise InputError(f"{path.name}: its CTF cannot be used without the pixel size")
        found.append(Source(name, path, info.shape, size, row))
    return Sources(found, table, notes)


def _left_out(names: list[str], kept: Mapping[str, object], lack: str) -> list[str]:
    missing = [name for name in names if name not in kept]
    if not kept:
        raise InputError(f"there is {lack} for any micrograph with picks: {some_of(missing)}")
    what = f"Left out {counted(len(missing), 'micrograph')} with picks but {lack}"
    return [f"{what}: {some_of(missing)}."] if missing else []

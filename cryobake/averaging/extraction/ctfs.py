"""Reads the CTFs in a RELION micrographs STAR file, such as micrographs_ctf.star."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from cryobake.arrays import Floats
from cryobake.averaging.ctf import Ctfs
from cryobake.errors import InputError
from cryobake.formats.coordinates.relion import NAME
from cryobake.formats.coordinates.writers import GROUP
from cryobake.formats.rows import Table
from cryobake.formats.star import read_star_tables

MICROSCOPE = {
    "rlnVoltage": "voltage_kv",
    "rlnSphericalAberration": "cs_mm",
    "rlnAmplitudeContrast": "amplitude_contrast",
}
"""The fields of `Ctfs` that an optics group holds, by their label."""
DEFOCUS = {
    "rlnDefocusU": "defocus_u_angstrom",
    "rlnDefocusV": "defocus_v_angstrom",
    "rlnDefocusAngle": "angle_deg",
    "rlnCtfBfactor": "b_factor",
    "rlnCtfScalefactor": "scale",
    "rlnPhaseShift": "phase_shift_deg",
}
"""Those that each particle's row holds."""

_QUALITY = ("rlnCtfMaxResolution", "rlnCtfFigureOfMerit")


@dataclass(frozen=True)
class MicrographCtfs:
    """One row for each micrograph."""

    names: list[str]
    ctfs: Ctfs
    quality: pl.DataFrame
    """How well each CTF was fitted, where the file says."""
    optics: pl.DataFrame
    """The row of each micrograph's optics group, as written. RELION 3.0 has no such columns."""
    pixel_sizes_angstrom: Floats | None

    def pixel_size_angstrom(self, row: int) -> float | None:
        """Return one micrograph's pixel size, if the file has it."""
        return None if self.pixel_sizes_angstrom is None else float(self.pixel_sizes_angstrom[row])


def read_micrograph_ctfs(path: Path) -> MicrographCtfs:
    """Read a STAR file of RELION 3.0 or later that gives each micrograph one CTF."""
    blocks = read_star_tables(path)
    optics = blocks.pop("optics", None)
    table = next((table for table in blocks.values() if NAME in table), None)
    if table is None or "rlnDefocusU" not in table or not len(table.frame):
        raise InputError(f"{path.name}: lists no micrographs with CTFs ({NAME}, rlnDefocusU)")
    names = table.text(NAME)
    again = ~names.is_first_distinct().to_numpy()
    table.refuse(again, "which is listed already; a micrographs STAR file is needed", NAME)
    groups = _optics_rows(table, optics)

    def column(label: str, low: float = -np.inf, high: float = np.inf) -> Floats | None:
        owner = table if label in table or optics is None else optics
        if label not in owner:
            return None
        values = owner.numbers(label)
        owner.refuse((values < low) | (values > high), "which no microscope gives", label)
        return values if owner is table else values[groups]

    bounds = {"rlnVoltage": (1, 5000), "rlnAmplitudeContrast": (0, 1)}
    given = {}
    for label, field in (MICROSCOPE | DEFOCUS).items():
        if (values := column(label, *bounds.get(label, ()))) is not None:
            given[field] = values
        elif label in MICROSCOPE:
            raise InputError(f"{path.name}: has no {label}, which the CTF needs")
    sizes = column("rlnMicrographPixelSize", 1e-3)
    detector, magnification = column("rlnDetectorPixelSize", 1e-6), column("rlnMagnification", 1)
    if sizes is None and detector is not None and magnification is not None:
        sizes = 1e4 * detector / magnification
    return MicrographCtfs(
        names.to_list(),
        Ctfs.of(**given),
        table.frame.select(label for label in _QUALITY if label in table),
        pl.DataFrame() if optics is None else optics.frame[groups],
        sizes,
    )


def _optics_rows(table: Table, optics: Table | None) -> list[int]:
    if optics is None or GROUP not in optics or GROUP not in table:
        if optics is not None and len(optics.frame) != 1:
            raise InputError(f"{table.files[0].name}: has no {GROUP} to join its two tables by")
        return [0] * len(table.frame)
    position = {group: row for row, group in enumerate(optics.numbers(GROUP).tolist())}
    rows = [position.get(group, -1) for group in table.numbers(GROUP).tolist()]
    table.refuse(np.array(rows) < 0, "which data_optics does not list", GROUP)
    return rows

"""Particle STAR files of RELION 3.0 to 5."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from cryobake.arrays import Floats, Indices
from cryobake.averaging.options import ParticleOptions
from cryobake.averaging.orientations import euler_matrices, group_by_direction, grouping_note
from cryobake.averaging.particles import Particles
from cryobake.errors import InputError
from cryobake.formats.particles.locate import ImageNames, open_stacks
from cryobake.formats.particles.microscope import build_ctfs, need_pixel_size, pixel_sizes
from cryobake.formats.paths import Roots, is_within
from cryobake.formats.rows import Table
from cryobake.formats.star import read_star_tables

CTF_LABELS = {
    "defocus_u_angstrom": "rlnDefocusU",
    "defocus_v_angstrom": "rlnDefocusV",
    "angle_deg": "rlnDefocusAngle",
    "voltage_kv": "rlnVoltage",
    "cs_mm": "rlnSphericalAberration",
    "amplitude_contrast": "rlnAmplitudeContrast",
    "phase_shift_deg": "rlnPhaseShift",
    "b_factor": "rlnCtfBfactor",
    "scale": "rlnCtfScalefactor",
    "phase_flipped": "rlnCtfDataArePhaseFlipped",
    "premultiplied": "rlnCtfDataAreCtfPremultiplied",
}
"""RELION's label for each field of `Ctfs`."""

_ANGLES = ("rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi")
_NUMBERS = {
    *CTF_LABELS.values(),
    *_ANGLES,
    *(f"rlnOrigin{axis}{unit}" for axis in "XY" for unit in ("", "Angst")),
    *("rlnImagePixelSize", "rlnDetectorPixelSize", "rlnMagnification", "rlnImageDimensionality"),
    *("rlnClassNumber", "rlnOpticsGroup", "rlnCtfDataAreCtfCorrected"),
}
_ABERRATIONS = {"rlnBeamTiltX", "rlnOddZernike", "rlnEvenZernike", "rlnMagMat00"}
_COLUMNS = {*_NUMBERS, "rlnImageName", "rlnMicrographName"}
_IMAGE_NAME = r"^(?:([0-9]{1,15})@)?(.+?)(?::mrcs?)?$"


@dataclass(frozen=True)
class StarSource:
    """A STAR file, handed back by leaving lines out, so that all else stays as it was written."""

    path: Path
    lines: Indices
    """Each particle's line, from 1."""

    def write(self, stem: Path, rows: Indices) -> Path:
        """Write the file with the chosen particles only."""
        copied = np.ones(self.lines.max(), bool)
        copied[self.lines - 1] = False
        copied[self.lines[rows] - 1] = True
        target = stem.with_name(stem.name + ".star")
        with self.path.open(encoding="utf-8-sig") as old, target.open("w", encoding="utf-8") as new:
            wanted = itertools.chain(copied.tolist(), itertools.repeat(True))
            new.writelines(itertools.compress(old, wanted))
        return target


@dataclass(frozen=True)
class _Star:
    particles: Table
    optics: Table | None
    group: Indices
    """(n,) each particle's row of `optics`."""

    def get(self, label: str) -> Floats | None:
        """Return each particle's value: its own, or else its optics group's."""
        if label in self.particles:
            return self.particles.numbers(label)
        if self.optics is not None and label in self.optics:
            return self.optics.numbers(label)[self.group]
        return None

    def columns(self, *labels: str) -> Floats:
        """Return (n, labels) values, with 0 for a label that is absent."""
        found = map(self.get, labels)
        return np.stack([np.zeros(len(self.group)) if v is None else v for v in found], axis=1)


def image_names(path: Path, roots: Roots = None) -> ImageNames:
    """Return where the file says its images are."""
    return _image_names(path, _particle_table(path, read_star_tables(path, ["rlnImageName"])))


def read(path: Path, options: ParticleOptions, roots: Roots = None) -> Particles:
    """Read the particles. Those of a 3D refinement are grouped by projection direction."""
    star = _read_star(path)
    table, count = star.particles, len(star.group)
    if (star.columns("rlnImageDimensionality") > 2).any():
        raise InputError(f"{path.name}: lists subtomograms; only 2D images can be averaged")
    sizes = pixel_sizes(path, _listed_pixel_sizes(star), count, options)
    stacks, size, notes = open_stacks(_image_names(path, table), sizes, star.group, roots)

    origin_px = star.columns("rlnOriginX", "rlnOriginY") * stacks.zoom[:, None]
    if (origin_angstrom := star.columns("rlnOriginXAngst", "rlnOriginYAngst")).any():
        if size is None:
            raise InputError(f"{path.name}: gives shifts in Å but no pixel size; set that option")
        origin_px = origin_angstrom / size
    classes, angles = class_numbers(table, "rlnClassNumber"), star.columns(*_ANGLES)
    psi_deg = angles[:, 2]
    if angles[:, :2].any():
        matrices, listed = euler_matrices(angles), classes
        classes, psi_deg = group_by_direction(matrices, listed, options.direction_step_deg)
        notes += grouping_note(listed, classes, options.direction_step_deg)

    columns = {name: v for name, label in CTF_LABELS.items() if (v := star.get(label)) is not None}
    if "phase_flipped" not in columns and _refined_as_flipped(path, roots):
        columns["phase_flipped"] = np.ones(count)
    ctfs, assumed = build_ctfs(path, columns, options)
    if star.columns("rlnCtfDataAreCtfCorrected").all():
        ctfs, assumed = None, ["The images are marked as CTF-corrected, so they are left so."]
    need_pixel_size(path, ctfs, size)
    if any(label in one for one in (table, star.optics) if one for label in _ABERRATIONS):
        notes.append("Beam tilt, higher aberrations and anisotropic magnification are ignored.")
    micrographs = None
    if "rlnMicrographName" in table:
        names, index = _distinct(table.text("rlnMicrographName"))
        micrographs = np.array(names, dtype=object)[index]
    source = StarSource(path, table.lines)
    return Particles(
        *(stacks, classes, psi_deg, origin_px, ctfs, size, micrographs),
        *(source, np.arange(count), (*notes, *assumed)),
    )


def _read_star(path: Path) -> _Star:
    tables = read_star_tables(path, _COLUMNS, numbers=_NUMBERS)
    table, optics = _particle_table(path, tables), tables.get("optics")
    group = np.zeros(len(table.lines), np.int64)
    if optics is None or not len(optics.lines):
        return _Star(table, None, group)
    if "rlnOpticsGroup" in table and "rlnOpticsGroup" in optics:
        known, wanted = optics.numbers("rlnOpticsGroup"), table.numbers("rlnOpticsGroup")
        order = np.argsort(known, kind="stable")
        group = order[np.searchsorted(known[order], wanted).clip(max=len(known) - 1)]
        table.refuse(known[group] != wanted, "which data_optics does not list", "rlnOpticsGroup")
    elif len(optics.lines) > 1:
        raise InputError(f"{path.name}: has several optics groups but no rlnOpticsGroup")
    return _Star(table, optics, group)


def _refined_as_flipped(path: Path, roots: Roots) -> bool:
    """Say whether the job's optimiser file, the one place that records it, has phases flipped."""
    optimiser = path.with_name(path.name.removesuffix("data.star") + "optimiser.star")
    if not (optimiser.is_file() and is_within(optimiser, roots)):
        return False
    label = CTF_LABELS["phase_flipped"]
    tables = read_star_tables(optimiser, [label]).values()
    return any(table.numbers(label).any() for table in tables if label in table)


def _particle_table(path: Path, tables: dict[str, Table]) -> Table:
    table = next((table for table in tables.values() if "rlnImageName" in table), None)
    if table is None:
        raise InputError(
            f"{path.name}: has no rlnImageName, so it lists no particle images; "
            "give particles.star or a job's _data.star"
        )
    if not len(table.lines):
        raise InputError(f"{path.name}: lists no particles")
    return table


def _image_names(path: Path, table: Table) -> ImageNames:
    parts = table.text("rlnImageName").str.extract_groups(_IMAGE_NAME).struct.unnest()
    numbers = parts[:, 0].cast(pl.Int64).fill_null(1).to_numpy()
    table.refuse(numbers < 1, "but images are counted from 1", "rlnImageName")
    return ImageNames(path, *_distinct(parts[:, 1]), numbers - 1)


def _distinct(cells: pl.Series) -> tuple[list[str], Indices]:
    names = cells.unique(maintain_order=True)
    return names.to_list(), cells.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)


def _listed_pixel_sizes(star: _Star) -> Floats | None:
    if (sizes := star.get("rlnImagePixelSize")) is not None:
        return sizes
    detector_um, magnification = star.columns("rlnDetectorPixelSize", "rlnMagnification").T
    return 1e4 * detector_um / magnification if magnification.all() else None


def class_numbers(table: Table, label: str) -> Indices:
    """Return a column of class numbers, or 1 throughout if it is absent."""
    if label not in table:
        return np.ones(len(table.lines), np.int64)
    numbers = table.numbers(label)
    bad = (numbers != np.rint(numbers)) | (np.abs(numbers) > 2**31)
    table.refuse(bad, "which is not a class number", label)
    return numbers.astype(np.int64)

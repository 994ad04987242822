"""A bare stack of aligned images, with its defocus groups in a table.

The table has a row for each image, or a row for each group with its `count` or its `first` and
`last` images. It may also give classes.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from cryobake.arrays import Floats, Indices
from cryobake.averaging.options import ParticleOptions
from cryobake.averaging.particles import Particles
from cryobake.errors import InputError
from cryobake.formats.particles.locate import open_stack
from cryobake.formats.particles.microscope import USUAL, build_ctfs, need_pixel_size
from cryobake.formats.particles.relion import CTF_LABELS, class_numbers
from cryobake.formats.rows import Table
from cryobake.formats.stacks import Stacks
from cryobake.formats.star import write_star
from cryobake.formats.tables import plain_label, read_table

_DEFOCI = {
    "defocus_u_angstrom": ("defocus", "defocusu", "defocus1", "df1", "rlndefocusu"),
    "defocus_v_angstrom": ("defocusv", "defocus2", "df2"),
}
_ANGSTROMS = {"a": 1, "å": 1, "angstrom": 1, "nm": 10, "um": 1e4, "µm": 1e4, "μm": 1e4}
_HEADINGS = {
    **{name: name for name in ("count", "first", "last", "image", "class")},
    **dict.fromkeys(("images", "particles", "n"), "count"),
    **dict.fromkeys(("particle", "index"), "image"),
    **dict.fromkeys(("angle", "defocusangle", "astigmatismangle"), "angle_deg"),
    **{"voltage": "voltage_kv", "kv": "voltage_kv", "cs": "cs_mm", "phaseshift": "phase_shift_deg"},
    **{plain_label(name): name for name in CTF_LABELS},
    **{plain_label(label): name for name, label in CTF_LABELS.items()},
    **{stem: name for name, stems in _DEFOCI.items() for stem in stems},
    **{
        stem + unit: f"{name} in {unit}"
        for name, stems in _DEFOCI.items()
        for stem in stems
        for unit in _ANGSTROMS
    },
}


@dataclass(frozen=True)
class StackSource:
    """A bare stack, handed back as a STAR file that lists its images."""

    path: Path
    particles: Particles

    def write(self, stem: Path, rows: Indices) -> Path:
        """Write a STAR file of the chosen images. It names the stack without its folder."""
        chosen = self.particles[rows]
        suffix = "" if self.path.suffix == ".mrcs" else ":mrcs"
        names = [f"{row + 1:06d}@{self.path.name}{suffix}" for row in rows]
        table = {"rlnImageName": pl.Series(names, dtype=pl.String)}
        table["rlnClassNumber"] = pl.Series(chosen.classes)
        table["rlnOpticsGroup"] = pl.Series(np.ones(len(rows), np.int64))
        optics = {
            "rlnOpticsGroup": 1,
            "rlnOpticsGroupName": "opticsGroup1",
            "rlnImagePixelSize": chosen.pixel_size_angstrom or 1.0,
            "rlnImageSize": chosen.box_px,
            "rlnImageDimensionality": 2,
            # RELION refuses a file without these, even if it has no defoci to use them with.
            **{CTF_LABELS[name]: value for name, (value, _) in USUAL.items()},
        }
        if self.particles.ctfs is not None:
            for name, label in CTF_LABELS.items():
                values = getattr(self.particles.ctfs, name) + 0  # RELION writes flags as 0 and 1
                if name in ("voltage_kv", "cs_mm", "amplitude_contrast", "premultiplied"):
                    optics[label] = values[0].item()
                if name != "phase_flipped" and (label not in optics or np.ptp(values)):
                    table[label] = pl.Series(values[rows])
        target = stem.with_name(stem.name + ".star")
        write_star(target, {"optics": pl.DataFrame([optics]), "particles": pl.DataFrame(table)})
        return target


def read(path: Path, options: ParticleOptions, ctf_table: Path | None = None) -> Particles:
    """Read a stack. Without a table its images are one class with one unknown CTF."""
    stack = open_stack(path)
    count, size = stack.shape[0], options.pixel_size_angstrom or stack.pixel_size_angstrom
    columns: dict[str, Floats] = {}
    classes = np.ones(count, np.int64)
    if ctf_table is not None:
        table = read_table(ctf_table, _HEADINGS)
        rows = _row_of_each_image(table, count, path)
        columns = {name: values[rows] for name, values in _ctf_columns(table).items()}
        classes = class_numbers(table, "class")[rows]
    ctfs, notes = build_ctfs(ctf_table or path, columns, options)
    need_pixel_size(path, ctfs, size)
    particles = Particles.of(
        Stacks.whole(stack), classes=classes, ctfs=ctfs, pixel_size_angstrom=size
    )
    source = StackSource(path, particles)
    return replace(particles, source=source, source_rows=np.arange(count), notes=tuple(notes))


def _ctf_columns(table: Table) -> dict[str, Floats]:
    columns = {name: table.numbers(name) for name in CTF_LABELS if name in table}
    for name in _DEFOCI:
        if name in table:
            small = (columns[name] != 0) & (np.abs(columns[name]) < 100)
            table.refuse(small, "too small for Å; head the column defocus_um for µm", name)
        for unit, angstroms in _ANGSTROMS.items():
            if f"{name} in {unit}" in table:
                columns[name] = table.numbers(f"{name} in {unit}") * angstroms
    if "defocus_u_angstrom" not in columns and (columns or "class" not in table):
        raise InputError(f"{table.files[0].name}: has no column headed defocus or defocus_um")
    return columns


def _row_of_each_image(table: Table, count: int, stack: Path) -> Indices:
    def whole(label: str, least: int) -> Indices:
        values = table.numbers(label)
        bad = (values != np.rint(values)) | (values < least) | (values > count)
        table.refuse(bad, f"where a whole number from {least} to {count:,} is needed", label)
        return values.astype(np.int64)

    if "first" in table and "last" in table:
        first, sizes = whole("first", 1), whole("last", 1) - whole("first", 1) + 1
        table.refuse(sizes < 1, "which comes before the first image", "last")
    elif "image" in table:
        first, sizes = whole("image", 1), np.ones(len(table.lines), np.int64)
    else:
        sizes = whole("count", 0) if "count" in table else np.ones(len(table.lines), np.int64)
        first = np.cumsum(sizes) - sizes + 1
    if sizes.sum() != count:
        raise InputError(
            f"{table.files[0].name}: covers {sizes.sum():,} images, but {stack.name} has "
            f"{count:,}; give a row for each image, or a count for each group"
        )
    order = np.argsort(first, kind="stable")
    misplaced = np.zeros(len(order), bool)
    misplaced[order] = first[order] != np.cumsum(sizes[order]) - sizes[order] + 1
    table.refuse(misplaced, "its images overlap another row's, or leave a gap")
    return np.repeat(order, sizes[order])

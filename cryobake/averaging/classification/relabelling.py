"""Hands a particle file back with new classes and alignments in place of those it had."""

import io
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from cryobake.arrays import Indices
from cryobake.averaging.particles import Particles, Source
from cryobake.formats.stacks import Stacks
from cryobake.formats.star import read_star, write_star

# What an earlier job said of its own alignments would mislead the next one.
_STALE_LABELS = (
    r"^rln(Origin[XYZ].*|Angle(Rot|Tilt|Psi)|ClassNumber|LogLikeliContribution"
    r"|MaxValueProbDistribution|NrOfSignificantSamples)$"
)
_STALE_FIELDS = "alignments2D/"


def with_relabelled_source(particles: Particles) -> Particles:
    """Return the particles with a source that writes the classes and alignments they now have."""
    source = particles.source
    if source is None or particles.source_rows is None:
        return particles
    original = source.original if isinstance(source, _Relabelled) else source
    in_file_order = particles[np.argsort(particles.source_rows, kind="stable")]
    return replace(particles, source=_Relabelled(original, in_file_order))


@dataclass(frozen=True)
class _Relabelled:
    original: Source
    particles: Particles

    @property
    def path(self) -> Path:
        return self.original.path

    def write(self, stem: Path, rows: Indices) -> Path:
        assert self.particles.source_rows is not None
        rows = np.unique(rows)
        target = self.original.write(stem, rows)
        relabel = _relabel_cs if target.suffix == ".cs" else _relabel_star
        relabel(target, self.particles[np.searchsorted(self.particles.source_rows, rows)])
        return target


def _relabel_star(path: Path, particles: Particles) -> None:
    blocks = read_star(path)
    name = next(name for name, table in blocks.items() if "rlnImageName" in table.columns)
    if "optics" in blocks:
        unit, origin = "Angst", particles.origin_px * (particles.pixel_size_angstrom or 1)
    else:  # RELION 3.0 counts in the pixels of each image as stored
        zoom = particles.images.zoom[:, None] if isinstance(particles.images, Stacks) else 1
        unit, origin = "", particles.origin_px / zoom
    columns = {
        "rlnClassNumber": particles.classes,
        "rlnAngleRot": np.zeros(len(particles)),
        "rlnAngleTilt": np.zeros(len(particles)),
        "rlnAnglePsi": particles.psi_deg.round(4),
        f"rlnOriginX{unit}": origin[:, 0].round(4),
        f"rlnOriginY{unit}": origin[:, 1].round(4),
    }
    blocks[name] = blocks[name].select(pl.exclude(_STALE_LABELS)).hstack(pl.DataFrame(columns))
    text = io.BytesIO()
    write_star(text, blocks)
    # RELION converts a file without optics groups only if it states no version.
    path.write_bytes(text.getvalue() if unit else text.getvalue().replace(b"# version 30001", b""))


def _relabel_cs(path: Path, particles: Particles) -> None:
    old = np.load(path)
    fields = {name: old[name] for name in old.dtype.names if not name.startswith(_STALE_FIELDS)}
    fields |= {
        "alignments2D/class": (particles.classes - 1).astype("<u4"),
        "alignments2D/pose": np.radians(particles.psi_deg).astype("<f4"),
        "alignments2D/shift": particles.origin_px.astype("<f4"),
        "alignments2D/psize_A": np.full(len(old), particles.pixel_size_angstrom or 0, "<f4"),
    }
    records = np.empty(len(old), [(name, v.dtype, v.shape[1:]) for name, v in fields.items()])
    for name, values in fields.items():
        records[name] = values
    with path.open("wb") as stream:
        np.save(stream, records)

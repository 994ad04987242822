"""Reads particles from whichever kind of file, or folder, holds them."""

import re
from pathlib import Path

from cryobake.averaging.conventions import settle_alignment_signs, settle_phase_flipping
from cryobake.averaging.options import ParticleOptions
from cryobake.averaging.particles import Particles
from cryobake.errors import InputError
from cryobake.formats.particles import bare, cryosparc, relion
from cryobake.formats.particles.locate import locate
from cryobake.formats.paths import Roots, confine, is_within

_LISTS = {".star": relion, ".cs": cryosparc}
_STACKS = (".mrcs", ".mrc")
_TABLES = (".csv", ".tsv", ".txt")
_HEADING_BYTES = 2**17
_MARKS = {
    ".star": (rb"_rlnImageName\s", rb"_rlnOriginX"),
    ".cs": (rb"'blob/path'", rb"'alignments[23]D/pose'"),
}
"""What the heading of a particle list has, and that of one with alignments."""


def read_particles(
    path: Path | str,
    options: ParticleOptions | None = None,
    *,
    roots: Roots = None,
    ctf_table: Path | str | None = None,
) -> Particles:
    """Read a RELION STAR, a cryoSPARC .cs, a bare stack, or a folder that holds one of them.

    Images stay on disk. What the files cannot tell is tested on the data, and `notes` says what was
    assumed. `ctf_table` gives a bare stack's defocus groups; in a folder, a lone table does.
    """
    options, given = options or ParticleOptions(), confine(Path(path), roots)
    file = find_particles(given, roots) if given.is_dir() else given
    table = None if ctf_table is None else confine(Path(ctf_table), roots)
    if (reader := _LISTS.get(file.suffix.lower())) is None:
        if table is None and given.is_dir():
            table = _table_beside(file, roots)
        particles = bare.read(file, options, table)
    elif table is not None:
        raise InputError(f"{table.name}: a CTF table goes with a bare stack, not with {file.name}")
    else:
        particles = reader.read(file, options, roots)
    if reader is cryosparc:
        particles = settle_alignment_signs(particles)
    return settle_phase_flipping(particles, options.phase_flipped)


def missing_files(path: Path | str, *, roots: Roots = None) -> list[str]:
    """Return the stacks that a particle file (or a folder's) names and that cannot be found."""
    given = confine(Path(path), roots)
    file = find_particles(given, roots) if given.is_dir() else given
    if (reader := _LISTS.get(file.suffix.lower())) is None:
        return []
    names = reader.image_names(file, roots)
    return [
        name for name, found in zip(names.stacks, locate(names, roots), strict=True) if not found
    ]


def find_particles(folder: Path, roots: Roots = None) -> Path:
    """Return the particle file of a folder: the latest with alignments, or else a lone stack."""
    files = [
        file
        for file in folder.rglob("*")
        if not file.name.startswith(".") and file.is_file() and is_within(file, roots)
    ]
    ranked = [(rank, _lateness(file), file) for file in files if (rank := _rank(file))]
    if ranked:
        return max(ranked)[-1]
    stacks = sorted(file for file in files if file.suffix.lower() in _STACKS)
    if len(stacks) > 1:
        raise InputError(
            f"{stacks[0].name} and {len(stacks) - 1:,} more stacks have no STAR or .cs file "
            "that lists their particles"
        )
    if not stacks:
        raise InputError("found no particles: no STAR with rlnImageName, .cs file or MRC stack")
    return stacks[0]


def _rank(file: Path) -> tuple[bool, ...]:
    """Say how well a file suits; the empty tuple, for not at all."""
    if (marks := _MARKS.get(file.suffix.lower())) is None:
        return ()
    with file.open("rb") as stream:
        heading = stream.read(_HEADING_BYTES)
    lists_images, aligned = (re.search(mark, heading) is not None for mark in marks)
    if not (lists_images or aligned) or re.search("class_averages|templates", file.name):
        return ()
    if not lists_images and file.suffix.lower() == ".star":
        return ()
    return aligned, "passthrough" not in file.name, not file.stem.endswith("_extract")


def _lateness(file: Path) -> tuple[list[int], bool, list[int]]:
    """Order by job, then iteration. A refinement's last file has no iteration in its name."""
    job, iteration = (list(map(int, re.findall(r"\d+", str(p)))) for p in (file.parent, file.name))
    return job, file.name == "run_data.star", iteration


def _table_beside(stack: Path, roots: Roots) -> Path | None:
    tables = [
        file
        for file in sorted(stack.parent.iterdir())
        if file.suffix.lower() in _TABLES
        and not file.name.lower().startswith((".", "readme"))
        and is_within(file, roots)
    ]
    if len(tables) > 1:
        raise InputError(f"{tables[0].name} and {tables[1].name}: only one can be the CTF table")
    return tables[0] if tables else None

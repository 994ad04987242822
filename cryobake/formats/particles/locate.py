"""Finds the stacks that a particle file names, and puts their images on one grid and scale."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import numpy as np

from cryobake.arrays import Floats, Indices
from cryobake.errors import InputError
from cryobake.formats.mrc import Mrc, open_mrc
from cryobake.formats.paths import Roots, is_within
from cryobake.formats.stacks import Stacks

_OTHER_EXTENSION = {".mrc": ".mrcs", ".mrcs": ".mrc"}
_SAMPLED_IMAGES = 16
_SAME_SCALE = 1.5  # stacks whose contrast differs by less are taken to share a grey scale


@dataclass(frozen=True)
class ImageNames:
    """Where a particle file says its n images are."""

    listed_in: Path
    stacks: Sequence[str]
    stack: Indices
    """(n,) each image's index into `stacks`."""
    slices: Indices
    """(n,) its place in that stack, from 0."""


def locate(names: ImageNames, roots: Roots) -> list[Path | None]:
    """Return the file of each stack, or None.

    Paths are relative to a project folder: the particle file's, one above it, or the current one.
    If the project has moved, leading folders are dropped for as long as the name stays unique.
    """
    folder = names.listed_in.absolute().parent
    bases = [folder, *folder.parents, *([Path.cwd()] if roots is None else [])]
    paths = [PurePosixPath(name.replace("\\", "/")).parts for name in names.stacks]
    tails = Counter(parts[i:] for parts in set(paths) for i in range(len(parts)))

    def find(parts: tuple[str, ...]) -> Path | None:
        unique = [Path(*parts[i:]) for i in range(len(parts)) if i == 0 or tails[parts[i:]] == 1]
        renamed = [t.with_suffix(_OTHER_EXTENSION[t.suffix]) for t in unique if _is_mrc(t)]
        # A shortened name is trusted beside the particle file and in its project, not further up.
        for tail, base in itertools.product(unique + renamed, bases):
            near = len(tail.parts) > 1 or base == folder or len(parts) == 1
            if near and _is_file(base / tail) and is_within(base / tail, roots):
                return base / tail
        return None

    return [find(parts) for parts in paths]


def open_stacks(
    names: ImageNames, pixel_sizes: Floats | None, groups: Indices, roots: Roots
) -> tuple[Stacks, float | None, list[str]]:
    """Open every stack, and return the images, their common pixel size and what was assumed.

    `pixel_sizes` (Å) and optics `groups` are (n,). Without the former, the stacks' headers count.
    """
    files = _open_all(names, roots)
    boxes = np.array([file.shape[2] for file in files])[names.stack]
    if pixel_sizes is None and all(file.pixel_size_angstrom for file in files):
        pixel_sizes = np.array([file.pixel_size_angstrom for file in files], float)[names.stack]
    if pixel_sizes is None and np.ptp(boxes):
        raise InputError(f"{names.listed_in.name}: its stacks differ in box, with no pixel sizes")
    sizes = np.ones(len(boxes)) if pixel_sizes is None else pixel_sizes
    grids, counts = np.unique(boxes + 1j * sizes, return_counts=True)
    box, size = int(grids[counts.argmax()].real), float(grids[counts.argmax()].imag)
    zoom = np.where(np.abs(sizes / size - 1) * box < 0.1, 1, sizes / size)
    if not 1 / 16 <= zoom.min() <= zoom.max() <= 16:
        raise InputError(f"{names.listed_in.name}: its pixel sizes differ more than 16-fold")
    notes = []
    if resampled := np.count_nonzero((zoom != 1) | (boxes != box)):
        notes.append(f"{resampled:,} images were resampled to the others' {box} px of {size:g} Å.")
    stacks = Stacks(files, names.stack, names.slices, box, zoom, np.ones(len(zoom)))
    gain = _common_scale(stacks, groups)
    if rescaled := np.count_nonzero(gain != 1):
        notes.append(f"{rescaled:,} images were multiplied onto the others' grey scale.")
    return replace(stacks, gain=gain), None if pixel_sizes is None else size, notes


def open_stack(path: Path) -> Mrc:
    """Open an MRC file of square images."""
    stack = open_mrc(path)
    if stack.shape[1] != stack.shape[2]:
        _, height, width = stack.shape
        raise InputError(f"{path.name}: its images are {width} × {height}; particles are square")
    return stack


def _open_all(names: ImageNames, roots: Roots) -> list[Mrc]:
    paths = locate(names, roots)
    if missing := [name for name, path in zip(names.stacks, paths, strict=True) if path is None]:
        more = f" and {len(missing) - 3:,} more" if len(missing) > 3 else ""
        raise InputError(
            f"{names.listed_in.name}: cannot find the stack{'s' * (len(missing) > 1)} "
            f"{', '.join(missing[:3])}{more}, from its folder or any above it"
        )
    files = [open_stack(path) for path in paths if path is not None]
    beyond = names.slices >= np.array([file.shape[0] for file in files])[names.stack]
    if beyond.any():
        row = int(beyond.argmax())
        file = files[names.stack[row]]
        raise InputError(
            f"{file.path.name}: holds {file.shape[0]:,} images, but particle {row + 1:,} of "
            f"{names.listed_in.name} is its image {names.slices[row] + 1:,}"
        )
    return files


def _common_scale(stacks: Stacks, groups: Indices) -> Floats:
    """Return each image's gain. Each optics group and each integer stack may have its own scale."""
    kinds = [
        -file.dtype.itemsize if file.dtype.kind == "f" else i for i, file in enumerate(stacks.files)
    ]
    _, unit, counts = np.unique(
        np.array(kinds)[stacks.file] + 1j * groups, return_inverse=True, return_counts=True
    )
    if len(counts) == 1:
        return np.ones(len(unit))
    members = np.split(np.argsort(unit, kind="stable"), np.cumsum(counts)[:-1])
    contrast = np.array([_contrast(stacks, rows) for rows in members])
    floating = np.array([stacks.files[stacks.file[rows[0]]].dtype.kind == "f" for rows in members])
    standard = np.lexsort((counts, floating, np.isfinite(contrast)))[-1]
    gain = np.nan_to_num(contrast[standard] / contrast, nan=1)
    return np.asarray(np.where(np.abs(np.log(gain)) < np.log(_SAME_SCALE), 1, gain)[unit])


def _contrast(stacks: Stacks, rows: Indices) -> float:
    sample = rows[:: -(-len(rows) // _SAMPLED_IMAGES)]
    with np.errstate(invalid="ignore"):
        spreads = stacks[sample].read().std(axis=(1, 2), dtype=float)
    spreads = spreads[spreads > 0]
    return float(np.median(spreads)) if len(spreads) else np.nan


def _is_mrc(path: Path) -> bool:
    return path.suffix in _OTHER_EXTENSION


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # a name too long, or a folder that may not be entered
        return False

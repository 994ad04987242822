"""Writes the particles of a pick set as a STAR file and stacks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from cryobake.arrays import Pixels, Points
from cryobake.averaging.extraction.boxes import cut, normalise, rescale
from cryobake.averaging.extraction.options import ExtractOptions
from cryobake.averaging.extraction.sources import Source, find_sources
from cryobake.averaging.extraction.star import star_blocks, stored_pixel_size
from cryobake.formats.exports import staged_output as staged
from cryobake.formats.micrographs import read_micrograph
from cryobake.formats.mrc import write_mrc
from cryobake.formats.names import stem
from cryobake.formats.star import write_star
from cryobake.limits import EXTRACTED_BYTES
from cryobake.models import Report
from cryobake.parallel import thread_map
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent

_STAR = "particles.star"
_PIXELS_IN_A_STACK = 2**25
_PIXELS_AT_ONCE = 2**19


class Extraction(Report):
    """What was written."""

    star: str
    """The STAR file's name in the folder."""
    particles: int
    micrographs: int
    box_px: int
    pixel_size_angstrom: float | None
    """That of the stacks; of the first, if they differ."""
    has_ctf: bool
    notes: list[str]


@dataclass(frozen=True)
class _Stack:
    """One file to write: the picks of a micrograph, or some of them if they are very many."""

    file: str
    source: Source
    xy: Points


def extract(
    micrographs: Mapping[str, Path],
    picks: PickSet,
    options: ExtractOptions,
    folder: Path | str,
    *,
    ctfs: Path | str | None = None,
    progress: Progress = silent,
) -> Extraction:
    """Cut out the picks, and write `folder/particles.star` with its stacks in `folder/stacks`.

    `ctfs` is a RELION micrographs STAR file. RELION finds the stacks when run from the present
    folder if `folder` is a relative path below it, and otherwise when run from `folder`.
    """
    folder = Path(folder)
    picked = (name for name, xy in picks.items() if len(xy))
    sources = find_sources(micrographs, picked, ctfs, options.pixel_size_angstrom)
    picks = picks.renamed({source.name: source.name for source in sources.found})
    EXTRACTED_BYTES.check(4 * len(picks) * options.stored_px**2, f"{len(picks):,} particles")
    for source in sources.found:
        source.check(picks.on(source.name), options.cut_px / 2)
    stacks = list(_plan(sources.found, picks, options))
    with staged(folder) as scratch:
        (scratch / "stacks").mkdir(parents=True)
        list(thread_map(lambda s: _write(s, options, scratch), stacks, progress, "Extracting"))
        blocks = star_blocks(sources, picks, _image_names(stacks, folder), options)
        write_star(scratch / _STAR, blocks)
    size = stored_pixel_size(sources.found[0].pixel_size_angstrom, options)
    unknown = ["The pixel size is unknown, so the STAR file gives it as 1."]
    return Extraction(
        star=_STAR,
        particles=len(picks),
        micrographs=len(sources.found),
        box_px=options.stored_px,
        pixel_size_angstrom=size,
        has_ctf=sources.ctfs is not None,
        notes=sources.notes + ([] if size else unknown),
    )


def particle_images(micrograph: Pixels, xy: Points, options: ExtractOptions) -> Pixels:
    """Return the (n, box, box) images that `extract` stores for picks on one micrograph."""
    diameter_px = options.diameter_px or 0.75 * options.cut_px
    radius_px = int(diameter_px / 2 * options.stored_px / options.cut_px)
    images = np.empty((len(xy), options.stored_px, options.stored_px), np.float32)
    size = max(1, _PIXELS_AT_ONCE // options.cut_px**2)
    for start in range(0, len(xy), size):
        rows = slice(start, start + size)
        boxes = rescale(cut(micrograph, xy[rows], options.cut_px), options.stored_px)
        images[rows] = normalise(boxes, radius_px) if options.normalise else boxes
    return np.negative(images, out=images) if options.invert else images


def _plan(sources: list[Source], picks: PickSet, options: ExtractOptions) -> Iterator[_Stack]:
    """Name each stack after its micrograph, with a number where that name is taken."""
    size = max(1, _PIXELS_IN_A_STACK // options.stored_px**2)
    uses: dict[str, int] = {}
    for source in sources:
        xy = picks.on(source.name)
        name = re.sub(r"^\.|[^\w.-]", "_", stem(source.name), flags=re.ASCII)[:200]
        for start in range(0, len(xy), size):
            use = uses[name.lower()] = uses.get(name.lower(), 0) + 1
            file = f"stacks/{name}{f'+{use}' if use > 1 else ''}.mrcs"
            yield _Stack(file, source, xy[start : start + size])


def _write(stack: _Stack, options: ExtractOptions, folder: Path) -> None:
    images = particle_images(read_micrograph(stack.source.path), stack.xy, options)
    size = stored_pixel_size(stack.source.pixel_size_angstrom, options)
    write_mrc(folder / stack.file, images, size)


def _image_names(stacks: list[_Stack], folder: Path) -> pl.Series:
    below = not folder.is_absolute() and re.fullmatch(r"(?!.*\.\.)[\w./+-]+", folder.as_posix())
    files = pl.Series([((folder if below else Path()) / s.file).as_posix() for s in stacks])
    counts = [len(stack.xy) for stack in stacks]
    numbers = pl.Series(np.concatenate([np.arange(1, count + 1) for count in counts]))
    owners = np.repeat(np.arange(len(stacks)), counts)
    return numbers.cast(pl.String).str.zfill(6) + "@" + files.gather(owners)

"""Describes extracted particles in the two tables of a RELION particles STAR file."""

import numpy as np
import polars as pl

from cryobake.arrays import Indices
from cryobake.averaging.extraction.ctfs import DEFOCUS, MICROSCOPE
from cryobake.averaging.extraction.options import ExtractOptions
from cryobake.averaging.extraction.sources import Sources
from cryobake.formats.coordinates.relion import NAME, SCORE, X, Y
from cryobake.formats.coordinates.writers import GROUP
from cryobake.picks import PickSet

_GROUP_NAME = "rlnOpticsGroupName"


def star_blocks(
    sources: Sources, picks: PickSet, images: pl.Series, options: ExtractOptions
) -> dict[str, pl.DataFrame]:
    """Return data_optics and data_particles for picks on exactly the sources, in their order."""
    optics, groups = _optics(sources, options)
    table, rows = sources.ctfs, [source.ctf_row for source in sources.found]
    names = [table.names[s.ctf_row] if table else s.name for s in sources.found]
    by_micrograph = pl.DataFrame({NAME: names, GROUP: groups})
    if table:
        defocus = {label: getattr(table.ctfs, field)[rows] for label, field in DEFOCUS.items()}
        quality = [column.gather(rows) for column in table.quality.get_columns()]
        by_micrograph = by_micrograph.hstack(pl.DataFrame(defocus)).hstack(quality)
    # The fraction is dropped, as it was in cutting, so that a later shift starts from the box.
    x, y = np.trunc(picks.xy).T
    own = {X: x, Y: y} | ({} if picks.score is None else {SCORE: picks.score})
    particles = pl.DataFrame(own).with_columns(rlnImageName=images)
    return {"optics": optics, "particles": particles.hstack(by_micrograph[picks.index])}


def stored_pixel_size(pixel_size_angstrom: float | None, options: ExtractOptions) -> float | None:
    """Return the pixel size of the stacks, given that of their micrograph."""
    return pixel_size_angstrom and round(
        pixel_size_angstrom * options.cut_px / options.stored_px, 6
    )


def _optics(sources: Sources, options: ExtractOptions) -> tuple[pl.DataFrame, Indices]:
    """Return the distinct optics groups, and each micrograph's group number."""
    table, rows = sources.ctfs, [source.ctf_row for source in sources.found]
    sizes = [stored_pixel_size(s.pixel_size_angstrom, options) or 1.0 for s in sources.found]
    frame = pl.DataFrame({"rlnImagePixelSize": sizes}).with_columns(
        # RELION needs these columns even without CTFs. No microscope has zeros in them.
        **{
            label: getattr(table.ctfs, field)[rows] if table else 0
            for label, field in MICROSCOPE.items()
        },
        rlnImageSize=options.stored_px,
        rlnImageDimensionality=2,
    )
    if table and table.optics.width:
        replaced = [*frame.columns, GROUP, "rlnMicrographPixelSize"]
        frame = frame.hstack(table.optics[rows].drop(replaced, strict=False))
    optics = frame.unique(maintain_order=True)
    number = {row: group for group, row in enumerate(optics.rows(), start=1)}
    if _GROUP_NAME not in optics.columns or optics[_GROUP_NAME].is_duplicated().any():
        made_up = pl.Series(_GROUP_NAME, [f"opticsGroup{group}" for group in number.values()])
        optics = optics.with_columns(made_up)
    return optics.with_row_index(GROUP, 1), np.array([number[row] for row in frame.rows()])

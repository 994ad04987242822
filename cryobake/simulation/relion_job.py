"""Saves simulated particles as the files of a RELION 2D classification."""

from pathlib import Path

import polars as pl

from cryobake.averaging.extraction.ctfs import DEFOCUS, MICROSCOPE
from cryobake.averaging.particles import Particles
from cryobake.formats.mrc import write_mrc
from cryobake.formats.star import write_star


def write_simulated_job(particles: Particles, folder: Path) -> Path:
    """Write what `simulate_particles` made into a new folder, and return the STAR file."""
    ctfs, size = particles.ctfs, particles.pixel_size_angstrom
    assert ctfs is not None
    assert size is not None
    assert particles.micrographs is not None
    folder.mkdir(parents=True)
    write_mrc(folder / "simulated.mrcs", particles.load(), size)
    optics = {
        "rlnOpticsGroup": 1,
        "rlnOpticsGroupName": "simulated",
        "rlnImagePixelSize": size,
        "rlnImageSize": particles.box_px,
        "rlnImageDimensionality": 2,
    } | {label: getattr(ctfs, field)[0] for label, field in MICROSCOPE.items()}
    rows = {
        "rlnImageName": [f"{row + 1}@simulated.mrcs" for row in range(len(particles))],
        "rlnMicrographName": particles.micrographs.tolist(),
        "rlnOpticsGroup": 1,
        "rlnClassNumber": particles.classes,
        "rlnAnglePsi": particles.psi_deg,
        "rlnOriginXAngst": particles.origin_px[:, 0] * size,
        "rlnOriginYAngst": particles.origin_px[:, 1] * size,
    } | {label: getattr(ctfs, field) for label, field in DEFOCUS.items()}
    star = folder / "simulated_data.star"
    write_star(star, {"optics": pl.DataFrame(optics), "particles": pl.DataFrame(rows)})
    return star

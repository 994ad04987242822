"""What a person can look at for one group: class means, a gallery, and FRC."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cryobake.arrays import Floats, Indices, Pixels
from cryobake.averaging.gallery import Grey, as_png, thumbnails, to_grey
from cryobake.averaging.means import average
from cryobake.averaging.options import AverageOptions
from cryobake.bakeoff.audit.report import GalleryPick, Sheet
from cryobake.bakeoff.audit.scoring import Coarse
from cryobake.bakeoff.audit.study import Study
from cryobake.formats.mrc import write_mrc

_TILE_PX = 80
_GALLERY_COLUMNS = 6


def write_evidence(
    study: Study, rows: Indices, purity: float, folder: Path, key: str
) -> dict[str, Any]:
    """Write a group's files, and return the fields of its `GroupAudit` that describe them."""
    coarse = study.aligned(rows)
    means = _class_means(study, rows, coarse)
    write_mrc(folder / f"{key}-means.mrcs", means, study.particles.pixel_size_angstrom)
    tiles = np.array([cv2.resize(mean, (_TILE_PX,) * 2) for mean in means], np.float32)

    probability = study.probability(measures := study.measures[rows], purity)
    ranked = np.lexsort((-measures.match, -probability))
    shown = ranked[np.unique(np.linspace(0, len(rows) - 1, _GALLERY_COLUMNS**2).astype(int))]
    pictures, spots = thumbnails(study.particles, rows[shown], _TILE_PX), study.samples.spots
    return {
        "unseen_signal": float(coarse.unseen.mean()),
        "means": _sheet(to_grey(tiles), folder / f"{key}-means.png"),
        "means_stack": f"{key}-means.mrcs",
        "class_sizes": np.bincount(coarse.choices.labels, minlength=len(means)).tolist(),
        "gallery": _sheet(pictures, folder / f"{key}-gallery.png"),
        "gallery_picks": [
            GalleryPick(
                micrograph=spots.micrographs[spots.index[row]],
                x=spots.xy[row, 0],
                y=spots.xy[row, 1],
                probability=chance,
            )
            for row, chance in zip(rows[shown], probability[shown], strict=True)
        ],
    } | _curves(study, rows, coarse)


def frequencies(study: Study) -> Floats:
    """Return where the curves are sampled, in cycles per diameter."""
    grid = study.scorer.grid
    return np.arange(1, grid.side // 2, dtype=float) * grid.ring_width


def _class_means(study: Study, rows: Indices, coarse: Coarse) -> Pixels:
    """Return a robust mean for each of the references, which is blank if no pick chose it."""
    psi_deg, origin_px = coarse.choices.poses.as_relion(study.cutter.diameter_px)
    particles = study.particles[rows]
    aligned = replace(
        particles, classes=coarse.choices.labels, psi_deg=psi_deg, origin_px=origin_px
    )
    found = average(aligned, AverageOptions())
    means = np.zeros((study.scorer.classes, particles.box_px, particles.box_px), np.float32)
    means[found.numbers] = found.means
    return means


def _curves(study: Study, rows: Indices, coarse: Coarse) -> dict[str, Any]:
    """Correlate the group, and then other positives, with as many positives."""
    positives = study.samples.positives
    half = len(positives) // 2
    own = np.flatnonzero(~np.isin(rows, positives[:half]))[:half]
    grid, classes = study.scorer.grid, study.scorer.classes

    def spectra(aligned: Coarse, some: Indices) -> Any:
        members = aligned.choices.labels[some] == np.arange(classes)[:, None]
        return grid.transform(members.astype(np.float32) @ aligned.discs[some])

    def frc(first: Any, second: Any) -> list[float]:
        pairs = (first, second), (first, first), (second, second)
        cross, *powers = (grid.ring_sums((a * b.conj()).real).sum(axis=0) for a, b in pairs)
        curve = cross / (np.sqrt(powers[0]) * np.sqrt(powers[1]) + 1e-20)
        return list(map(float, curve[1:-1].round(3)))

    if not len(own):
        return {}
    against = spectra(study.positives, np.arange(len(own)))
    return {
        "frc_picks": len(own),
        "frc": frc(spectra(coarse, own), against),
        "frc_of_shared": frc(spectra(study.positives, half + np.arange(len(own))), against),
    }


def _sheet(tiles: Grey, path: Path) -> Sheet:
    columns = int(np.ceil(np.sqrt(len(tiles))))
    padded = np.pad(tiles, ((0, -len(tiles) % columns), (0, 0), (0, 0)))
    padded[:, -1] = padded[:, :, -1] = 0
    picture = np.vstack([np.hstack(row) for row in padded.reshape(-1, columns, *tiles.shape[1:])])
    path.write_bytes(as_png(picture))
    return Sheet(file=path.name, tiles=len(tiles), columns=columns, tile_px=_TILE_PX)

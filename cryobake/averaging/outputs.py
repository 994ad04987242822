"""Writes class means, their evidence, and the particles split into kept and rejected."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from cryobake.averaging.evidence import ClassMeansReport, report_of
from cryobake.averaging.gallery import as_png, contact_sheet
from cryobake.averaging.results import FLAGS, ClassMeans
from cryobake.errors import InputError
from cryobake.formats.mrc import write_mrc
from cryobake.formats.stacks import Stacks
from cryobake.formats.tables import write_csv

_IMAGES = ("mean", "plain_mean", "best_mean", "worst_mean")


def write_class_means(result: ClassMeans, folder: Path | str) -> ClassMeansReport:
    """Write every file of a result into `folder`, and return the report, which lists them.

    Files appear only once all are complete, so the input may be an earlier run's `kept.star`.
    """
    folder = Path(folder)
    _spare_the_stacks(result, folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as temporary:
        report = _write(result, Path(temporary))
        for name in report.files:
            Path(temporary, name).replace(folder / name)
    return report


def _spare_the_stacks(result: ClassMeans, folder: Path) -> None:
    images = result.particles.images
    targets = {(folder / f"{name}s.mrcs").resolve() for name in _IMAGES}
    for file in images.files if isinstance(images, Stacks) else ():
        if file.path.resolve() in targets:
            raise InputError(f"{file.path.name}: would be overwritten; choose another folder")


def _write(result: ClassMeans, folder: Path) -> ClassMeansReport:
    particles, report = result.particles, report_of(result)
    for name in _IMAGES:
        images = np.stack([getattr(one, name) for one in result.classes])
        write_mrc(folder / f"{name}s.mrcs", images, particles.pixel_size_angstrom)
    write_csv(folder / "weights.csv", _weights(result))
    write_csv(folder / "classes.csv", _classes(report))
    write_csv(folder / "frc.csv", _frc(report))
    (folder / "gallery.png").write_bytes(as_png(contact_sheet(result)))
    if particles.source is not None and particles.source_rows is not None:
        rows = result.rows
        for name, chosen in (("kept", result.kept[rows]), ("rejected", ~result.kept[rows])):
            particles.source.write(folder / name, particles.source_rows[rows[chosen]])
    files = sorted([*(file.name for file in folder.iterdir()), "report.json"])
    report = report.model_copy(update={"files": tuple(files)})
    (folder / "report.json").write_text(report.model_dump_json(), encoding="utf-8")
    return report


def _weights(result: ClassMeans) -> pl.DataFrame:
    particles, rows = result.particles, result.rows
    columns = {
        "particle": pl.Series(rows + 1),
        "class": pl.Series(particles.classes[rows]),
        "weight": pl.Series(result.weights[rows]),
        "kept": pl.Series(result.kept[rows].astype(np.int8)),
        "flag": pl.Series([flag or None for flag in FLAGS]).gather(result.flags[rows]),
    }
    if particles.micrographs is not None:
        columns["micrograph"] = pl.Series(particles.micrographs[rows].tolist(), dtype=pl.String)
    if particles.ctfs is not None:
        columns["defocus_angstrom"] = pl.Series(particles.ctfs.defocus_angstrom[rows].round(1))
    return pl.DataFrame(columns)


def _classes(report: ClassMeansReport) -> pl.DataFrame:
    unit = "resolution_angstrom" if report.pixel_size_angstrom else "resolution_px"
    rows = [
        {
            "class": one.number,
            "particles": one.particles,
            "kept": one.kept,
            "effective_particles": one.effective_particles,
            "iterations": len(one.changes),
            "converged": int(one.converged),
            unit: getattr(one.robust, unit, None),
            f"plain_{unit}": getattr(one.plain, unit, None),
        }
        for one in report.classes
    ]
    return pl.DataFrame(rows, infer_schema_length=None).with_columns(pl.col(pl.Float64).round(2))


def _frc(report: ClassMeansReport) -> pl.DataFrame:
    size = report.pixel_size_angstrom
    rows = [
        (
            one.number,
            frequency / (size or 1),
            one.robust and one.robust.frc[ring],
            one.plain.frc[ring],
        )
        for one in report.classes
        if one.plain
        for ring, frequency in enumerate(report.frequencies_per_px)
    ]
    labels = ("frequency_per_angstrom" if size else "frequency_per_px", "frc", "plain_frc")
    return pl.DataFrame(rows, {"class": pl.Int64} | dict.fromkeys(labels, pl.Float64), orient="row")

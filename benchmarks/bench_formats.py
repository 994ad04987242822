"""Reading and writing picks, against starfile, starfile-rs and pandas."""

import importlib.util
import math
import sys

import numpy as np
import polars as pl

from benchmarks.harness import CRYOBAKE, measure, report
from cryobake.formats.exports import write_picks
from cryobake.formats.star import star_heading
from cryobake.picks import PickSet

MICROGRAPHS, PICKS_EACH = 3000, 300
_LABELS = """CoordinateX CoordinateY AutopickFigureOfMerit AnglePsi AngleRot AngleTilt DefocusU
DefocusV DefocusAngle CtfMaxResolution CtfFigureOfMerit CtfBfactor PhaseShift OriginXAngst
OriginYAngst NormCorrection"""
NUMBERS = [f"rln{label}" for label in _LABELS.split()]
INTEGERS = ["rlnClassNumber", "rlnOpticsGroup"]

# Each program prints the number of rows and the sum of x.
IMPORT = """
from cryobake.formats.pick_files import read_picks
picks = read_picks(path).picks
print(len(picks), picks.xy[:, 0].sum())
"""
EVERY_COLUMN = f"""
from cryobake.formats.star import read_star
table = read_star(path, numbers={NUMBERS + INTEGERS})["particles"]
print(len(table), table["rlnCoordinateX"].sum())
"""
STARFILE = """
import starfile
tables = [starfile.read(f) for f in (path.glob("*_autopick.star") if path.is_dir() else [path])]
print(sum(map(len, tables)), sum(table["rlnCoordinateX"].sum() for table in tables))
"""
STARFILE_RS = """
from starfile_rs import read_star
table = read_star(path)["particles"].to_polars()
print(len(table), table["rlnCoordinateX"].sum())
"""
PANDAS_TSV = """
import pandas
table = pandas.read_csv(path, sep="\\t")
print(len(table), table["x_coord"].sum())
"""
PANDAS_BOXES = """
import pandas
tables = [pandas.read_csv(file, sep="\\t", header=None) for file in path.iterdir()]
print(sum(map(len, tables)), sum((table[0] + table[2] // 2).sum() for table in tables))
"""


def write_particles(path, rows, rng):
    """Write 20 columns as RELION does, each padded to 12 characters."""
    row = pl.int_range(rows, eager=True)
    movie = "Movies/20240131_" + (row // PICKS_EACH).cast(pl.String).str.zfill(5) + "_frameImage"
    position = (row % PICKS_EACH + 1).cast(pl.String).str.zfill(6)
    numbers = {k: pl.Series(rng.uniform(0, 4000, rows)).cast(pl.Decimal(12, 6)) for k in NUMBERS}
    numbers |= {k: pl.Series(rng.integers(1, 50, rows)) for k in INTEGERS}
    table = pl.DataFrame({k: v.cast(pl.String).str.pad_start(12) for k, v in numbers.items()})
    table = table.with_columns(
        rlnImageName=position + "@Extract/job009/" + movie + ".mrcs",
        rlnMicrographName="MotionCorr/job002/" + movie + ".mrc",
    )
    with path.open("wb") as stream:
        stream.write(star_heading("particles", table.columns).encode())
        table.write_csv(
            stream, include_header=False, separator=" ", quote_style="never", line_terminator=" \n"
        )


def python(program, path):
    return measure(
        sys.executable, "-c", f"import pathlib\npath = pathlib.Path({str(path)!r}){program}"
    )


def side_by_side(work, ours, peer_name, peer):
    (rows, total), (peer_rows, peer_total) = (cost.stdout.split() for cost in (ours, peer))
    if rows != peer_rows or not math.isclose(float(total), float(peer_total), rel_tol=1e-9):
        raise AssertionError(f"{work}: {ours.stdout} against {peer.stdout}")
    report(work, ours, peer_name, peer, "same count and sum of x")


def run(scratch):
    rng = np.random.default_rng(0)
    star = scratch / "particles.star"
    write_particles(star, 1_000_000, rng)
    starfile = python(STARFILE, star)
    imported, whole = python(IMPORT, star), python(EVERY_COLUMN, star)
    side_by_side("Import picks: STAR, 1M rows × 20 columns", imported, "starfile", starfile)
    side_by_side("Read every column of the same", whole, "starfile", starfile)
    if importlib.util.find_spec("starfile_rs"):
        side_by_side(
            "Read every column of the same", whole, "starfile-rs", python(STARFILE_RS, star)
        )

    count = MICROGRAPHS * PICKS_EACH
    names = [f"mic_{i:05}" for i in range(MICROGRAPHS)]
    xy, score = rng.uniform(0, 4000, (count, 2)).round(1), rng.random(count).round(6)
    picks = PickSet.from_rows(names, np.arange(count) // PICKS_EACH, xy, score)
    for name, format, peer_name, peer in [
        ("picks.tsv", "tsv", "pandas", PANDAS_TSV),
        ("boxes", "box", "pandas", PANDAS_BOXES),
        ("job", "star", "starfile", STARFILE),
    ]:
        path = scratch / name
        write_picks(picks, path, format=format)
        work = f"Import 900k picks: {f'3,000 .{format} files' if path.is_dir() else 'one .tsv'}"
        side_by_side(work, python(IMPORT, path), peer_name, python(peer, path))
    for name in ("out.star", "out.box.zip"):
        cost = measure(CRYOBAKE, "convert", scratch / "picks.tsv", "-o", scratch / name)
        report(f"`convert` 900k picks from .tsv to {name.removeprefix('out')}", cost)

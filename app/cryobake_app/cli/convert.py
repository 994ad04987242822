"""`cryobake convert`."""

from pathlib import Path

import click

from cryobake.errors import InputError
from cryobake.formats.options import ReadOptions
from cryobake_app.cli.console import note
from cryobake_app.cli.options import options_from
from cryobake_app.cli.sets import path_of, read_imports


@click.command()
@click.argument("spec", metavar="SET")
@click.option("-o", "--output", required=True, type=Path, metavar="FILE", help="Where to write.")
@click.option("--format", metavar="EXTENSION", help="The format, if FILE's name does not say.")
@click.option(
    "--box",
    "box_px",
    type=click.IntRange(1, 10**5),
    metavar="PX",
    help="The box size for .box files.  [default: that of SET, or else 100]",
)
@click.option(
    "--micrographs",
    type=Path,
    metavar="STAR",
    help="RELION's list of micrographs, whose full names and optics groups are then written.",
)
@options_from(ReadOptions)
def convert(
    spec: str,
    output: Path,
    format: str | None,
    box_px: int | None,
    micrographs: Path | None,
    options: ReadOptions,
) -> None:
    """Write the picks of SET in the format of FILE's extension.

    SET is a pick file, a folder of them, or a zip or tar of either.

    \b
    picks.star, picks.tsv, picks.csv   one file for all micrographs
    picks.box, picks.txt               a folder with one file for each (or one file, for one)
    picks.box.zip, picks.star.zip      the per-micrograph files in a zip
    Picks/ --format star               a folder laid out like a RELION picking job
    """
    from cryobake.formats.exports import export_format, read_optics, write_picks

    format = export_format(output, format and format.lower().lstrip("."))
    for source in filter(None, (path_of(spec), micrographs)):
        if output.resolve() == source.resolve():
            raise InputError(f"{output.name}: is also the input; write to another name")
    optics = read_optics(micrographs) if micrographs else None
    (read,) = read_imports([spec], options, micrographs=optics.groups if optics else None).values()
    if micrographs and not read.report.matched:
        raise InputError(f"{micrographs.name}: lists none of the set's micrographs")
    if read.labels or read.rejected:
        note("Only picks and scores are written: no confidences, classes or rejected candidates.")
    box_px = box_px or read.report.box_px
    for remark in write_picks(read.picks, output, format=format, box_px=box_px, optics=optics):
        note(remark)

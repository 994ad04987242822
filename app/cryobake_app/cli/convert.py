"""`cryobake convert`."""

from dataclasses import replace
from pathlib import Path

import click

from cryobake.errors import InputError
from cryobake.formats.options import ReadOptions
from cryobake_app.cli.console import note
from cryobake_app.cli.frames import Frames, frame_flags
from cryobake_app.cli.options import Command, options_from
from cryobake_app.cli.sets import aligned, read_imports, refuse_overwriting


def output_flags(command: Command) -> Command:
    """Give a command that writes picks its `output`, `format` and `box_px`."""
    click.option(
        "--box",
        "box_px",
        type=click.IntRange(1, 10**5),
        metavar="PX",
        help="The box size for .box files.  [default: that of the input, or else 100]",
    )(command)
    click.option("--format", metavar="EXTENSION", help="The format, if FILE does not say.")(command)
    return click.option(
        "-o", "--output", required=True, type=Path, metavar="FILE", help="Where to write."
    )(command)


@click.command()
@click.argument("spec", metavar="SET")
@output_flags
@click.option(
    "--micrographs",
    type=Path,
    metavar="STAR",
    help="RELION's list of micrographs, whose full names and optics groups are then written.",
)
@click.option("--against", metavar="SET", help="Picks in the right frame, for the frame check.")
@click.option(
    "--radius",
    "radius_px",
    type=click.FloatRange(1, 10**6),
    metavar="PX",
    help="Half the particle's diameter, for the frame check.  [default: half of SET's box]",
)
@frame_flags
@options_from(ReadOptions)
def convert(
    spec: str,
    output: Path,
    format: str | None,
    box_px: int | None,
    micrographs: Path | None,
    against: str | None,
    radius_px: float | None,
    frames: Frames,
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

    format = export_format(output, format)
    specs = [spec, against] if against else [spec]
    refuse_overwriting(output, specs, micrographs)
    optics = read_optics(micrographs) if micrographs else None
    imports = read_imports(specs, options, micrographs=optics.groups if optics else None)
    name, *witness = imports
    read = imports[name]
    if micrographs and not read.report.matched:
        raise InputError(f"{micrographs.name}: lists none of the set's micrographs")
    if witness or frames.images:
        if not (radius_px := radius_px or (read.report.box_px or 0) / 2):
            raise click.UsageError("the frame check needs --radius: half the particle's diameter")
        moved = frames.settle(aligned(imports, specs), radius_px, *witness).imports[name].picks
        read = replace(read, picks=replace(read.picks, xy=moved.xy))  # under its own names
    elif frames.fix:
        raise click.UsageError("--fix-frames needs --images or --against to tell the right frame")
    if read.labels or read.rejected:
        note("Only picks and scores are written: no confidences, classes or rejected candidates.")
    box_px = box_px or read.report.box_px
    for remark in write_picks(read.picks, output, format=format, box_px=box_px, optics=optics):
        note(remark)

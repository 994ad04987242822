"""`cryobake extract`."""

from pathlib import Path

import click

from cryobake.averaging.extraction.options import ExtractOptions
from cryobake.formats.options import ReadOptions
from cryobake_app.cli.console import note, progress_bar
from cryobake_app.cli.micrographs import find_micrographs
from cryobake_app.cli.options import options_from
from cryobake_app.cli.sets import read_sets

micrographs_option = click.option(
    "-m",
    "--micrographs",
    required=True,
    multiple=True,
    type=Path,
    metavar="PATH",
    help="A folder of micrographs, or one of them. It can be repeated.",
)
ctfs_option = click.option(
    "--ctfs", type=Path, metavar="STAR", help="RELION's micrographs_ctf.star, for the CTFs."
)


@click.command()
@click.argument("spec", metavar="SET")
@micrographs_option
@ctfs_option
@click.option("-o", "--output", required=True, type=Path, metavar="DIR", help="Where to write.")
@options_from(ExtractOptions, pixel_size_angstrom="--pixel-size")
@options_from(ReadOptions, "reading")
def extract(
    spec: str,
    micrographs: tuple[Path, ...],
    ctfs: Path | None,
    output: Path,
    options: ExtractOptions,
    reading: ReadOptions,
) -> None:
    """Cut the picks of SET out of their micrographs, as RELION would.

    Writes DIR/particles.star and its stacks, for RELION or for `cryobake classify`.
    """
    from cryobake.averaging.extraction import stack
    from cryobake.formats.import_report import counted

    files = find_micrographs(micrographs)
    (picks,) = read_sets([spec], reading, micrographs=files).values()
    with progress_bar() as progress:
        done = stack.extract(files, picks, options, output, ctfs=ctfs, progress=progress)
    for remark in done.notes:
        note(remark)
    click.echo(
        f"{output / done.star}: {counted(done.particles, 'particle')} of {done.box_px} px from "
        f"{counted(done.micrographs, 'micrograph')}, {'with' if done.has_ctf else 'without'} CTFs"
    )

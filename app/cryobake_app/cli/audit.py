"""`cryobake audit` and `cryobake clean`."""

from pathlib import Path

import click

from cryobake.bakeoff.audit.options import AuditOptions, CleanOptions
from cryobake.formats.options import ReadOptions
from cryobake_app.cli.console import note, progress_bar
from cryobake_app.cli.extract import ctfs_option, micrographs_option
from cryobake_app.cli.micrographs import find_micrographs
from cryobake_app.cli.options import options_from
from cryobake_app.cli.sets import read_sets, refuse_overwriting


@click.command()
@click.argument("specs", metavar="SET...", nargs=-1, required=True)
@micrographs_option
@ctfs_option
@click.option("-o", "--output", required=True, type=Path, metavar="DIR", help="Where to write.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
@options_from(AuditOptions, pixel_size_angstrom="--pixel-size")
@options_from(ReadOptions, "reading")
def audit(
    specs: tuple[str, ...],
    micrographs: tuple[Path, ...],
    ctfs: Path | None,
    output: Path,
    as_json: bool,
    options: AuditOptions,
    reading: ReadOptions,
) -> None:
    """Estimate the share of each SET's picks that are particles, with no reference.

    DIR gets class means and a gallery of the shared picks, of each set's excess, and of a control.
    """
    from cryobake.bakeoff.audit import auditing

    files = find_micrographs(micrographs)
    sets = read_sets(specs, reading, micrographs=files)
    with progress_bar() as progress:
        report = auditing.audit(files, sets, options, output, ctfs=ctfs, progress=progress)
    for remark in report.notes:
        note(remark)
    if as_json:
        click.echo(report.model_dump_json())
        return
    click.echo("\n".join(each.sentence for each in report.sets) + "\n")
    click.echo("\n".join(group.sentence for group in report.groups if group.picks))


@click.command()
@click.argument("specs", metavar="SET [OTHER]...", nargs=-1, required=True)
@micrographs_option
@ctfs_option
@click.option("-o", "--output", required=True, type=Path, metavar="FILE", help="Where to write.")
@options_from(CleanOptions, pixel_size_angstrom="--pixel-size")
@options_from(ReadOptions, "reading")
def clean(
    specs: tuple[str, ...],
    micrographs: tuple[Path, ...],
    ctfs: Path | None,
    output: Path,
    options: CleanOptions,
    reading: ReadOptions,
) -> None:
    """Write SET without the picks that do not look like particles.

    OTHER sets on the same micrographs help to show what a particle is.
    """
    from cryobake.bakeoff.audit import cleaning
    from cryobake.formats.exports import export_format, write_picks

    format = export_format(output, None)
    refuse_overwriting(output, specs, ctfs)
    files = find_micrographs(micrographs)
    sets = read_sets(specs, reading, micrographs=files)
    name = next(iter(sets))
    with progress_bar() as progress:
        kept = cleaning.clean(files, sets, name, options, ctfs=ctfs, progress=progress)
    for remark in write_picks(kept, output, format=format, box_px=round(options.diameter_px)):
        note(remark)
    note(f"{name}: kept {len(kept):,} of {len(sets[name]):,} picks")

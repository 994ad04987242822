"""`cryobake consensus`."""

from pathlib import Path

import click

from cryobake.bakeoff.options import ConsensusOptions
from cryobake.formats.options import ReadOptions
from cryobake_app.cli.console import note, progress_bar
from cryobake_app.cli.convert import output_flags
from cryobake_app.cli.frames import Frames, frame_flags
from cryobake_app.cli.options import options_from
from cryobake_app.cli.sets import read_aligned, refuse_overwriting


@click.command()
@click.argument("specs", metavar="SET SET...", nargs=-1, required=True)
@output_flags
@options_from(ConsensusOptions, pixel_size_angstrom="--pixel-size")
@frame_flags
@options_from(ReadOptions, "reading")
def consensus(
    specs: tuple[str, ...],
    output: Path,
    format: str | None,
    box_px: int | None,
    options: ConsensusOptions,
    frames: Frames,
    reading: ReadOptions,
) -> None:
    """Merge the SETs into one scored set, with one vote for each on a particle.

    By default a model estimates each set's reliability, with no truth, and scores each pick by the
    probability that it is a particle.
    """
    from cryobake.bakeoff.consensus import merge_sets
    from cryobake.formats.exports import export_format, write_picks
    from cryobake.formats.import_report import counted

    radius_px, format = options.radius_in_px(), export_format(output, format)
    if len(specs) < 2:
        raise click.UsageError("give at least two sets")
    refuse_overwriting(output, specs)
    imports = frames.settle(read_aligned(specs, reading), radius_px).imports
    with progress_bar() as progress:
        sets = {name: read.picks for name, read in imports.items()}
        merged = merge_sets(sets, options, progress=progress)
    box_px = box_px or max(read.report.box_px or 0 for read in imports.values())
    for remark in write_picks(merged.picks, output, format=format, box_px=box_px):
        note(remark)
    for name, precision, recall in ((r.name, r.precision, r.recall) for r in merged.reliabilities):
        if precision is not None and recall is not None:
            note(f"{name}: estimated precision {precision:.2f}, recall {recall:.2f}")
    micrographs = counted(len(merged.picks.micrographs), "micrograph")
    note(f"{options.method}: {counted(len(merged.picks), 'pick')} on {micrographs}")

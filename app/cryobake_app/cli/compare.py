"""`cryobake compare`."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from cryobake.bakeoff.options import TableFormat, TableName, VerdictOptions
from cryobake.formats.options import ReadOptions
from cryobake_app.cli.console import note, progress_bar
from cryobake_app.cli.frames import Framed, Frames, frame_flags
from cryobake_app.cli.options import options_from
from cryobake_app.cli.sets import read_aligned, refuse_overwriting

if TYPE_CHECKING:
    from cryobake.bakeoff.annotations import Annotations
    from cryobake.bakeoff.verdict import Verdict

_FORMATS: dict[str, TableFormat] = {name: name for name in get_args(TableFormat)}


@click.command()
@click.argument("specs", metavar="SET SET...", nargs=-1, required=True)
@options_from(VerdictOptions, pixel_size_angstrom="--pixel-size")
@click.option("--masks", type=Path, metavar="JSON", help="Regions where picks count neither way.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--table",
    "tables",
    type=click.Choice(get_args(TableName)),
    multiple=True,
    help="Print this table. Repeat it for several.",
)
@click.option(
    "--format",
    type=click.Choice(list(_FORMATS)),
    help="How tables are written.  [default: FILE's extension, or else txt]",
)
@click.option("-o", "--output", type=Path, metavar="FILE", help="Write here instead of printing.")
@frame_flags
@options_from(ReadOptions, "reading")
def compare(
    specs: tuple[str, ...],
    options: VerdictOptions,
    masks: Path | None,
    as_json: bool,
    tables: tuple[TableName, ...],
    format: TableFormat | None,
    output: Path | None,
    frames: Frames,
    reading: ReadOptions,
) -> None:
    """Score every SET against every other, and print the FNR / FPR confusion matrix.

    SET is a pick file, a folder of them, or a zip or tar of either; NAME=PATH names it. With
    --reference NAME, the other sets are also ranked against that one.
    """
    from cryobake.bakeoff.verdict import judge

    radius_px = options.radius_in_px()
    format = _chosen_format(format, as_json, output, tables)
    if len(specs) < 2:
        raise click.UsageError("give at least two sets")
    if options.border_px and not (frames.shape or frames.images):
        raise click.UsageError("--border needs the micrographs' size: give --shape WxH or --images")
    if output:
        refuse_overwriting(output, specs, masks)
    framed = frames.settle(read_aligned(specs, reading), radius_px, options.reference)
    with progress_bar() as progress:
        verdict = judge(
            {name: read.picks for name, read in framed.imports.items()},
            options,
            shapes=framed.shapes,
            annotations=_annotations(framed, options.reference, masks),
            estimate=bool({"leaderboard", "differences"} & set(tables)),
            progress=progress,
        )
    for gap in _gaps(verdict):
        note(gap)
    text = _rendered(verdict, framed, tables, format)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8")
    else:
        click.echo(text, nl=False)


def _chosen_format(
    format: TableFormat | None, as_json: bool, output: Path | None, tables: Collection[TableName]
) -> TableFormat:
    if as_json and format not in (None, "json"):
        raise click.UsageError(f"give --json or --format {format}, not both")
    named = _FORMATS.get(output.suffix[1:].lower()) if output else None
    chosen = "json" if as_json else format or named or "txt"
    if chosen in ("csv", "json") and len(tables) > 1:
        raise click.UsageError(f"{chosen.upper()} holds one table, so give --table once")
    return chosen


def _annotations(framed: Framed, reference: str | None, masks: Path | None) -> "Annotations":
    from cryobake.bakeoff.annotations import Annotations
    from cryobake.bakeoff.mask_files import read_masks

    for name, read in framed.imports.items():
        if reference is None and (read.labels or read.rejected):
            note(f"{name}: its confidences, classes and reasons count only with --reference.")
    truth = framed.imports.get(reference or "")
    micrographs = {name for read in framed.imports.values() for name in read.picks.micrographs}
    return Annotations(
        confidence=truth.labels.get("confidence") if truth else None,
        particle_class=truth.labels.get("class") if truth else None,
        rejected=truth.rejected if truth else {},
        masks=read_masks(masks, micrographs) if masks else {},
    )


def _gaps(verdict: "Verdict") -> Iterator[str]:
    """Say which sets lack micrographs, since that alone raises their FNR."""
    from cryobake.formats.import_report import counted

    for test in verdict.sets:
        pairs = (pair for pair in verdict.pairs if pair.test == test.name)
        worst = max(pairs, key=lambda pair: pair.micrographs_not_submitted)
        if lacking := worst.micrographs_not_submitted:
            yield (
                f"{test.name}: lacks {lacking:,} of the {counted(worst.micrographs, 'micrograph')} "
                f"of {worst.truth}. The particles there count as missed."
            )


def _rendered(
    verdict: "Verdict", framed: Framed, tables: Collection[TableName], format: TableFormat
) -> str:
    from cryobake.bakeoff.tables import export_table

    if format == "json" and not tables:
        corrections = {name: each.model_dump() for name, each in framed.corrections.items()}
        return json.dumps(verdict.model_dump() | {"corrections": corrections}) + "\n"
    if not tables and format == "csv":
        tables = ["pairs"]
    tables = tables or ["matrix", "leaderboard" if verdict.reference else "sets"]
    return "\n".join(export_table(verdict, table, format) for table in tables)

"""`cryobake pick`."""

from pathlib import Path

import click
from pydantic import Field

from cryobake.picking.options import PickOptions
from cryobake.picking.table import PICKERS
from cryobake_app.cli.console import note, progress_bar
from cryobake_app.cli.micrographs import find_micrographs
from cryobake_app.cli.options import options_from
from cryobake_app.cli.sets import read_sets, refuse_overwriting

_PICKERS = "\b\nPickers:\n" + "\n".join(f"  {name:9} {p.summary}" for name, p in PICKERS.items())


class _Flags(PickOptions):
    diameter_px: float | None = Field(None, ge=6, le=10_000)  # type: ignore[assignment]
    """The particle's longest extent, in micrograph pixels. Required, unless --model gives it."""


@click.command(epilog=_PICKERS)
@click.argument("paths", metavar="MICROGRAPH...", nargs=-1, required=True, type=Path)
@click.option("-o", "--output", required=True, type=Path, metavar="FILE", help="Where to write.")
@click.option("--format", metavar="EXTENSION", help="The format, if FILE's name does not say.")
@click.option("--examples", metavar="SET", help="Picks to learn from. They may be incomplete.")
@click.option("--references", type=Path, metavar="MRC", help="Class means or a 3D map to look for.")
@click.option(
    "--reference-scale",
    type=click.FloatRange(0.01, 1000),
    metavar="RATIO",
    help="The references' pixel size over the micrographs'.  [default: from their headers]",
)
@click.option("--model", "model_path", type=Path, metavar="NPZ", help="Pick with a saved model.")
@click.option("--save-model", "keep", type=Path, metavar="NPZ", help="Save what was learnt.")
@options_from(_Flags, "flags")
def pick(
    paths: tuple[Path, ...],
    output: Path,
    format: str | None,
    examples: str | None,
    references: Path | None,
    reference_scale: float | None,
    model_path: Path | None,
    keep: Path | None,
    flags: _Flags,
) -> None:
    """Pick particles on micrographs, or on folders of them, and write the scored picks."""
    from cryobake.formats.exports import export_format, write_picks
    from cryobake.formats.import_report import counted
    from cryobake.picking import pickers
    from cryobake.picking.model import load_model, save_model
    from cryobake.picking.reference_files import read_references
    from cryobake.progress import span

    if model_path and (examples or references):
        raise click.UsageError("a saved model is already taught: leave out --model to teach anew")
    if not model_path and flags.diameter_px is None:
        raise click.UsageError("Missing option '--diameter'.")
    given = flags.model_dump(exclude_unset=True)
    format = export_format(output, format and format.lower().lstrip("."))
    refuse_overwriting(output, [examples] if examples else [])
    micrographs = find_micrographs(paths)
    marked = (
        next(iter(read_sets([examples], micrographs=micrographs).values())) if examples else None
    )
    first = next(iter(micrographs.values()))
    templates = read_references(references, first, reference_scale) if references else None
    with progress_bar() as progress:
        if model_path:
            model = load_model(model_path).adapted(**given)
        else:
            options, teaching = PickOptions(**given), span(progress, 0, 0.4)
            model = pickers.teach(
                micrographs, options, examples=marked, references=templates, progress=teaching
            )
        picks = pickers.pick(micrographs, model, progress=span(progress, 0.4, 1))
    header = model.header
    box_px = round(header.options.diameter_px)
    for remark in write_picks(picks, output, format=format, box_px=box_px):
        note(remark)
    if keep:
        save_model(model, keep)
    note(
        f"{header.options.method}: {counted(len(picks), 'pick')} on "
        f"{counted(len(micrographs), 'micrograph')}, of {'bright' if header.sign > 0 else 'dark'} "
        f"particles scoring {header.threshold:.3g} or more"
    )

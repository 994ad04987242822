"""`cryobake reproduce`."""

from pathlib import Path

import click

from cryobake.averaging.paper.options import ReproduceOptions
from cryobake_app.cli.console import progress_bar
from cryobake_app.cli.options import options_from

_output = click.option(
    "-o", "--output", required=True, type=Path, metavar="DIR", help="Where to write."
)


@click.group()
def reproduce() -> None:
    """Repeat the experiments of the two papers behind Cryobake, in simulation."""


@reproduce.command("huang-tagare")
@_output
@click.option(
    "--map", "map_path", type=Path, metavar="MAP", help="A cubic MRC map, in place of the phantom."
)
@options_from(ReproduceOptions)
def huang_tagare(output: Path, map_path: Path | None, options: ReproduceOptions) -> None:
    """Repeat the simulations of the w-estimator's paper.

    Writes huang-tagare.md, with the paper's results beside these, and a folder of figures.
    """
    from cryobake.averaging.paper import page

    with progress_bar() as progress:
        click.echo(page.reproduce(output, options, map_path=map_path, progress=progress))


@reproduce.command("bakeoff-2003")
@click.option("--pairs", default=82, type=click.IntRange(2, 1000), show_default=True)
@click.option("--seed", default=0, type=click.IntRange(0), show_default=True)
def bakeoff_2003(pairs: int, seed: int) -> None:
    """Run every picker on simulated KLH defocus pairs, and print the leaderboard and the matrix."""
    from cryobake.bakeoff.tables import export_table
    from cryobake.picking.rerun import rerun_bakeoff

    with progress_bar() as progress:
        verdict = rerun_bakeoff(pairs, seed, progress)
    click.echo(export_table(verdict, "leaderboard", "txt"))
    click.echo(export_table(verdict, "matrix", "txt"))

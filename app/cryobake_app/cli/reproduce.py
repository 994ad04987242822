"""`cryobake reproduce`."""

from pathlib import Path

import click

from cryobake.averaging.paper.options import ReproduceOptions
from cryobake_app.cli.console import progress_bar
from cryobake_app.cli.options import options_from


@click.command()
@click.option("-o", "--output", required=True, type=Path, metavar="DIR", help="Where to write.")
@click.option(
    "--map", "map_path", type=Path, metavar="MAP", help="A cubic MRC map, in place of the phantom."
)
@options_from(ReproduceOptions)
def reproduce(output: Path, map_path: Path | None, options: ReproduceOptions) -> None:
    """Repeat the simulations of Huang and Tagare's w-estimator paper.

    Writes huang-tagare.md, with the paper's results beside these, and a folder of figures.
    """
    from cryobake.averaging.paper import page

    with progress_bar() as progress:
        click.echo(page.reproduce(output, options, map_path=map_path, progress=progress))

"""`cryobake average`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cryobake.averaging.options import AverageOptions, ParticleOptions
from cryobake_app.cli.console import note, progress_bar
from cryobake_app.cli.options import options_from

if TYPE_CHECKING:
    from cryobake.averaging.evidence import ClassMeansReport, Resolution

_LISTED_CLASSES = 20

particle_options = options_from(
    ParticleOptions,
    "reading",
    pixel_size_angstrom="--pixel-size",
    voltage_kv="--voltage",
    cs_mm="--cs",
    direction_step_deg="--direction-step",
)
"""The flags of every command that reads PARTICLES."""


@click.command()
@click.argument("path", metavar="PARTICLES", type=Path)
@click.option("-o", "--output", required=True, type=Path, metavar="DIR", help="Where to write.")
@options_from(AverageOptions)
@click.option("--ctf-table", type=Path, metavar="FILE", help="A bare stack's defocus groups.")
@particle_options
def average(
    path: Path,
    output: Path,
    ctf_table: Path | None,
    options: AverageOptions,
    reading: ParticleOptions,
) -> None:
    """Compute a robust, CTF-corrected mean of each class of PARTICLES.

    PARTICLES is a RELION STAR, a cryoSPARC .cs, a bare stack of aligned images, or a job's folder.

    \b
    means.mrcs, plain_means.mrcs   one image per occupied class, in ascending class number
    weights.csv                    each particle's class and weight, in input order
    kept.star, rejected.star       the input, split (.cs for a .cs)
    gallery.png                    each class's means, and its best and worst particles
    classes.csv, frc.csv           effective counts and half-set resolution
    report.json                    all the evidence, and what was assumed
    """
    from cryobake.averaging import means
    from cryobake.averaging.outputs import write_class_means
    from cryobake.averaging.reading import read_particles

    particles = read_particles(path, reading, ctf_table=ctf_table)
    output.mkdir(parents=True, exist_ok=True)  # to fail before the work, not after it
    with progress_bar() as progress:
        result = means.average(particles, options, progress=progress)
    show_class_means(write_class_means(result, output), output)


def show_class_means(report: "ClassMeansReport", folder: Path) -> None:
    """Print the largest classes, with what was assumed on stderr."""
    for sentence in report.notes:
        note(sentence)
    unit = "Å" if report.pixel_size_angstrom else "px"
    row = "{:>6} {:>10} {:>8} {:>10} {:>10} {:>9}".format
    click.echo(row("class", "particles", "kept", "effective", f"robust {unit}", f"plain {unit}"))
    for one in sorted(report.classes, key=lambda one: -one.particles)[:_LISTED_CLASSES]:
        counts = (f"{n:,.0f}" for n in (one.particles, one.kept, one.effective_particles))
        click.echo(row(one.number, *counts, _resolution(one.robust), _resolution(one.plain)))
    classes = f"{len(report.classes):,} class{'es' * (len(report.classes) > 1)}"
    click.echo(f"Kept {report.kept:,} of {report.particles:,} particles in {classes}; see {folder}")


def _resolution(found: "Resolution | None") -> str:
    value = found and (found.resolution_angstrom or found.resolution_px)
    return f"{value:.1f}" if value else "-"

"""`cryobake classify`."""

from pathlib import Path

import click

from cryobake.averaging.classification.options import ClassifyOptions
from cryobake.averaging.options import AverageOptions, ParticleOptions
from cryobake.progress import span
from cryobake_app.cli.average import particle_options, show_class_means
from cryobake_app.cli.console import progress_bar
from cryobake_app.cli.options import options_from


@click.command()
@click.argument("path", metavar="PARTICLES", type=Path)
@click.option("-o", "--output", required=True, type=Path, metavar="DIR", help="Where to write.")
@options_from(ClassifyOptions, diameter_angstrom="--diameter", diameter_px="--diameter-px")
@click.option(
    "--references",
    type=Path,
    metavar="MRC",
    help="Align to these images, or to projections of this map, instead of learning classes.",
)
@options_from(AverageOptions, "averaging")
@click.option("--ctf-table", type=Path, metavar="FILE", help="A bare stack's defocus groups.")
@particle_options
def classify(
    path: Path,
    output: Path,
    references: Path | None,
    ctf_table: Path | None,
    options: ClassifyOptions,
    averaging: AverageOptions,
    reading: ParticleOptions,
) -> None:
    """Align and classify PARTICLES from scratch, then compute each class's robust mean.

    PARTICLES is a RELION STAR, a cryoSPARC .cs, a bare stack, or a job's folder. Classes and
    alignments that it has are ignored.

    Writes what `cryobake average` does. kept.star and rejected.star (.cs for a .cs) hold the new
    classes, angles and shifts.
    """
    from cryobake.averaging import means
    from cryobake.averaging.classification.classify import classify as classify_particles
    from cryobake.averaging.outputs import write_class_means
    from cryobake.averaging.reading import read_particles

    particles = read_particles(path, reading, ctf_table=ctf_table)
    output.mkdir(parents=True, exist_ok=True)  # to fail before the work, not after it
    with progress_bar() as progress:
        aligned = classify_particles(
            particles, options, references=references, progress=span(progress, 0, 0.85)
        )
        result = means.average(aligned, averaging, progress=span(progress, 0.85, 1))
    show_class_means(write_class_means(result, output), output)

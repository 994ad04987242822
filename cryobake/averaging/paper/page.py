"""Reproduces the paper into a Markdown page with its figures."""

from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from cryobake.arrays import Floats, Pixels
from cryobake.averaging.paper import experiments, figures, theory
from cryobake.averaging.paper.options import ReproduceOptions
from cryobake.averaging.paper.trials import Laboratory
from cryobake.errors import InputError
from cryobake.formats.mrc import open_mrc
from cryobake.formats.stacks import Stacks
from cryobake.progress import Progress, silent
from cryobake.simulation.phantoms import globular_particle

_NAME = "huang-tagare"
_PIXEL_SIZE_ANGSTROM = 3.0
_PHANTOM_PX = 64
_MAP_PX = (16, 256)


def reproduce(
    folder: Path | str,
    options: ReproduceOptions | None = None,
    *,
    map_path: Path | str | None = None,
    progress: Progress = silent,
) -> Path:
    """Run the paper's experiments on a map or the built-in phantom, and return the page's path.

    A map whose header has no pixel size is taken to have the paper's 3 Å.
    """
    folder, options = Path(folder), options or ReproduceOptions()
    if map_path is None:
        volume, pixel_size = globular_particle(_PHANTOM_PX), _PIXEL_SIZE_ANGSTROM
    else:
        volume, pixel_size = _read_map(Path(map_path))
    (folder / _NAME).mkdir(parents=True, exist_ok=True)
    findings = experiments.run_experiments(Laboratory(volume, pixel_size, options), progress)
    for name, figure in figures.draw_figures(findings, len(volume) * pixel_size):
        figure.savefig(folder / _NAME / f"{name}.png", dpi=90, metadata={"Software": None})

    cases = [(snr_db, pixels) for snr_db in figures.SNRS_DB for pixels in figures.PIXELS]
    text = _template().render(
        findings=findings,
        paper=experiments,
        options=options,
        map_name=map_path and Path(map_path).name.replace("`", "'"),
        box_px=len(volume),
        pixel_size=pixel_size,
        ratios={
            spread: max(theory.consistency_ratio(*case, spread) for case in cases)
            for spread in figures.SPREADS
        },
        bounds={
            beta: max(theory.influence_bound(*case, beta) for case in cases)
            for beta in figures.BETAS
        },
    )
    page = folder / f"{_NAME}.md"
    page.write_text(text, encoding="utf-8")
    return page


def _read_map(path: Path) -> tuple[Pixels, float]:
    file, (least, most) = open_mrc(path), _MAP_PX
    if len(set(file.shape)) > 1 or not least <= file.shape[0] <= most:
        raise InputError(
            f"{path.name}: is {' × '.join(map(str, file.shape[::-1]))}; "
            f"the map must be a cube of {least} to {most} voxels a side"
        )
    volume = Stacks.whole(file).read()
    if not np.isfinite(volume).all() or not np.ptp(volume):
        raise InputError(f"{path.name}: the map is blank, or has values that are not finite")
    return volume / np.abs(volume).max(), file.pixel_size_angstrom or _PIXEL_SIZE_ANGSTROM


def _template() -> jinja2.Template:
    def pair(values: Floats) -> str:
        return " / ".join(f"{value:.2f}" for value in values)

    def with_spread(rates: Floats) -> str:
        return " / ".join(f"{one.mean():.2f} ({one.std():.2f})" for one in rates.T)

    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"pair": pair, "with_spread": with_spread}
    return environment.from_string(files(__package__).joinpath("page.md.j2").read_text("utf-8"))

"""Turns the CTF columns of any particle file into checked `Ctfs`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cryobake.averaging.ctf import Ctfs
from cryobake.averaging.options import ParticleOptions
from cryobake.errors import InputError

USUAL = {
    "voltage_kv": (300.0, "a voltage of 300 kV"),
    "cs_mm": (2.7, "a Cs of 2.7 mm"),
    "amplitude_contrast": (0.1, "an amplitude contrast of 0.1"),
}
_RANGES = {
    "defocus_u_angstrom": ("defocus", -1e7, 1e7),
    "defocus_v_angstrom": ("defocus", -1e7, 1e7),
    "voltage_kv": ("voltage in kV", 1, 1e4),
    "cs_mm": ("Cs in mm", -100, 100),
    "amplitude_contrast": ("amplitude contrast", 0, 1),
    "b_factor": ("B-factor", -1e3, 1e6),
    "scale": ("CTF scale", -1e3, 1e3),
}


def build_ctfs(
    path: Path, columns: Mapping[str, NDArray[Any]], options: ParticleOptions
) -> tuple[Ctfs | None, list[str]]:
    """Return the CTFs, from (n,) columns named as the fields of `Ctfs`, and what was assumed."""
    if "defocus_u_angstrom" not in columns or not columns["defocus_u_angstrom"].any():
        return None, ["No defocus is given, so the means are not CTF-corrected."]
    for name, (words, low, high) in _RANGES.items():
        if name in columns and (bad := (columns[name] < low) | (columns[name] > high)).any():
            raise InputError(
                f"{path.name}, particle {bad.argmax() + 1:,}: its {words} is "
                f"{columns[name][bad.argmax()]:g}, outside {low:g} to {high:g}"
            )
    values: dict[str, Any] = dict(columns)
    assumed = []
    for name, (usual, words) in USUAL.items():
        if name not in values:
            values[name] = getattr(options, name)
            if values[name] is None:
                values[name] = usual
                assumed.append(words)
    notes = [f"Assumed, since {path.name} does not say: {', '.join(assumed)}."] if assumed else []
    return Ctfs.of(**values), notes


def need_pixel_size(path: Path, ctfs: Ctfs | None, pixel_size_angstrom: float | None) -> None:
    """Refuse CTFs that come without a pixel size."""
    if ctfs is not None and pixel_size_angstrom is None:
        raise InputError(f"{path.name}: gives no pixel size, which the CTF needs; set that option")


def pixel_sizes(
    path: Path, listed: NDArray[Any] | None, count: int, options: ParticleOptions
) -> NDArray[np.float64] | None:
    """Return each particle's pixel size in Å: the option's, or else the file's."""
    if options.pixel_size_angstrom:
        return np.full(count, options.pixel_size_angstrom)
    if listed is None or not listed.any():
        return None
    if (bad := ~((listed >= 0.01) & (listed <= 1000))).any():
        raise InputError(
            f"{path.name}, particle {bad.argmax() + 1:,}: "
            f"its pixel size is {listed[bad.argmax()]:g} Å"
        )
    return np.asarray(listed, dtype=float)

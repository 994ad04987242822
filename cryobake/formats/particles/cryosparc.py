"""cryoSPARC's particle files."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cryobake.arrays import Floats, Indices
from cryobake.averaging.options import ParticleOptions
from cryobake.averaging.orientations import group_by_direction, grouping_note, rotation_matrices
from cryobake.averaging.particles import Particles
from cryobake.errors import InputError
from cryobake.formats.cs import Fields, cs_paths, read_cs, read_cs_alone
from cryobake.formats.particles.locate import ImageNames, open_stacks
from cryobake.formats.particles.microscope import build_ctfs, need_pixel_size, pixel_sizes
from cryobake.formats.paths import Roots

_CTF_FIELDS = {
    "defocus_u_angstrom": "ctf/df1_A",
    "defocus_v_angstrom": "ctf/df2_A",
    "angle_deg": "ctf/df_angle_rad",
    "voltage_kv": "ctf/accel_kv",
    "cs_mm": "ctf/cs_mm",
    "amplitude_contrast": "ctf/amp_contrast",
    "phase_shift_deg": "ctf/phase_shift_rad",
    "b_factor": "ctf/bfactor",
    "scale": "ctf/scale",
}


@dataclass(frozen=True)
class CsSource:
    """A .cs file, joined with its passthrough, which is handed back as one file."""

    path: Path
    fields: Fields

    def write(self, stem: Path, rows: Indices) -> Path:
        """Write every field of the chosen particles."""
        layout = [(name, values.dtype, values.shape[1:]) for name, values in self.fields.items()]
        records = np.empty(len(rows), sorted(layout, key=lambda field: field[0] != "uid"))
        for name, values in self.fields.items():
            records[name] = values[rows]
        target = stem.with_name(stem.name + ".cs")
        with target.open("wb") as stream:
            np.save(stream, records)
        return target

    def numbers(self, name: str, *shape: int) -> Floats:
        """Return a field of finite numbers as (n, *shape), with 0 if it is absent."""
        values = self.fields.get(name, np.zeros((len(self.fields["blob/idx"]), *shape)))
        if values.dtype.kind not in "iuf" or values.shape[1:] != shape:
            raise InputError(f"{self.path.name}: {name} does not hold what cryoSPARC puts there")
        if (bad := ~np.isfinite(values.reshape(len(values), -1)).all(axis=1)).any():
            raise InputError(
                f"{self.path.name}, particle {bad.argmax() + 1:,}: {name} is not finite"
            )
        return values.astype(float)


def image_names(path: Path, roots: Roots = None) -> ImageNames:
    """Return where the file says its images are."""
    return _image_names(_open(path, roots))


def read(path: Path, options: ParticleOptions, roots: Roots = None) -> Particles:
    """Read the particles, with the signs that pyem gives their alignments."""
    source = _open(path, roots)
    names = _image_names(source)
    count = len(names.slices)
    listed = source.numbers("blob/psize_A").round(6)
    groups = source.numbers("ctf/exp_group_id").astype(np.int64)
    stacks, size, notes = open_stacks(
        names, pixel_sizes(path, listed, count, options), groups, roots
    )
    signs = source.numbers("blob/sign")
    if signs.min() < 0 < signs.max():
        stacks = replace(stacks, gain=np.where(signs > 0, -stacks.gain, stacks.gain))
        notes.append("Images whose blob/sign is +1 were inverted to match the others.")

    kind = _alignments(source)
    classes = source.numbers(f"{kind}/class").astype(np.int64) + 1
    if kind == "alignments3D":
        matrices, given = rotation_matrices(source.numbers(f"{kind}/pose", 3)), classes
        classes, psi_deg = group_by_direction(matrices, given, options.direction_step_deg)
        notes += grouping_note(given, classes, options.direction_step_deg)
    else:
        psi_deg = np.degrees(source.numbers(f"{kind}/pose"))
    aligned_at = source.numbers(f"{kind}/psize_A")
    binning = np.divide(aligned_at, listed, out=np.ones(count), where=aligned_at * listed > 0)
    origin_px = source.numbers(f"{kind}/shift", 2) * (binning * stacks.zoom)[:, None]

    ctfs, assumed = build_ctfs(path, _ctf_columns(source), options)
    need_pixel_size(path, ctfs, size)
    micrographs, index = cs_paths(
        source.fields.get("location/micrograph_path", source.fields["blob/path"])
    )
    return Particles(
        *(stacks, classes, psi_deg, origin_px, ctfs, size, np.array(micrographs, object)[index]),
        *(source, np.arange(count), (*notes, *assumed)),
    )


def _open(path: Path, roots: Roots) -> CsSource:
    fields = read_cs(path, roots)
    if "blob/path" not in fields or "blob/idx" not in fields:
        raise InputError(
            f"{path.name}: has no blob/path and blob/idx, so it lists no particle images; "
            "keep the job's main and passthrough files in one folder"
        )
    if not len(fields["blob/idx"]):
        raise InputError(f"{path.name}: lists no particles")
    return CsSource(path, fields)


def _image_names(source: CsSource) -> ImageNames:
    slices = source.numbers("blob/idx").astype(np.int64)
    if slices.min() < 0:
        raise InputError(
            f"{source.path.name}, particle {slices.argmin() + 1:,}: blob/idx is negative"
        )
    return ImageNames(source.path, *cs_paths(source.fields["blob/path"]), slices)


def _alignments(source: CsSource) -> str:
    """Choose between 2D and 3D alignments: those of the file itself beat its other half's."""
    for fields in (read_cs_alone(source.path), source.fields):
        for kind in ("alignments2D", "alignments3D"):
            if f"{kind}/pose" in fields:
                return kind
    return "alignments2D"


def _ctf_columns(source: CsSource) -> dict[str, Floats]:
    columns = {
        name: np.degrees(source.numbers(field)) if field.endswith("_rad") else source.numbers(field)
        for name, field in _CTF_FIELDS.items()
        if field in source.fields
    }
    if "scale" in columns and not columns["scale"].any():  # never set
        del columns["scale"]
    return columns

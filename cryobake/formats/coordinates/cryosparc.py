"""cryoSPARC particles, whose centres are fractions of the micrograph's width and height."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cryobake.errors import InputError
from cryobake.formats.coordinates.found import FARTHEST_PX, FilePicks, Reading, refuse_filaments
from cryobake.formats.cs import Fields, cs_paths, read_cs
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots
from cryobake.limits import PICKS_PER_SET
from cryobake.picks import PickSet

NEEDS = "location fields; they may be in the job's passthrough file, which must lie beside it"

_X, _Y = "location/center_x_frac", "location/center_y_frac"
_SHAPE, _PATH = "location/micrograph_shape", "location/micrograph_path"
_SCORE = "pick_stats/ncc_score"


def accepts(file: Path) -> bool:
    """Take .cs files."""
    return file.suffix.lower() == ".cs"


def read(files: Sequence[Path], options: ReadOptions, roots: Roots) -> Iterator[FilePicks]:
    """Read each file that has locations, itself or in its passthrough."""
    for file in files:
        fields = read_cs(file, roots)
        if fields.keys() >= {_X, _Y, _SHAPE, _PATH}:
            if "filament/filament_uid" in fields:
                refuse_filaments(file)
            yield FilePicks(file, Reading("cryoSPARC .cs"), _picks(file, fields), named=True)


def _picks(file: Path, fields: Fields) -> PickSet:
    count = len(fields[_X])
    PICKS_PER_SET.check(count, file.name)
    numeric = {_X: (count,), _Y: (count,), _SHAPE: (count, 2), _SCORE: (count,)}
    for name, shape in numeric.items():
        if name in fields and (fields[name].shape != shape or fields[name].dtype.kind not in "fiu"):
            raise InputError(f"{file.name}: the field {name} is not as cryoSPARC writes it")
    if fields[_PATH].ndim != 1 or fields[_PATH].dtype.kind not in "SU":
        raise InputError(f"{file.name}: the field {_PATH} is not text")
    size = fields[_SHAPE][:, ::-1].astype(np.float64)  # stored as (height, width)
    xy = np.column_stack([fields[_X], fields[_Y]]) * size
    sound = (np.abs(xy) <= FARTHEST_PX) & (size > 0)
    if not sound.all():
        row = int(sound.all(axis=1).argmin()) + 1
        raise InputError(f"{file.name}, row {row}: has no usable location and micrograph size")
    # A fraction is float32, good to a thousandth of a pixel. Unrounded, pixel 100 may come out as
    # 99.99999, which RELION would cut at 99.
    return PickSet.from_rows(*cs_paths(fields[_PATH]), xy.round(3), fields.get(_SCORE))

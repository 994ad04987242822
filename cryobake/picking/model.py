"""A taught picker, and its file: a NumPy .npz of plain arrays with a JSON header."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

from cryobake.errors import InputError
from cryobake.models import Report
from cryobake.picking.field import Field
from cryobake.picking.options import PickOptions
from cryobake.picking.protocol import Arrays, method_named
from cryobake.picking.table import PICKERS

_HEADER = "header.json"
_MAX_BYTES = 200 * 10**6  # a hundred times the largest model that teaching makes


class ModelHeader(Report):
    """What a model was taught with, and what it settled on."""

    format: Literal[1] = 1
    options: PickOptions
    sign: Literal[-1, 1]
    """+1 if particles are bright in the micrographs, −1 if they are dark."""
    threshold: float
    """The lowest score kept."""
    examples: int
    """How many example picks it was taught from."""


@dataclass(frozen=True, eq=False)
class PickModel:
    """All that is needed to pick further micrographs of the same specimen."""

    header: ModelHeader
    arrays: Arrays

    def adapted(self, **changes: Any) -> "PickModel":
        """Return the model with another `threshold`, `contrast` or `diameter_px`.

        Another diameter suits the same specimen at another pixel size.
        """
        header = self.header
        options = PickOptions(**header.options.model_dump() | changes)
        if options.method != header.options.method:
            raise InputError(f"the model is of {header.options.method}, not of {options.method}")
        threshold = header.threshold if options.threshold is None else options.threshold
        settled = {"options": options, "sign": options.sign or header.sign, "threshold": threshold}
        return PickModel(header.model_copy(update=settled), self.arrays)


def save_model(model: PickModel, path: Path) -> None:
    """Write `model` to `path`, which is kept as given; .npz is the usual extension."""
    with zipfile.ZipFile(path, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), model.header.model_dump_json(indent=2))
        for name, array in model.arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)


def load_model(path: Path) -> PickModel:
    """Read a model, and check that its picker can run with it."""
    try:
        model = _read(path)
        _try_out(model)
    except FileNotFoundError:
        raise InputError(f"{path.name}: no such file") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or _HEADER
        raise InputError(f"{path.name}: not a picking model ({place}: {problem['msg']})") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path.name}: not a picking model ({error})") from error
    return model


def _read(path: Path) -> PickModel:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
            raise ValueError("far larger than any model")
        header = ModelHeader.model_validate_json(archive.read(_HEADER))
        arrays = {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
            for name in archive.namelist()
            if name != _HEADER
        }
    for name, array in arrays.items():
        if array.dtype.kind not in "biufc" or not np.isfinite(array).all():
            raise ValueError(f"{name} holds something other than finite numbers")
    return PickModel(header, arrays)


def _try_out(model: PickModel) -> None:
    """Pick a scrap of noise, which fails if arrays are missing or do not fit together."""
    method = model.header.options.method
    diameter = PICKERS[method].px_per_diameter
    noise = np.random.default_rng(0).standard_normal((8 * diameter,) * 2, dtype=np.float32)
    method_named(method).find(Field(noise, diameter, np.ones(2)), model.arrays)

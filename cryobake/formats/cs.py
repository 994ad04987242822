"""cryoSPARC's .cs files: numpy record arrays whose fields may be split over several files."""

import re
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cryobake.errors import InputError
from cryobake.formats.paths import Roots, is_within
from cryobake.formats.rows import unreadable

Fields: TypeAlias = dict[str, NDArray[Any]]
"""Arrays by field name, such as `blob/idx`, with one row per particle. Text is bytes."""

_MOST_HEADER_BYTES = 2**20
_JOB = re.compile(r"(?<![A-Za-z0-9])J\d+(?!\d)")


def read_cs(path: Path, roots: Roots = None) -> Fields:
    """Read a .cs file, joined on `uid` with its other half if that lies in the same folder.

    Either the main file or the passthrough may be given. Rows and shared fields are those of the
    file given. The other half must have every one of its particles.
    """
    fields = read_cs_alone(path)
    for other in _other_halves(path, roots):
        try:
            more = read_cs_alone(other)
        except InputError:
            continue  # the caller says which fields it then lacks
        if more.keys() - fields.keys() and (rows := _rows_of(fields, more)) is not None:
            return {name: more[name][rows] for name in more if name not in fields} | fields
    return fields


def read_cs_alone(path: Path) -> Fields:
    """Map the fields of one .cs file, without reading them."""
    try:
        with path.open("rb") as stream:
            magic = stream.read(6)
        if magic == b"\x95CSDAT":
            raise InputError(
                f"{path.name}: cryoSPARC's compressed form is not read; export the job's output, "
                "or save it again with cryosparc-tools in the default numpy format"
            )
        records = np.lib.format.open_memmap(path, "r", max_header_size=_MOST_HEADER_BYTES)
    except InputError:
        raise
    except OSError as error:
        raise unreadable(path, error) from error
    except (ValueError, SyntaxError, TokenError, TypeError, OverflowError) as error:
        raise InputError(f"{path.name}: not a whole cryoSPARC .cs file ({error})") from error
    if records.ndim != 1 or not records.dtype.names:
        raise InputError(f"{path.name}: a numpy array, but not a cryoSPARC table")
    return {name: np.asarray(records[name]) for name in records.dtype.names}


def cs_paths(values: NDArray[Any]) -> tuple[list[str], NDArray[np.int64]]:
    """Return the distinct paths in a field, in order of appearance, and each row's among them."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]][: len(values)])
    seen: dict[bytes, int] = {}
    runs = [seen.setdefault(value, len(seen)) for value in values[starts].tolist()]
    texts = (v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in seen)
    index = np.repeat(np.array(runs, dtype=np.int64), np.diff(np.r_[starts, len(values)]))
    return [text.removeprefix(">") for text in texts], index


def _other_halves(path: Path, roots: Roots) -> Iterator[Path]:
    """Yield the files that may complete `path`: those of its own job first, latest first."""
    is_passthrough, job = "passthrough" in path.name, _JOB.findall(path.name)
    files = sorted(path.parent.glob("*.cs"), reverse=True)
    for file in sorted(files, key=lambda file: _JOB.findall(file.name) != job):
        if ("passthrough" in file.name) != is_passthrough and is_within(file, roots):
            yield file


def _rows_of(fields: Fields, other: Fields) -> NDArray[np.int64] | slice | None:
    """Return where each particle of `fields` is in `other`, or None if any is absent."""
    if "uid" not in fields or len(other.get("uid", ())) == 0:
        return None
    if np.array_equal(fields["uid"], other["uid"]):
        return slice(None)
    order = np.argsort(other["uid"])
    rows = order[np.searchsorted(other["uid"][order], fields["uid"]).clip(max=len(order) - 1)]
    return rows if np.array_equal(other["uid"][rows], fields["uid"]) else None

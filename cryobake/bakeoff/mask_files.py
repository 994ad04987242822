"""Masked regions as a JSON file."""

from collections.abc import Collection
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cryobake.bakeoff.options import Region
from cryobake.errors import InputError
from cryobake.formats.names import match_names
from cryobake.formats.rows import read_whole_text


def read_masks(path: Path, micrographs: Collection[str]) -> dict[str, list[Region]]:
    """Read a JSON object that gives a list of regions for some of the `micrographs`."""
    try:
        masks = TypeAdapter(dict[str, list[Region]]).validate_json(read_whole_text(path))
        matched = match_names(masks, micrographs)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"[{part!r}]" for part in problem["loc"])
        raise InputError(f"{path.name}{place}: {problem['msg']}") from error
    if unknown := [name for name in masks if name not in matched]:
        raise InputError(f"{path.name}: no set has the micrograph {unknown[0]!r}")
    return {matched[name]: regions for name, regions in masks.items()}

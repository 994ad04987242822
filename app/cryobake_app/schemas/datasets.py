"""Datasets and their micrographs."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from cryobake.models import Options
from cryobake_app.schemas.common import FilePath, InPlace, Prose, Title, View, Visibility

Diameter = Annotated[float, Field(ge=1, le=10_000)]
PixelSize = Annotated[float, Field(ge=0.001, le=1000)]


class NewDataset(Options):
    name: Title
    particle_diameter_px: Diameter
    """Sets the defaults: a border of one diameter, and a radius of half of one."""
    pixel_size_angstrom: PixelSize | None = None
    """By default, what the micrographs' headers say."""
    description: Prose = ""
    visibility: Visibility = "private"


class DatasetChange(Options):
    name: Title | None = None
    particle_diameter_px: Diameter | None = None
    pixel_size_angstrom: PixelSize | None = None
    description: Prose | None = None
    visibility: Visibility | None = None


class DatasetView(View):
    id: str
    name: str
    description: str
    visibility: Visibility
    particle_diameter_px: float
    pixel_size_angstrom: float | None
    owner: str
    created_at: datetime
    micrographs: int
    pick_sets: int
    has_ctfs: bool
    hosts_bakeoff: bool
    can_contribute: bool
    """Whether the caller may add pick sets and run jobs."""
    can_manage: bool
    """Whether the caller may change its micrographs and settings, or delete it."""


class MicrographView(View):
    id: str
    name: str
    width: int
    height: int
    pixel_size_angstrom: float | None
    is_in_place: bool
    pair_id: str | None
    """The other exposure of its defocus pair, which is shown but never picked or scored."""


class MicrographUpload(Options):
    pair_of: FilePath | None = None
    """Makes it the other exposure of the micrograph with this name."""
    if_exists: Literal["replace", "refuse"] = "replace"
    """What to do if the dataset has a different image of this name."""


class MicrographsInPlace(InPlace):
    pattern: str = Field(default="*", min_length=1, max_length=200)
    """In a folder, take only the images whose paths match this, as in '*_doseweighted.mrc'."""


class Registered(View):
    """What registering a file or folder did."""

    added: int
    unchanged: int
    skipped: list[str]
    """Why each other file was left out. One that is still being written can be added later."""

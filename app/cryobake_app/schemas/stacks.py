"""Particle stacks."""

from datetime import datetime

from pydantic import Field

from cryobake.averaging.options import ParticleOptions
from cryobake.models import Options
from cryobake_app.schemas.common import FilePath, Name, Prose, View, Visibility

ANY_MICROSCOPE = ParticleOptions(
    phase_flipped=False, voltage_kv=300, cs_mm=2.7, amplitude_contrast=0.1
)
"""For checking the files alone. What they leave unsaid is up to each job."""


class NewStack(Options):
    name: Name


class StackUpload(Options):
    filename: FilePath
    """The file's own name: a stack, or an archive of a STAR or .cs file with its stacks."""


class StackChange(Options):
    name: Name | None = None
    description: Prose | None = None
    visibility: Visibility | None = None


class StackContents(View):
    """What a stack's files hold."""

    particle_file: str | None = None
    """The STAR file, .cs file or bare stack that jobs read by default."""
    particle_files: list[str] = Field(default_factory=list)
    """The STAR and .cs files among which a job can choose."""
    missing: list[str] = Field(default_factory=list)
    """Files that the particle file needs and that are not there yet."""
    problem: str | None = None
    """Why it cannot be used as it is."""
    particles: int | None = None
    classes: int | None = None
    box_px: int | None = None
    pixel_size_angstrom: float | None = None
    has_ctfs: bool | None = None


class StackView(View):
    id: str
    name: str
    description: str
    visibility: Visibility
    owner: str
    created_at: datetime
    is_in_place: bool
    contents: StackContents | None
    """In a list, null if the files have changed since they were last read."""
    can_contribute: bool
    can_manage: bool

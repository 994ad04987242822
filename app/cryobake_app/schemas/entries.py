"""Pick sets on a dataset."""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import Field

from cryobake.formats.import_report import ImportReport
from cryobake.formats.options import ReadOptions
from cryobake.models import Options
from cryobake_app.schemas.common import FilePath, InPlace, Name, Prose, View

FrameState: TypeAlias = Literal["fits", "unknown", "misfit", "corrected", "insisted"]


class EntryOptions(ReadOptions):
    """How a pick set is to be read and stored."""

    description: Prose | None = None
    """The method. A submission to a bakeoff needs one."""
    draft: bool = False
    """Keep it to yourself until you submit it."""
    reference: bool = False
    """Make it a reference for the dataset, which only those who manage the dataset may do."""
    hidden: bool = False
    """Make it a reference that nobody else can see."""
    if_exists: Literal["replace", "append", "refuse"] = "replace"
    """What becomes of your set of this name. Appending replaces only the micrographs that the new
    file has. A submission to a bakeoff is never changed: it gets a new version."""


class EntryUpload(EntryOptions):
    filename: FilePath
    """The file's own name. Its extension tells the format."""


class EntryInPlace(EntryOptions, InPlace):
    pass


class EntryChange(Options):
    name: Name | None = None
    description: Prose | None = None


class Role(Options):
    """The part that a pick set plays in its dataset."""

    reference: bool
    hidden: bool = False
    """Hiding a set also hides the jobs that read it and the sets that were made from it."""


class FrameDecision(Options):
    action: Literal["accept", "insist", "undo"]
    """accept applies the suggested correction, insist keeps the picks as they were uploaded, and
    undo takes either back."""


class FrameView(View):
    state: FrameState
    """A misfit is held out of every ranking until its owner decides."""
    message: str
    correction: str | None
    """The correction that is suggested or applied, in words."""


class EntryView(View):
    id: str
    dataset_id: str
    name: str
    description: str
    owner: str
    origin: str
    """upload, hand, or the kind of job that made it."""
    job_id: str | None
    created_at: datetime
    picks: int
    is_scored: bool
    is_draft: bool
    is_reference: bool
    is_hidden: bool
    series: str
    """The name under which a new version is uploaded."""
    version: int
    submitted_at: datetime | None
    """When it entered the dataset's bakeoff."""
    revision: int
    frame: FrameView
    can_edit: bool
    can_delete: bool


class OriginalView(View):
    id: str
    filename: str
    created_at: datetime


class EntryDetail(EntryView):
    report: ImportReport | None
    """How its last upload was read."""
    originals: list[OriginalView]


class ExportOptions(Options):
    format: Literal["star", "box", "tsv", "csv", "txt"] = "star"
    per_micrograph: bool = False
    """A zip with one file for each micrograph, as box and txt always are."""
    box_px: int | None = Field(default=None, ge=1, le=10_000)
    """The box size of .box files. The default is the particle's diameter."""
    min_score: float | None = None
    """Leave out picks that score below this."""

"""The kinds of job. Routes, forms and `cryobake remote run` are made from this table."""

from dataclasses import dataclass
from typing import Literal

from cryobake.averaging.classification.options import ClassifyOptions
from cryobake.averaging.extraction.options import ExtractOptions
from cryobake.averaging.options import AverageOptions
from cryobake.bakeoff.audit.options import AuditOptions, CleanOptions
from cryobake.bakeoff.options import ConsensusOptions, VerdictOptions
from cryobake.models import Options
from cryobake.picking.options import PickOptions
from cryobake_app.schemas import job_requests as requests


@dataclass(frozen=True)
class JobKind:
    """One kind. The module of `cryobake_worker.jobs` that has its name does the work."""

    summary: str
    on: Literal["datasets", "stacks"]
    route: str
    request: type[Options]
    options: type[Options]
    """The library's options, which the request must amount to."""
    least_sets: int = 0
    needs_images: bool = False


JOB_KINDS = {
    "comparison": JobKind(
        "Score pick sets against each other",
        "datasets",
        "comparisons",
        requests.ComparisonRequest,
        VerdictOptions,
        least_sets=2,
    ),
    "consensus": JobKind(
        "Merge pick sets into a new one",
        "datasets",
        "consensus",
        requests.ConsensusRequest,
        ConsensusOptions,
        least_sets=2,
    ),
    "picking": JobKind(
        "Pick particles into a new pick set",
        "datasets",
        "pickings",
        requests.PickingRequest,
        PickOptions,
        needs_images=True,
    ),
    "extraction": JobKind(
        "Cut a pick set's particles out into a new stack",
        "datasets",
        "extractions",
        requests.ExtractionRequest,
        ExtractOptions,
        needs_images=True,
    ),
    "audit": JobKind(
        "Judge pick sets by the signal in their picks",
        "datasets",
        "audits",
        requests.AuditRequest,
        AuditOptions,
        least_sets=1,
        needs_images=True,
    ),
    "cleaning": JobKind(
        "Save a pick set without its junk",
        "datasets",
        "cleanings",
        requests.CleaningRequest,
        CleanOptions,
        needs_images=True,
    ),
    "class-means": JobKind(
        "Compute robust class means",
        "stacks",
        "class-means",
        requests.ClassMeansRequest,
        AverageOptions,
    ),
    "classification": JobKind(
        "Align and classify particles, then average them",
        "stacks",
        "classifications",
        requests.ClassificationRequest,
        ClassifyOptions,
    ),
}

"""What starts each kind of job: the library's options, and what to run them on.

A diameter, radius, border or pixel size that is left out comes from the dataset.
"""

from typing import Annotated, Self

from pydantic import Field, model_validator

from cryobake.averaging.classification.options import ClassifyOptions
from cryobake.averaging.extraction.options import ExtractOptions
from cryobake.averaging.options import AverageOptions, ParticleOptions
from cryobake.bakeoff.audit.options import AuditOptions, CleanOptions
from cryobake.bakeoff.options import ConsensusOptions, VerdictOptions
from cryobake.models import Options
from cryobake.picking.options import PickOptions
from cryobake_app.schemas.common import FilePath, Name

Id = Annotated[str, Field(max_length=100)]
Length = Annotated[float | None, Field(gt=0, le=10_000)]


class OnSets(Options):
    sets: list[Name] | None = Field(default=None, max_length=1000)
    """The pick sets, by name. The default is all but drafts and hidden ones."""


class OnOneSet(Options):
    pick_set: Name
    """The pick set, by name."""


class NamesResult(Options):
    name: Name | None = None
    """What to call the result. A number is added if the name is taken."""


class TakesReferences(Options):
    references: Id | None = None
    """The id of a class-means job, or of a stack that is an MRC file of means or a 3D map."""


class OnStack(ParticleOptions):
    particle_file: FilePath | None = None
    """Which of the stack's files describes the particles. The default is the likeliest."""
    ctf_table: FilePath | None = None
    """Which file gives a bare stack's defocus groups. The default is the only table beside it."""


class ComparisonRequest(VerdictOptions, OnSets):
    border_px: float | None = Field(default=None, ge=0, le=10**6)  # type: ignore[assignment]
    """Picks nearer the edge than this are dropped. The default is the particle's diameter."""


class ConsensusRequest(ConsensusOptions, OnSets, NamesResult):
    pass


class PickingRequest(PickOptions, TakesReferences, NamesResult):
    diameter_px: Length = None  # type: ignore[assignment]
    """The particle's longest extent. The default is the dataset's."""
    examples: Name | None = None
    """A pick set to learn from, by name."""
    reference_scale: float | None = Field(default=None, ge=0.01, le=100)
    """The references' pixel size divided by the micrographs', if their files do not say."""
    model: Id | None = None
    """The id of an earlier picking job, to apply what it learnt."""

    @model_validator(mode="after")
    def _taught_once(self) -> Self:
        if self.model and (self.examples or self.references):
            raise ValueError("a model has been taught already: give no examples or references")
        return self


class ExtractionRequest(ExtractOptions, OnOneSet, NamesResult):
    @model_validator(mode="after")
    def _fits(self) -> Self:
        return self  # `ExtractOptions` checks, once the dataset has supplied the diameter


class AuditRequest(AuditOptions, OnSets):
    diameter_px: Length = None  # type: ignore[assignment]
    """The particle's longest extent. The default is the dataset's."""


class CleaningRequest(CleanOptions, OnOneSet, OnSets, NamesResult):
    diameter_px: Length = None  # type: ignore[assignment]
    """The particle's longest extent. The default is the dataset's."""


class ClassMeansRequest(AverageOptions, OnStack):
    pass


class ClassificationRequest(ClassifyOptions, AverageOptions, OnStack, TakesReferences):
    pass

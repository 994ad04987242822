"""What a truth set can say beyond its centres, as Zhu et al. (2004) wished it would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cryobake.arrays import Floats, Indices, Mask
from cryobake.bakeoff.matching import match_sets
from cryobake.bakeoff.options import Region
from cryobake.bakeoff.regions import in_regions
from cryobake.errors import InputError
from cryobake.picks import PickSet

Labels: TypeAlias = Sequence[str] | NDArray[np.str_] | NDArray[np.object_]
"""One label for each pick of the reference, in its order. "" stands for none."""

CONFIDENCES = ("certain", "probable", "unsure")


@dataclass(frozen=True, eq=False)
class Annotations:
    """Remarks on a reference set. Unsure picks and masked regions count neither way."""

    confidence: Labels | None = None
    """Each is one of `CONFIDENCES`, or blank."""
    particle_class: Labels | None = None
    """Such as "side" or "top"."""
    rejected: Mapping[str, PickSet] = field(default_factory=dict)
    """Candidates that were looked at and turned down, by reason."""
    masks: Mapping[str, Sequence[Region]] = field(default_factory=dict)
    """By micrograph."""

    def is_sure(self, reference: PickSet) -> Mask:
        """Say which of the reference's picks are not marked unsure."""
        confidence = labels_of(reference, self.confidence)
        if confidence is None:
            return np.ones(len(reference), dtype=bool)
        known = np.isin(confidence, ["", *CONFIDENCES])
        if not known.all():
            raise InputError(
                f"a confidence is {', '.join(CONFIDENCES)} or blank, not '{confidence[~known][0]}'"
            )
        return np.asarray(confidence != "unsure")

    def particles(self, reference: PickSet) -> PickSet:
        """Return the reference without its unsure picks."""
        return reference.where(self.is_sure(reference))

    def is_masked(self, picks: PickSet) -> Mask:
        """Say which picks of any set lie in a masked region."""
        masked = np.zeros(len(picks), dtype=bool)
        for micrograph, regions in self.masks.items():
            masked[picks.rows(micrograph)] = in_regions(picks.on(micrograph), regions)
        return masked

    def unsure_distance(self, reference: PickSet, test: PickSet, within_px: float) -> Floats:
        """Return each test pick's distance to the unsure pick that it marks, or infinity.

        It marks the reference's nearest pick, if that is `within_px`.
        """
        sure = self.is_sure(reference)
        if sure.all():
            return np.full(len(test), np.inf)
        nearest = match_sets(reference, test, radius_px=within_px, matching="nearest").test
        return np.where(nearest.matched & ~sure[nearest.partner], nearest.distance_px, np.inf)

    def reasons_for(self, picks: PickSet, radius_px: float) -> Indices:
        """Return the position in `rejected` of the candidate nearest each pick, or -1 for none."""
        reason, least_px = np.full(len(picks), -1), np.full(len(picks), np.inf)
        for position, candidates in enumerate(self.rejected.values()):
            side = match_sets(candidates, picks, radius_px=radius_px, matching="nearest").test
            nearer = side.matched & (side.distance_px < least_px)
            reason[nearer], least_px[nearer] = position, side.distance_px[nearer]
        return reason


def labels_of(reference: PickSet, labels: Labels | None) -> NDArray[np.str_] | None:
    """Return labels as an array, having checked that there is one for each pick."""
    if labels is None:
        return None
    if len(labels) != len(reference):
        raise InputError(f"there are {len(labels):,} labels for {len(reference):,} reference picks")
    return np.asarray(labels, dtype=np.str_)

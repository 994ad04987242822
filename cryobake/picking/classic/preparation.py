"""The filters that a field goes through before it is searched."""

from cryobake.arrays import Pixels
from cryobake.picking.field import Field
from cryobake.picking.filters import blur, flatten, whiten, z_scores

_FINEST_DIAMETERS = 1 / 40
"""The σ of the low-pass filter."""


def band_passed(field: Field) -> Pixels:
    """Remove what is much wider than the particle, and soften the finest noise."""
    flat = flatten(field.pixels, field.diameter_px / 2)
    return z_scores(blur(flat, _FINEST_DIAMETERS * field.diameter_px))


def whitened(field: Field) -> Pixels:
    """Level the field's power spectrum."""
    return z_scores(whiten(flatten(field.pixels, field.diameter_px)))

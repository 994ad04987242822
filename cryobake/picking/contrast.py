"""Whether particles are darker or brighter than their background."""

from collections.abc import Sequence

import numpy as np

from cryobake.arrays import Points
from cryobake.picking.field import Field
from cryobake.picking.filters import blur, flatten, z_scores
from cryobake.picking.peaks import cut_patches


def particle_sign(fields: Sequence[Field], examples: Sequence[Points]) -> int:
    """Return +1 if particles are bright and −1 if they are dark."""
    evidence = 0.0
    taught = any(len(xy) for xy in examples)
    for field, xy in zip(fields, examples, strict=True):
        flat = flatten(field.pixels, field.diameter_px)
        if taught:
            evidence += float(cut_patches(blur(flat, field.diameter_px / 4), xy, 1).sum())
        else:
            smooth = np.clip(z_scores(blur(flat, field.diameter_px / 10)), -3, 3)
            evidence += float(np.mean((smooth - smooth.mean()) ** 3))
    return 1 if evidence > 0 else -1

"""A field made ready for searching."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.special import ndtr

from cryobake.arrays import Mask, Pixels
from cryobake.picking.auto.exclusion import dead_areas, grow, morph, thick_areas
from cryobake.picking.auto.harmonics import DIAMETER
from cryobake.picking.filters import blur, radial_filter, radial_power

_CLIP = 5.0
_NOISE_FLOOR = 0.003


@dataclass(frozen=True, eq=False)
class Scene:
    """Three views of one field, all indexed [y, x]."""

    flat: Pixels
    """The field less its background, in robust standard deviations; 0 where excluded."""
    white: Pixels
    """The same with outliers clipped and a level spectrum, so that a unit filter gives z-scores."""
    open: Mask
    """Where a particle's centre may lie."""

    @cached_property
    def gain(self) -> Pixels:
        """What restores unit variance to a filter that hangs over the image's edge."""
        seen = [
            ndtr((np.minimum(i, i[::-1]) + 0.5) / (0.3 * DIAMETER))
            for i in map(np.arange, self.open.shape)
        ]
        return np.outer(*(share.astype(np.float32) ** -0.5 for share in seen))

    @cached_property
    def bulk(self) -> list[Pixels]:
        """Maps of peak density, mass, ringing and texture, and of peak density further out."""
        density = morph(blur(self.flat, DIAMETER / 10), cv2.MORPH_DILATE, 3 * DIAMETER // 8)
        return [
            density,
            morph(blur(self.flat, DIAMETER / 4), cv2.MORPH_DILATE, DIAMETER // 4),
            np.sqrt(blur(np.minimum(self.white, 0) ** 2, DIAMETER / 2)),
            np.sqrt(blur(np.minimum(self.flat**2, _CLIP**2), DIAMETER)),
            morph(density, cv2.MORPH_DILATE, 5 * DIAMETER // 8),
        ]


def prepare(pixels: Pixels) -> Scene:
    """Exclude what is not thin ice, then flatten and whiten the rest."""
    dead = dead_areas(pixels)
    if dead.all():
        return Scene(np.zeros_like(pixels), np.zeros_like(pixels), ~dead)
    filled = np.where(dead, _background(pixels, ~dead), pixels) if dead.any() else pixels
    usable = ~(dead | thick_areas(filled, dead))
    flat = _flatten(pixels, usable)
    white = _whiten(np.clip(flat, -_CLIP, _CLIP), usable.mean())
    return Scene(flat, white, ~grow(~usable, DIAMETER // 4))


def _flatten(pixels: Pixels, usable: Mask) -> Pixels:
    if not usable.any():
        return np.zeros_like(pixels)
    rough = pixels - _background(pixels, usable)
    spread = np.float32(np.quantile(np.abs(rough[usable][::7]), 0.68) or 1)
    # A second pass leaves out ice grains, which would otherwise be ringed by a false hollow.
    rough -= _background(rough, usable & (np.abs(rough) < 4 * spread))
    return np.asarray(rough * usable / spread, np.float32)


def _background(pixels: Pixels, usable: Mask) -> Pixels:
    weight = usable.astype(np.float32) + np.float32(1e-4)
    return blur(pixels * weight, DIAMETER) / blur(weight, DIAMETER)


def _whiten(flat: Pixels, share_used: float) -> Pixels:
    power = radial_power(flat, 32) / max(share_used, 0.01)
    # Filtered and denoised micrographs hold only artefacts at high frequency: leave those low.
    floor = _NOISE_FLOOR * power[4:12].mean() + 1e-12
    return radial_filter(flat, 1 / np.sqrt(np.maximum(power, floor)))

"""Looks for the frame in which a set agrees best with a witness.

Each of the eight ways to swap and mirror the axes is tried at the scales that the picks' extent
suggests. The witness finds the shift by itself.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from cryobake.arrays import Floats, Points
from cryobake.bakeoff.frames.correction import Correction, correct_frame
from cryobake.bakeoff.frames.witness import Peak, Witness
from cryobake.models import Shape

_REACH = 3.0  # in particle radii: half of a generous box
_CLEAR_LEAD = 2.0
_SCALE_GAIN = 2.5  # in standard deviations of a count
_SCALE_RANGE = 0.08
_MOST_SCALE_STEPS = 12
_BINNINGS = np.array([1.5, 2, 3, 4, 5, 6, 8, 10, 12, 16, 32])
_USUAL_SCALES = np.concatenate([[1], _BINNINGS, 1 / _BINNINGS])
_LEAST_HALF_BOX_PX = 8


@dataclass(frozen=True)
class FrameSearch:
    """One set before one witness."""

    witness: Witness
    shapes: Mapping[str, Shape] | None
    """The size of each of the set's micrographs, if known."""
    match_radius_px: float

    def as_it_lies(self) -> Correction | None:
        """Return the slight change, perhaps none, that makes the set fit; or None if none does."""
        now = self._peak(Correction())
        if not now.is_plain:
            return None
        shifted = self._centred(_shifted(Correction(), now.shift_px))
        settled = self._settled(shifted)
        # A scale fitted to a few pairs is noise, unless many more pairs agree after it.
        gain = self._peak(settled).strength - now.strength
        is_scaled = settled.scale != (1, 1) and gain > _SCALE_GAIN * np.sqrt(now.strength)
        return settled if is_scaled else self._tidied(shifted)

    def in_any_frame(self) -> Correction | None:
        """Return the correction after which the set fits far better than it does now, if any."""
        guesses = list(self._guesses())
        strengths = np.array([self._peak(guess).strength for guess in guesses])
        now = self._peak(Correction()).strength
        for best in np.argsort(-strengths, kind="stable")[:3]:
            correction = self._settled(guesses[best])
            peak = self._peak(correction)
            if peak.is_plain and peak.strength > _CLEAR_LEAD * now:
                return correction
        return None

    def _guesses(self) -> Iterator[Correction]:
        for swap in (False, True):
            own = self.witness.own_bounds[:, :: -1 if swap else 1]
            for scale, mirror_x, mirror_y in product(
                self._scales(own), (False, True), (False, True)
            ):
                # Both sets spread evenly over the micrograph, so their middles add up to its size.
                size = (self.witness.bounds + own * scale).mean(axis=0) + 1
                unknown = self.shapes is None and (mirror_x or mirror_y)
                yield Correction(
                    swap_axes=swap,
                    scale=tuple(scale.tolist()),
                    mirror_x=mirror_x,
                    mirror_y=mirror_y,
                    estimated_shape=Shape(*map(round, size.tolist())) if unknown else None,
                )

    def _scales(self, own: Points) -> list[Floats]:
        """Return (2,) factors: none, the usual binnings, and steps about the ratio of extents."""
        extent, own_extent = np.diff(self.witness.bounds, axis=0)[0], own[1] - own[0]
        if not (own_extent > 0).all():
            return [np.ones(2)]
        ratio = extent / own_extent
        mean = np.full(2, extent.sum() / own_extent.sum())
        usual = _USUAL_SCALES[np.abs(np.log(_USUAL_SCALES / mean[0])) < 0.35]
        step = max(self.witness.radius_px / extent.max(), _SCALE_RANGE / _MOST_SCALE_STEPS)
        steps = np.exp(step * np.arange(-(reach := int(_SCALE_RANGE / step)), reach + 1))
        stretched = abs(np.log(ratio[0] / ratio[1])) > 0.03
        centres = [mean, ratio] if stretched else [mean]
        return [np.full(2, s) for s in np.union1d(1, usual)] + [
            c * s for c in centres for s in steps
        ]

    def _moved(self, correction: Correction) -> Points:
        return correct_frame(self.witness.sample, correction, self.shapes).xy

    def _peak(self, correction: Correction) -> Peak:
        reach = np.full(2, _REACH * self.witness.radius_px)
        if correction.estimated_shape:
            doubt = 0.04 * np.diff(self.witness.bounds, axis=0)[0]
            reach += np.minimum(doubt, 4 * reach) * [correction.mirror_x, correction.mirror_y]
        return self.witness.locate(self._moved(correction), self.witness.sample.index, reach)

    def _settled(self, guess: Correction) -> Correction:
        """Fit a guess's scale and shift, and put them in the simplest terms that fit as well."""
        fitted = self._centred(guess)
        for _ in range(4):
            fitted = self._centred(self._rescaled(fitted, fitted.scale * self._stretch(fitted)))
        fitted = self._centred(self._rescaled(fitted, self._simplest(np.array(fitted.scale))))
        return self._tidied(fitted)

    def _centred(self, correction: Correction) -> Correction:
        return _shifted(correction, self._peak(correction).shift_px)

    def _stretch(self, correction: Correction) -> Floats:
        """Return the factors still wanting, from how the shift differs between two halves."""
        xy, micrograph = self._moved(correction), self.witness.sample.index
        reach, stretch = np.full(2, self.witness.radius_px), np.ones(2)
        for axis, along in enumerate(xy.T):
            far = along > np.median(along)
            if far.any():
                low, high = (
                    self.witness.locate(xy[half], micrograph[half], reach) for half in (~far, far)
                )
                apart = along[far].mean() - along[~far].mean()
                stretch[axis] += (high.shift_px - low.shift_px)[axis] / apart
        return np.clip(stretch, 0.95, 1.05)

    def _rescaled(self, correction: Correction, scale: Floats) -> Correction:
        """Change the scale, keeping the middle of the picks where it is."""
        scaled = correction.model_copy(update={"scale": tuple(scale.tolist())})
        return _shifted(scaled, (self._moved(correction) - self._moved(scaled)).mean(axis=0))

    def _simplest(self, scale: Floats) -> Floats:
        extent = np.diff(self.witness.bounds, axis=0)[0]
        usual = _USUAL_SCALES[np.abs(np.log(_USUAL_SCALES / scale.mean())).argmin()]
        for simple in usual, float(f"{np.average(scale, weights=extent**2):.5g}"):
            if (np.abs(scale / simple - 1) * extent <= self.witness.radius_px / 2).all():
                return np.full(2, simple)
        return np.array([float(f"{factor:.5g}") for factor in scale])

    def _tidied(self, correction: Correction) -> Correction:
        """Fold the shift into an estimated size, and drop it if a picker's bias explains it."""
        shift, shape = np.round(correction.shift_px), correction.estimated_shape
        if shape:
            folded = shift * [correction.mirror_x, correction.mirror_y]
            shape, shift = Shape(*map(int, (shape + folded).tolist())), shift - folded
        bare = correction.model_copy(update={"shift_px": (0.0, 0.0), "estimated_shape": shape})
        if bare == Correction():
            matters = self._is_corner(shift) or np.hypot(*shift) > 1.5 * self.witness.radius_px
        else:
            matters = np.hypot(*shift) > self.witness.radius_px / 4
        return _shifted(bare, shift) if matters else bare

    def _is_corner(self, shift_px: Floats) -> bool:
        """Say whether a shift is like that from a box's corner to its centre."""
        less, more = np.sort(np.abs(shift_px))
        radius_px = self.witness.radius_px
        least = max(_LEAST_HALF_BOX_PX, radius_px / 4, 0.45 * min(radius_px, self.match_radius_px))
        return bool(less >= least and less > 0.75 * more)


def _shifted(correction: Correction, by_px: Floats) -> Correction:
    return correction.model_copy(update={"shift_px": tuple((by_px + correction.shift_px).tolist())})

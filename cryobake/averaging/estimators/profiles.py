"""Rotational averages of a class's images, held on shells a third of a ring wide."""

from functools import lru_cache

import numpy as np

from cryobake.arrays import Floats, Indices, Pixels
from cryobake.averaging.band import Band, Terms
from cryobake.averaging.members import Members


class Profiles:
    """The round part of each of n images x with CTFs c."""

    def __init__(self, members: Members) -> None:
        self._shells, centred, self._first_shells = _shells(members.band)

        def reduce(_: slice, terms: Terms) -> Pixels:
            flat = terms.products.reshape(len(terms.products), -1)
            return np.stack([flat @ centred, terms.ctf_squares @ self._shells])

        self._products, self._ctf_squares = np.concatenate(list(members.map(reduce)), axis=1)
        self.transfer = self._ring_sums(self._ctf_squares) / members.band.rings.sizes
        """(n, rings) the mean of c²."""

    def power(self, weights: Pixels, precision: Pixels) -> Floats:
        """Return the round mean's summed power in each ring.

        `precision` is the (coefficients,) regularised denominator of the mean with these weights.
        """
        profile = weights @ self._products / (precision @ self._shells)
        return self._ring_sums(profile**2 * self._shells.sum(axis=0))

    def match_others(self, weights: Pixels, precision: Pixels) -> tuple[Floats, Floats]:
        """Return (n, rings) sums of <x, t> and |t|², where t is c times the others' round mean."""
        own = weights[:, None]
        others = weights @ self._products - own * self._products
        others /= precision @ self._shells - own * self._ctf_squares
        inner, template = self._products * others, self._ctf_squares * others**2
        return self._ring_sums(inner), self._ring_sums(template)

    def _ring_sums(self, values: Pixels) -> Floats:
        return np.add.reduceat(values, self._first_shells, axis=-1, dtype=float)


@lru_cache(maxsize=2)
def _shells(band: Band) -> tuple[Pixels, Pixels, Indices]:
    """Return the matrices that sum over shells, and each ring's first shell.

    The first is (coefficients, shells). The second takes real and imaginary parts, and moves the
    origin to the central pixel, about which a round image's spectrum is real.
    """
    thirds = np.rint(3 * np.hypot(*band.orders))
    _, first, shell = np.unique(thirds, return_index=True, return_inverse=True)
    shells = (np.eye(len(first))[shell] * band.rings.multiplicity[:, None]).astype(np.float32)
    phase = -2 * np.pi * band.orders.sum(axis=0)[:, None] * (band.side_px // 2) / band.side_px
    centred = np.concatenate([shells * np.cos(phase), shells * np.sin(phase)], dtype=np.float32)
    return shells, centred, np.unique(band.rings.ring[first], return_index=True)[1]

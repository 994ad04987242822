"""Chooses among the user's references, and makes them look as the particles do."""

import numpy as np

from cryobake.arrays import Pixels
from cryobake.averaging.fourier import power, rings_of, soft_disc, to_images, to_spectra
from cryobake.picking.classic.views import Aligned
from cryobake.picking.classic.windows import TURNS, as_rows, normalised, rotations

_WORTHWHILE = 0.005


def representatives(views: Pixels, windows: Pixels, most: int) -> Pixels:
    """Choose at most `most` of the views, so that every window is like some turn of one of them.

    They are taken one by one, until the next would add next to nothing.
    """
    products = as_rows(rotations(views)) @ as_rows(normalised(windows)).T
    likeness = products.reshape(len(views), TURNS, -1).max(axis=1).clip(0) ** 2
    chosen = [int(likeness.sum(axis=1).argmax())]
    while len(chosen) < most:
        so_far = likeness[chosen].max(axis=0)
        gains = (likeness - so_far).clip(0).sum(axis=1)
        if gains.max() <= _WORTHWHILE * so_far.sum():
            break
        chosen.append(int(gains.argmax()))
    return views[chosen]


def as_imaged(views: Pixels, aligned: Aligned) -> Pixels:
    """Filter views as the microscope and the picker have filtered the windows aligned to them.

    The gain of each ring is fitted by least squares, so no defocus need be known.
    """
    side = views.shape[-1]
    rings, inside = rings_of(side), soft_disc(side, side / 2 - 2, 3)
    used = np.unique(aligned.view)
    sums = np.array([aligned.windows[aligned.view == view].sum(axis=0) for view in used])
    spectra = to_spectra(views)
    cross = (to_spectra(sums * inside) * spectra[used].conj()).real.sum(axis=0)
    own = rings.mean(power(spectra[aligned.view]).sum(axis=0).ravel())
    gain = rings.mean(cross.ravel()) / (own + 1e-4 * own.max())
    return normalised(to_images(spectra * gain[rings.ring].reshape(side, -1)))

import numpy as np
import pytest

from cryobake.averaging.band import low_band, whole_band
from cryobake.averaging.fourier import power, rings_of, to_images, to_spectra


@pytest.mark.parametrize("box", [2, 3, 4, 7, 32, 65, 100])
def test_spectra_equal_numpys_and_obey_parseval(box):
    images = np.random.default_rng(box).standard_normal((3, box, box), dtype=np.float32)
    spectra = to_spectra(images)
    np.testing.assert_allclose(spectra, np.fft.rfft2(images), atol=1e-5 * box)
    np.testing.assert_allclose(to_images(spectra), images, atol=1e-5)
    energy = rings_of(box).total(power(spectra[0]).ravel()).sum() / box**2
    assert energy == pytest.approx((images[0] ** 2).sum(), rel=1e-5)


@pytest.mark.parametrize("band", [low_band(33), low_band(200), whole_band(16), whole_band(17)])
def test_a_bands_ring_sums_count_each_coefficient_and_its_conjugate(band):
    values = np.random.default_rng(0).random((2, len(band.index)), dtype=np.float32)
    expected = [band.rings.total(row) for row in values]
    np.testing.assert_allclose(band.ring_sums(values), expected, rtol=1e-5)

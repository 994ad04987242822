import itertools
from dataclasses import replace

import numpy as np
import pytest

from cryobake.averaging.conventions import settle_alignment_signs, settle_phase_flipping
from tests.support.class_means import filtered, posed


@pytest.fixture(scope="module")
def particles():
    return posed(200, 48, snr=0.1, outlier_fraction=0.1, astigmatism_angstrom=500).particles


@pytest.mark.parametrize("flipped", [False, True])
def test_phase_flipping_is_read_from_the_data_unless_stated(particles, flipped):
    if flipped:
        particles = replace(particles, images=filtered(particles, "phase_flipped").images)
    settled = settle_phase_flipping(particles, None)
    assert (settled.ctfs.phase_flipped == flipped).all()
    assert settled.notes[0].startswith(f"The images are {'not ' * (not flipped)}phase-flipped")
    assert (settle_phase_flipping(particles, not flipped).ctfs.phase_flipped != flipped).all()


def test_wrong_defoci_are_not_taken_for_flipping(particles):
    wrong = 2.5 * particles.ctfs.defocus_angstrom[::-1]
    ctfs = replace(particles.ctfs, defocus_u_angstrom=wrong, defocus_v_angstrom=wrong)
    settled = settle_phase_flipping(replace(particles, ctfs=ctfs), None)
    assert not settled.ctfs.phase_flipped.any()
    assert "check the defocus estimates" in settled.notes[0]


def test_one_defocus_cannot_tell():
    particles = posed(defoci_angstrom=[20_000], astigmatism_angstrom=0).particles
    assert "cannot tell" in settle_phase_flipping(particles, None).notes[0]


@pytest.mark.parametrize(("turn", "move", "order"), list(itertools.product((1, -1), repeat=3)))
def test_signs_and_order_of_alignments_are_recovered(particles, turn, move, order):
    psi_deg, origin_px = turn * particles.psi_deg, move * particles.origin_px[:, ::order]
    settled = settle_alignment_signs(replace(particles, psi_deg=psi_deg, origin_px=origin_px))
    np.testing.assert_array_equal(settled.psi_deg, particles.psi_deg)
    np.testing.assert_array_equal(settled.origin_px, particles.origin_px)
    assert settled.notes[0].startswith("Read with") == (-1 in (turn, move, order))

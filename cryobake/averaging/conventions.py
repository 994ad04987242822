"""Settles on the data what particle files cannot tell: phase flipping, and cryoSPARC's signs.

Under the right reading the images of a class agree with each other best. The usual reading stands
unless another beats it clearly.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cryobake.arrays import Floats, Indices, Pixels
from cryobake.averaging.band import Band, low_band
from cryobake.averaging.particles import Particles
from cryobake.averaging.wiener import TINY, divide, signal_power

_SAMPLE = 400
_MOST_PIXELS = 2**25
_CLEAR_SIGMAS = 4.0
_FLIP_RESOLUTION_ANGSTROM = 12.0  # well past the first zero of any usual CTF


def settle_phase_flipping(particles: Particles, stated: bool | None) -> Particles:
    """Return the particles marked as phase-flipped or not: as `stated`, or as the data show."""
    ctfs = particles.ctfs
    if ctfs is None or particles.pixel_size_angstrom is None or ctfs.premultiplied.all():
        return particles
    if stated is None and ctfs.phase_flipped.any():
        return _noted(particles, "The files mark images as phase-flipped.")
    readings = [
        replace(particles, ctfs=replace(ctfs, phase_flipped=~ctfs.premultiplied & flipped))
        for flipped in (False, True)
    ]
    if stated is not None:
        return readings[stated]
    width_angstrom = particles.box_px * particles.pixel_size_angstrom
    rings = int(np.clip(width_angstrom / _FLIP_RESOLUTION_ANGSTROM, 32, 96))
    plain, flipped = readings
    band = low_band(particles.box_px, rings)
    over_plain, over_none = -_advantages([flipped, plain, replace(particles, ctfs=None)], band)
    if abs(over_plain) < _CLEAR_SIGMAS:
        return _noted(plain, "Assumed not phase-flipped: the data cannot tell.")
    # Wrong defoci also favour |CTF|, which merely leaves the phases alone. So does no CTF at all.
    if over_plain > 0 > over_none:
        note = (
            "Assumed not phase-flipped. The images agree better with no CTF than with the listed "
            "ones, flipped or not: check the defocus estimates."
        )
        return _noted(plain, note)
    verdict = "phase-flipped" if over_plain > 0 else "not phase-flipped"
    note = (
        f"The images are {verdict}: they agree better so, by {abs(over_plain):.0f} standard errors."
    )
    return _noted(flipped if over_plain > 0 else plain, note)


def settle_alignment_signs(particles: Particles) -> Particles:
    """Return the particles with the signs and order of angle and shift that fit the data."""
    if not (particles.psi_deg.any() or particles.origin_px.any()):
        return particles
    choices = list(itertools.product((1, -1), (1, -1), (1, -1)))
    readings = [
        replace(
            particles,
            psi_deg=turn * particles.psi_deg,
            origin_px=move * particles.origin_px[:, ::order],
        )
        for turn, move, order in choices
    ]
    sigmas = _advantages(readings, low_band(particles.box_px), best_only=True)
    if sigmas.max() < _CLEAR_SIGMAS:
        note = "Poses and shifts are read as pyem reads them: no other sign or order fits better."
        return _noted(particles, note)
    best = int(sigmas.argmax()) + 1
    words = ("poses negated", "shifts negated", "shifts as (y, x)")
    changed = " and ".join(
        word for word, sign in zip(words, choices[best], strict=True) if sign < 0
    )
    note = (
        f"Read with {changed}: the images agree better so, by {sigmas.max():.0f} standard errors."
    )
    return _noted(readings[best], note)


def _noted(particles: Particles, note: str) -> Particles:
    return replace(particles, notes=(*particles.notes, note))


def _advantages(readings: Sequence[Particles], band: Band, *, best_only: bool = False) -> Floats:
    """Return by how many standard errors each later reading beats the first.

    With `best_only`, all but the one that agrees best get 0.
    """
    gains = [np.zeros((len(readings), 1))]
    for rows in _sample(readings[0]):
        chosen = readings[0][rows]
        images = np.concatenate([band.shrink(chosen.load(batch)) for batch in chosen.batches()])
        gains.append(np.stack([_agreement(reading[rows], images, band) for reading in readings]))
    scores = np.concatenate(gains, axis=1)
    differences = scores[1:] - scores[0]
    totals = differences.sum(axis=1)
    # An image's score depends on all the others, which doubles the variance of the total. The
    # floor keeps rounding errors from deciding between readings that are the same.
    errors = np.sqrt(2 * (differences**2).sum(axis=1)) + 1e-4 * np.abs(scores[0]).sum() + TINY
    return np.asarray(totals / errors * (totals == totals.max() if best_only else 1))


def _sample(particles: Particles) -> list[Indices]:
    """Return rows from the largest classes, spread over each so as to span its defoci."""
    room = min(_SAMPLE, max(32, _MOST_PIXELS // particles.box_px**2))
    most, samples = room // 2, []
    for rows in sorted(particles.members().values(), key=len, reverse=True):
        if (count := min(len(rows), most, room)) < 2:
            break
        samples.append(rows[np.linspace(0, len(rows) - 1, count).astype(np.int64)])
        room -= count
    return samples


def _agreement(particles: Particles, images: Pixels, band: Band) -> Floats:
    """Return each whitened image's inner product with the Wiener mean of the others."""
    (products, ctf_squares), power, _ = band.measure(particles, images)
    usable, rings = power.any(axis=1), band.rings
    if usable.sum() < 2:
        return np.zeros(len(particles))
    level = np.median(power[usable], axis=0) / rings.sizes
    level = np.maximum(level, 1e-4 * level.max())
    products *= divide(np.ones(1), np.sqrt(power @ (1 / level))).astype(np.float32)[:, None, None]
    products *= np.sqrt(rings.sizes.sum() / level)[rings.ring].astype(np.float32)
    total, denominator = products.sum(axis=0), ctf_squares.sum(axis=0, dtype=float)
    signal = signal_power((total**2).sum(axis=0), denominator, np.ones(len(level)), rings)
    metric = (rings.multiplicity / (denominator + 1 / signal[rings.ring])).astype(np.float32)
    return np.asarray(np.einsum("ipk,ipk->ik", products, total - products) @ metric, dtype=float)

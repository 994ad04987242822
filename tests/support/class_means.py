"""Simulated stacks and measures for the tests of class means."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from cryobake import AverageOptions, average
from cryobake.averaging.fourier import low_pass, radii_px, to_images, to_spectra
from cryobake.simulation.particles import Design, Specimen, simulate_particles

METHODS = ("w-estimator", "mixture", "mean", "cc")

phantom = cache(Specimen.phantom)


def simulated(count=60, box_px=32, views=1, seed=0, **design):
    design = {"snr": 0.5, "pixel_size_angstrom": 4.0} | design
    return simulate_particles(phantom(box_px, views), Design(count, **design), seed)


def posed(count=80, box_px=32, views=2, **design):
    """A stack in which every alignment and CTF convention matters."""
    poses = {"turned": True, "max_shift_px": 2, "astigmatism_angstrom": 8000}
    return simulated(count, box_px, views, **poses | design)


def averaged(particles, method="w-estimator", **options):
    return average(particles, AverageOptions(method=method, **options))


def filtered(particles, flag):
    """Phase-flip or premultiply the raw images, and set that flag of their CTFs."""
    ctf = particles.ctfs.on_grid(particles.images.shape[1:], particles.pixel_size_angstrom)
    images = to_images(to_spectra(particles.load()) * (np.sign(ctf) if "flip" in flag else ctf))
    ctfs = replace(particles.ctfs, **{flag: np.ones(len(particles), bool)})
    return replace(particles, images=images, ctfs=ctfs)


def correlations(images, others, radius=0.4, cutoff_per_px=None):
    """Correlate two stacks, image by image, within a radius given in boxes."""
    if cutoff_per_px:
        images, others = low_pass(images, cutoff_per_px), low_pass(others, cutoff_per_px)
    inside = radii_px(images.shape[-1]) <= radius * images.shape[-1]
    pairs = zip(images, others, strict=True)
    return np.array([np.corrcoef(one[inside], other[inside])[0, 1] for one, other in pairs])


def unaligned(count=2000, views=10, seed=0):
    """Particles of 64² at SNR 0.1, with random psi, shifts and defocus."""
    return simulated(count, 64, views, seed, snr=0.1, turned=True, max_shift_px=4)


def right_share(found, true):
    """Return the share of particles in the right class, with classes paired one to one."""
    table = np.zeros((found.max() + 1, true.max() + 1))
    np.add.at(table, (found, true), 1)
    return table[linear_sum_assignment(-table)].sum() / len(true)

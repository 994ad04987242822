"""Simulated micrographs of varied specimens, made without any of the library's own physics."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from cryobake.formats.mrc import write_mrc
from cryobake.picks import PickSet


def beads(kind):
    """Return (n, 3) points that fill a particle whose longest extent is 1."""
    rng = np.random.default_rng(7)
    x, y, z = points = rng.uniform(-0.5, 0.5, (3, 40_000))
    radius, off_axis = np.linalg.norm(points, axis=0), np.hypot(x, y)
    inside = {
        "lumpy": cdist(points.T, rng.uniform(-0.25, 0.25, (9, 3))).min(axis=1) < 0.17,
        "ball": radius < 0.5,
        "shell": (radius < 0.5) & (radius > 0.38),
        "rod": (off_axis < 0.15) & (radius < 0.5),
        "torus": np.hypot(off_axis - 0.36, z) < 0.14,
        "barrel": (off_axis < 0.32) & (off_axis > 0.18) & (np.abs(z) < 0.42),
    }[kind]
    return points.T[inside][:2500]


@dataclass(frozen=True)
class Specimen:
    kind: str = "lumpy"
    diameter_px: float = 32
    side_px: int = 512
    coverage: float = 0.25
    """The share of the field under the particles' circles."""
    snr: float = 10.0
    """A particle's norm over the noise's σ: the z-score that a perfect template would reach."""
    ice_grains: int = 0
    carbon: bool = False
    bright: bool = False
    diameter_angstrom: float = 180.0

    def write(self, folder, count, seed=0, points=None):
        """Write micrographs, and return their paths by name and the true centres."""
        folder.mkdir(parents=True, exist_ok=True)
        points = beads(self.kind) if points is None else points
        paths, truth = {}, {}
        for index in range(count):
            name = f"mic_{index:03d}"
            image, truth[name] = self.image(points, np.random.default_rng([seed, index]))
            paths[name] = folder / f"{name}.mrc"
            write_mrc(paths[name], image, None)
        return paths, PickSet.from_arrays(truth)

    def carbon_depth_px(self, x, y):
        """How far a point is inside the carbon, which lies past the arc of a hole."""
        return np.hypot(x + 0.2 * self.side_px, y - 0.3 * self.side_px) - 1.05 * self.side_px

    def image(self, points, rng):
        side, diameter = self.side_px, self.diameter_px
        spots = self._scatter(rng)
        grains, centres = spots[: self.ice_grains], spots[self.ice_grains :]
        if self.carbon:
            centres = centres[self.carbon_depth_px(*centres.T) < -diameter / 2]
        density = np.zeros((side, side), np.float32)
        for centre in centres:
            flat = Rotation.random(rng=rng).apply(points)[:, :2] * diameter + centre
            x, y = np.rint(flat).astype(int).clip(0, side - 1).T
            np.add.at(density, (y, x), np.float32(rng.uniform(0.8, 1.2)))
        density = ndimage.gaussian_filter(density, diameter / 40)
        ctf = self._ctf(rng.uniform(12_000, 28_000))
        energy = np.sum(fft.irfft2(fft.rfft2(density) * ctf) ** 2) / max(len(centres), 1)
        density *= self.snr / np.sqrt(energy or 1)
        density += self._junk(grains, np.quantile(density, 0.995), rng)
        density += rng.standard_normal(density.shape, np.float32) * 0.7  # the ice's own grain
        image = rng.standard_normal(density.shape, np.float32) * 0.9
        image -= fft.irfft2(fft.rfft2(density) * ctf)
        image += np.linspace(0, rng.normal(0, 0.5), side, dtype=np.float32)
        return (-image if self.bright else image) + 20, centres

    def _scatter(self, rng):
        diameter = self.diameter_px
        wanted = self.ice_grains + self.coverage * (self.side_px / diameter) ** 2 * 4 / np.pi
        spots = np.empty((0, 2))
        for spot in rng.uniform(diameter / 2, self.side_px - diameter / 2, (int(30 * wanted), 2)):
            room = np.where(np.arange(len(spots)) < self.ice_grains, 1.6, 0.9) * diameter
            if len(spots) < wanted and np.all(np.hypot(*(spots - spot).T) > room):
                spots = np.vstack([spots, spot])
        return spots

    def _junk(self, grains, particle_peak, rng):
        y, x = np.ogrid[: self.side_px, : self.side_px]
        junk = np.zeros((self.side_px, self.side_px), np.float32)
        for centre in grains:
            radius = rng.uniform(0.25, 1.1) * self.diameter_px
            depth = np.clip(1 - ((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / radius**2, 0, 1)
            junk += rng.uniform(2.5, 6) * particle_peak * np.sqrt(depth)
        if self.carbon:
            grain = ndimage.gaussian_filter(rng.normal(size=junk.shape), self.diameter_px / 12)
            film = particle_peak * (2 + 0.25 * grain / grain.std())
            junk += film * (self.carbon_depth_px(x, y) > 0)
        return junk

    def _ctf(self, defocus_angstrom):
        """At 300 kV, with the loss of electrons that thick matter causes at low frequency."""
        pixel_size = self.diameter_angstrom / self.diameter_px
        s2 = fft.fftfreq(self.side_px, pixel_size)[:, None] ** 2
        s2 = s2 + fft.rfftfreq(self.side_px, pixel_size) ** 2
        phase = np.pi * 0.0197 * defocus_angstrom * s2
        return ((np.sin(phase) + 0.15 * np.cos(phase)) * np.exp(-50 * s2)).astype(np.float32)


def hits(truth, picks, radius_px, names=None):
    """Return the numbers of one-to-one matches, of true particles and of picks."""
    counts = np.zeros(3, int)
    for name in picks.micrographs if names is None else names:
        close = csr_array(cdist(truth.on(name), picks.on(name)) <= radius_px)
        counts += (np.sum(maximum_bipartite_matching(close) >= 0), *close.shape)
    return counts


def f1(truth, picks, radius_px, names=None):
    matched, true, picked = hits(truth, picks, radius_px, names)
    return 2 * matched / (true + picked)

"""Cuts small images of picks, on one grey scale and at one size for every diameter."""

from dataclasses import dataclass

import cv2
import numpy as np

from cryobake.arrays import Pixels, Points
from cryobake.averaging.extraction.boxes import cut, rescale
from cryobake.averaging.extraction.sources import Source, Sources
from cryobake.averaging.particles import Particles
from cryobake.formats.micrographs import read_micrograph
from cryobake.parallel import thread_map
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent

_BOX_DIAMETERS = 1.8
_STORED_DIAMETER_PX = 34
_AT_ONCE = 256


@dataclass(frozen=True)
class Cutter:
    """Turns picks into particles, whose matter is white if it is dark on the micrographs."""

    sources: Sources
    picked_diameter_px: float

    @property
    def binning(self) -> int:
        """How many micrograph pixels are averaged, each way, before boxes are cut."""
        return max(1, int(self.picked_diameter_px / (1.2 * _STORED_DIAMETER_PX)))

    @property
    def cut_px(self) -> int:
        """The side of a box on the binned micrograph."""
        return 2 * round(_BOX_DIAMETERS * self.picked_diameter_px / self.binning / 2)

    @property
    def box_px(self) -> int:
        """The side of an image."""
        return min(self.cut_px, 2 * round(_BOX_DIAMETERS * _STORED_DIAMETER_PX / 2))

    @property
    def shrink(self) -> float:
        """The number of micrograph pixels along one of an image's."""
        return self.binning * self.cut_px / self.box_px

    @property
    def diameter_px(self) -> float:
        """The particle's diameter in an image."""
        return self.picked_diameter_px / self.shrink

    def particles(self, picks: PickSet, progress: Progress = silent) -> Particles:
        """Return the images of picks, in their order. All must lie on the sources."""
        by_name = {source.name: source for source in self.sources.found}
        used = [by_name[name] for name, xy in picks.items() if len(xy)]
        images = np.empty((len(picks), self.box_px, self.box_px), np.float32)

        def fill(source: Source) -> None:
            self._cut(source, picks.on(source.name), images[picks.rows(source.name)])

        list(thread_map(fill, used, progress, "Reading micrographs"))
        table, size = self.sources.ctfs, self.sources.found[0].pixel_size_angstrom
        rows = np.repeat([s.ctf_row for s in used], [len(picks.on(s.name)) for s in used])
        return Particles.of(
            images,
            ctfs=table.ctfs[rows.astype(np.int64)] if table else None,
            pixel_size_angstrom=size and size * self.shrink,
        )

    def _cut(self, source: Source, xy: Points, images: Pixels) -> None:
        pixels = self._levelled(read_micrograph(source.path, self.binning))
        centres = np.rint((xy + 0.5) / self.binning - 0.5)
        # Beyond the edge there is nothing: repeating the last pixels would draw streaks.
        margin = self.cut_px // 2
        pixels = np.pad(pixels, margin)
        for start in range(0, len(xy), _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            images[rows] = -rescale(cut(pixels, centres[rows] + margin, self.cut_px), self.box_px)

    def _levelled(self, pixels: Pixels) -> Pixels:
        """Remove what varies over many diameters, and divide by the spread of what is left."""
        pixels -= np.median(pixels[::7, ::7])
        height, width = pixels.shape
        step = self.picked_diameter_px / self.binning / 2
        size = (max(1, round(width / step)), max(1, round(height / step)))
        coarse = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        pixels -= cv2.resize(cv2.GaussianBlur(coarse, (0, 0), 4), (width, height))
        spread = np.abs(pixels[::3, ::3])
        typical = np.median(spread) or spread.mean()
        return np.clip(pixels / typical, -50, 50) if typical else pixels

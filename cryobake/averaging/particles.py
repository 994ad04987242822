"""Particle images with what is known of each: class, alignment and CTF."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cryobake.arrays import Floats, Indices, Mask, Pixels
from cryobake.averaging.alignment import align
from cryobake.averaging.ctf import Ctfs
from cryobake.errors import InputError
from cryobake.formats.stacks import Stacks

_BATCH_PIXELS = 2**18


class Source(Protocol):
    """The file that particles were read from, kept so that it can be handed back intact."""

    @property
    def path(self) -> Path:
        """Where it was read from."""

    def write(self, stem: Path, rows: Indices) -> Path:
        """Write the chosen rows in the file's own format, and return `stem` with its extension."""


@dataclass(frozen=True)
class Particles:
    """n particles. Images on disk are read only when `load` asks for them.

    `dataclasses.replace` gives the same images other classes or alignments.
    """

    images: Stacks | NDArray[Any]
    """(n, box, box), in memory or on disk."""
    classes: Indices
    """(n,) class numbers."""
    psi_deg: Floats
    """(n,) in-plane angles; `cryobake.averaging.alignment` gives the convention."""
    origin_px: Floats
    """(n, 2) shifts as (x, y)."""
    ctfs: Ctfs | None = None
    """The CTFs of the raw images. None stands for one unknown CTF, which is left uncorrected."""
    pixel_size_angstrom: float | None = None
    micrographs: NDArray[Any] | None = None
    """(n,) the name of each particle's micrograph."""
    source: Source | None = None
    source_rows: Indices | None = None
    """(n,) each particle's row in `source`."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading, as sentences."""

    def __post_init__(self) -> None:
        shape = self.images.shape
        if len(shape) != 3 or shape[1] != shape[2]:
            raise InputError(f"particle images must have the shape (n, box, box), not {shape}")
        for name in ("classes", "psi_deg", "origin_px", "ctfs", "micrographs"):
            values = getattr(self, name)
            if values is not None and len(values) != shape[0]:
                raise InputError(f"{name} has {len(values):,} rows for {shape[0]:,} images")
        if self.ctfs is not None and not self.pixel_size_angstrom:
            raise InputError("CTFs cannot be used without the pixel size")

    @classmethod
    def of(
        cls,
        images: Stacks | NDArray[Any],
        *,
        classes: ArrayLike = 1,
        psi_deg: ArrayLike = 0.0,
        origin_px: ArrayLike = 0.0,
        **others: Any,
    ) -> Self:
        """Build from (n, box, box) images. By default they are aligned, and all of class 1."""
        count = images.shape[0]
        return cls(
            images,
            np.broadcast_to(classes, count).astype(np.int64),
            np.broadcast_to(psi_deg, count).astype(float),
            np.broadcast_to(origin_px, (count, 2)).astype(float),
            **others,
        )

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: Indices | Mask | slice) -> Self:
        return replace(
            self,
            images=self.images[rows],
            classes=self.classes[rows],
            psi_deg=self.psi_deg[rows],
            origin_px=self.origin_px[rows],
            ctfs=None if self.ctfs is None else self.ctfs[rows],
            micrographs=None if self.micrographs is None else self.micrographs[rows],
            source_rows=None if self.source_rows is None else self.source_rows[rows],
        )

    @property
    def box_px(self) -> int:
        """The side of an image."""
        return int(self.images.shape[-1])

    def members(self) -> dict[int, Indices]:
        """Return the rows of each occupied class, in ascending class number."""
        order = np.argsort(self.classes, kind="stable")
        numbers, starts = np.unique(self.classes[order], return_index=True)
        return dict(zip(numbers.tolist(), np.split(order, starts)[1:], strict=True))

    def batches(self) -> list[slice]:
        """Split the rows into runs whose images fit the processor's cache."""
        step = max(8, _BATCH_PIXELS // self.box_px**2)
        return [slice(start, start + step) for start in range(0, len(self), step)]

    def load(self, rows: Indices | slice = slice(None)) -> Pixels:
        """Return a copy of the raw images of some rows, as (rows, box, box)."""
        images = self.images[rows]
        return (
            images.read() if isinstance(images, Stacks) else np.array(images, np.float32, order="C")
        )

    def load_aligned(self, rows: Indices | slice = slice(None)) -> Pixels:
        """Return the images of some rows with their alignments applied."""
        psi_deg, origin_px = self.psi_deg[rows], self.origin_px[rows]
        images = self.load(rows)
        return align(images, psi_deg, origin_px) if psi_deg.any() or origin_px.any() else images

"""The pick formats that can be read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from cryobake.formats.coordinates import box, cbox, cryosparc, eman2, relion, spider, text, xmipp
from cryobake.formats.coordinates.found import FilePicks, Listing
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots


class Format(Protocol):
    """What a format's module has."""

    @property
    def NEEDS(self) -> str:  # noqa: N802
        """What a file lacks if `read` finds no picks in it, to follow "it has no"."""

    def accepts(self, file: Path) -> bool:
        """Say whether the file is this format's to read."""

    def read(
        self, files: Sequence[Path], options: ReadOptions, roots: Roots
    ) -> Iterator[FilePicks | Listing]:
        """Read many files at once, yielding nothing for those that are not pick files."""


FORMATS: tuple[Format, ...] = (relion, cbox, box, cryosparc, xmipp, eman2, spider, text)
"""The first that accepts a file reads it."""

"""What a picker's module provides, and what it is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple, Protocol, TypeAlias, cast

from numpy.typing import NDArray

from cryobake.arrays import Pixels, Points
from cryobake.picking.field import Field
from cryobake.picking.options import PickOptions
from cryobake.picking.peaks import Peaks
from cryobake.picking.table import PICKERS
from cryobake.progress import Progress

Arrays: TypeAlias = Mapping[str, NDArray[Any]]
"""All that a picker has learnt: named arrays of finite numbers."""


class References(NamedTuple):
    """Class means or a 3D map of the particle, which is bright and centred in them."""

    pixels: Pixels
    """(means, side, side), or (side, side, side) for a map."""
    is_map: bool
    scale: float = 1.0
    """Micrograph pixels per pixel of these. In a `Lesson`, field pixels per pixel of these."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a picker is taught from. Particles are bright, and lengths are in field pixels."""

    options: PickOptions
    fields: Sequence[Field]
    """A sample of the micrographs, with those that have examples first."""
    examples: Sequence[Points]
    """Each field's (n, 2) example centres. There may be none, and they may be incomplete."""
    references: References | None

    @property
    def diameter_px(self) -> int:
        """The particle's diameter in the fields."""
        return self.fields[0].diameter_px

    @property
    def has_examples(self) -> bool:
        """Whether any field has an example."""
        return any(len(xy) for xy in self.examples)


class Learnt(NamedTuple):
    """The outcome of teaching."""

    arrays: Arrays
    threshold: float
    """The lowest score that counts as a particle."""


class Method(Protocol):
    """A picker's module."""

    def teach(self, lesson: Lesson, progress: Progress) -> Learnt:
        """Learn whatever `find` needs."""

    def find(self, field: Field, arrays: Arrays) -> Peaks:
        """Return separate, scored candidates, with those below the threshold still among them."""


def method_named(name: str) -> Method:
    """Import the picker that `PICKERS` lists under `name`."""
    return cast(Method, import_module(PICKERS[name].module))

"""The frame check on the command line: its flags, and what a command does with a misfit."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cryobake.errors import InputError
from cryobake.models import Shape
from cryobake_app.cli.console import note
from cryobake_app.cli.micrographs import find_micrographs
from cryobake_app.cli.options import Command

if TYPE_CHECKING:
    from cryobake.bakeoff.frames.correction import Correction
    from cryobake.formats.pick_files import PickImport

_SHAPE = re.compile(r"\s*([1-9]\d{0,6})\s*(?:[x×,]\s*([1-9]\d{0,6})\s*)?", re.IGNORECASE)
_WAYS_ON = "Give --fix-frames to apply the correction, or --keep-frames to use the picks as given."


@dataclass(frozen=True)
class Framed:
    """Sets that are ready for use."""

    imports: dict[str, "PickImport"]
    shapes: dict[str, Shape]
    """The sizes that are known, under the sets' names for the micrographs."""
    corrections: dict[str, "Correction"]
    """What was done to each set that was in another frame."""


@dataclass(frozen=True)
class Frames:
    """What the user said about the micrographs, and about sets in another frame."""

    fix: bool = False
    keep: bool = False
    shape: Shape | None = None
    images: Sequence[Path] = ()

    def settle(
        self, imports: Mapping[str, "PickImport"], radius_px: float, reference: str | None = None
    ) -> Framed:
        """Check the sets' frames, and correct the misfits or stop at them."""
        from cryobake.bakeoff.frames.check import check_frames
        from cryobake.formats.micrographs import inspect_micrograph

        sets = {name: read.picks for name, read in imports.items()}
        names = dict.fromkeys(name for picks in sets.values() for name in picks.micrographs)
        images = self._images_of(names)
        shapes = dict.fromkeys(names, self.shape) if self.shape else {}
        shapes |= {name: inspect_micrograph(file).shape for name, file in images.items()}
        if self.keep:
            return Framed(dict(imports), shapes, {})
        checks = check_frames(
            sets, radius_px=radius_px, reference=reference, shapes=shapes, images=images
        )
        corrections = {name: c.correction for name, c in checks.items() if c.correction}
        findings = [f"{name}: {checks[name].message}" for name in corrections]
        if findings and not self.fix:
            raise InputError("\n".join([*findings, _WAYS_ON]))
        settled = dict(imports)
        for finding, (name, correction) in zip(findings, corrections.items(), strict=True):
            note(f"{finding} Corrected.")
            settled[name] = _corrected(imports[name], correction, shapes)
        return Framed(settled, shapes, corrections)

    def _images_of(self, micrographs: Collection[str]) -> dict[str, Path]:
        from cryobake.formats.names import match_names

        files = find_micrographs(self.images)
        matched = match_names(micrographs, files)
        if files and not matched:
            raise InputError(f"{self.images[0]}: no image is named like the picks' micrographs")
        return {name: files[file] for name, file in matched.items()}


def frame_flags(command: Command) -> Command:
    """Give a command the flags of the frame check, and pass it `frames`."""

    @wraps(command)
    def run(fix: bool, keep: bool, shape: Shape | None, images: Sequence[Path], **own: Any) -> None:
        if fix and keep:
            raise click.UsageError("give --fix-frames or --keep-frames, not both")
        command(**own, frames=Frames(fix, keep, shape, images))

    for flag in (
        click.option("--keep-frames", "keep", is_flag=True, help="Skip the frame check."),
        click.option("--fix-frames", "fix", is_flag=True, help="Correct sets in another frame."),
        click.option(
            "--images",
            type=Path,
            multiple=True,
            metavar="PATH",
            help="A micrograph or a folder of them, for their sizes and the frame check.",
        ),
        click.option("--shape", type=_shape, metavar="WxH", help="The micrographs' size in px."),
    ):
        flag(run)
    return run


def _shape(text: str) -> Shape:
    if not (match := _SHAPE.fullmatch(text)):
        raise ValueError(f"{text!r} is not a width and a height in pixels, such as 5760x4092")
    return Shape(int(match[1]), int(match[2] or match[1]))


def _corrected(
    read: "PickImport", correction: "Correction", shapes: Mapping[str, Shape]
) -> "PickImport":
    from cryobake.bakeoff.frames.correction import correct_frame

    rejected = {why: correct_frame(p, correction, shapes) for why, p in read.rejected.items()}
    return replace(read, picks=correct_frame(read.picks, correction, shapes), rejected=rejected)

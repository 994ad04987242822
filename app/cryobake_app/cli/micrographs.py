"""Reads the MICROGRAPH arguments that commands take."""

from collections.abc import Iterable
from pathlib import Path

from cryobake.errors import InputError


def find_micrographs(paths: Iterable[Path]) -> dict[str, Path]:
    """Return each file, and the images in each folder, named by its path as RELION would name it.

    Every header is checked now, so that a bad file is not met at the end of a long run.
    """
    from cryobake.formats.micrographs import inspect_micrograph

    files: dict[Path, Path] = {}
    for path in paths:
        for file in _images_in(path) if path.is_dir() else [path]:
            inspect_micrograph(file)
            files.setdefault(file.resolve(), file)
    return {file.as_posix(): file for file in files.values()}


def _images_in(folder: Path) -> list[Path]:
    from cryobake.formats.micrographs import MICROGRAPH_SUFFIXES

    images = [
        file
        for file in sorted(folder.iterdir())
        if file.suffix.lower() in MICROGRAPH_SUFFIXES
        and not file.name.startswith(".")
        and not file.name.endswith("_PS.mrc")  # a power spectrum from RELION's motion correction
    ]
    if not images:
        raise InputError(f"{folder}: holds no MRC, TIFF, PNG or JPEG files")
    return images

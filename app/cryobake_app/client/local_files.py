"""Chooses which local files an upload needs."""

import os
from pathlib import Path

_LISTS = (".star", ".cs")
_IMAGES = (".mrc", ".mrcs", ".tif", ".tiff", ".png", ".jpg", ".jpeg", ".eer", ".pdf", ".eps")


def pick_files(folder: Path) -> list[Path]:
    """List what a folder holds, but for the images that often lie beside pick files."""
    found = sorted(folder.rglob("*"))
    return [file for file in found if file.is_file() and file.suffix.lower() not in _IMAGES]


def stack_files(path: Path) -> dict[str, Path]:
    """Return a particle file with all that it refers to, by their paths in the project."""
    if not path.is_dir() and path.suffix.lower() not in _LISTS:
        return {path.name: path}
    from cryobake.averaging.reading import find_particles, read_particles
    from cryobake.formats.stacks import Stacks
    from cryobake_app.schemas.stacks import ANY_MICROSCOPE

    main = find_particles(path) if path.is_dir() else path
    images = read_particles(main, ANY_MICROSCOPE).images
    assert isinstance(images, Stacks)
    beside = {".star": (), ".cs": ("*passthrough*.cs",)}.get(
        main.suffix.lower(), ("*.csv", "*.tsv")
    )
    files = [main, *(file for pattern in beside for file in main.parent.glob(pattern))]
    files = [Path(os.path.normpath(f.absolute())) for f in files + [s.path for s in images.files]]
    project = os.path.commonpath([file.parent for file in files])
    return {file.relative_to(project).as_posix(): file for file in files}

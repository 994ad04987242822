"""The files in a stored folder, for download."""

from pathlib import Path

from cryobake_app.schemas.common import FileView, Page, Paging
from cryobake_app.services.problems import NotFoundError


def files_in(folder: Path | None) -> dict[str, Path]:
    """Return each file by its path below `folder`, in order."""
    found = sorted(folder.rglob("*")) if folder else []
    return {p.relative_to(folder).as_posix(): p for p in found if folder and p.is_file()}


def list_files(folder: Path | None, paging: Paging) -> Page[FileView]:
    """List part of a folder."""
    files = list(files_in(folder).items())
    shown = files[paging.offset : paging.offset + paging.limit]
    items = [FileView(name=name, size_bytes=path.stat().st_size) for name, path in shown]
    return Page(items=items, total=len(files), limit=paging.limit, offset=paging.offset)


def file_in(folder: Path | None, name: str) -> Path:
    """Return one file, whose name is a `FilePath`."""
    if folder is None or not (folder / name).is_file():
        raise NotFoundError(f"There is no file named {name!r}.")
    return folder / name

"""Zip and tar archives, unpacked within limits and never outside their folder."""

import errno
import io
import lzma
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, Self

from cryobake.errors import InputError
from cryobake.limits import ARCHIVE_BYTES, ARCHIVE_EXPANSION, ARCHIVE_MEMBERS

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")

_HARMLESS_BYTES = 64 * 2**20  # a small archive may expand by any factor
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError)


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    """None for a folder, a symbolic link or a device."""


class _WholeHeader(tarfile.TarInfo):
    """Left to itself, `tarfile` takes a missing or damaged header for the archive's end."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(error) from error


def is_archive(path: Path) -> bool:
    """Say whether `path` is named like an archive."""
    return path.name.lower().endswith(ARCHIVE_SUFFIXES) and not path.is_dir()


def is_litter(name: str) -> bool:
    """Say whether a file or folder is hidden, or was left behind by macOS or an editor."""
    return name.startswith((".", "~$")) or name.endswith("~") or name == "__MACOSX"


def unpack(path: Path, folder: Path) -> list[Path]:
    """Unpack an archive's plain files into `folder` and return them, or else leave nothing there.

    Symbolic links and litter are left out.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unpacking") as staging:
        try:
            names = _extract(path, Path(staging))
        except InputError:
            raise
        except (*_DAMAGE, NotImplementedError, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise  # the disk's fault; gzip and bzip2 report damage without a number
            cause = str(error).partition("\n")[0].rstrip(":")
            raise InputError(f"{path.name}: not a whole zip or tar archive ({cause})") from error
        move_contents(Path(staging), folder)
    return [folder / name for name in names]


def _extract(path: Path, folder: Path) -> list[PurePosixPath]:
    packed, unpacked = max(path.stat().st_size, 1), 0
    names: dict[PurePosixPath, None] = {}
    # Neither library reads past the size that a member declares.
    members = _zip_members(path) if path.suffix.lower() == ".zip" else _tar_members(path, folder)
    with closing(members):
        for count, member in enumerate(members, start=1):
            unpacked += member.size
            _check_limits(path, count, unpacked, packed)
            name = PurePosixPath(member.name.replace("\\", "/"))
            if name.is_absolute() or ".." in name.parts:
                raise InputError(f"{path.name}: {member.name!r} would lie outside the archive")
            if member.open and name.parts and not any(map(is_litter, name.parts)):
                _write(path, member, folder / name)
                names[name] = None
    return list(names)


def _check_limits(path: Path, count: int, unpacked: int, packed: int) -> None:
    ARCHIVE_MEMBERS.check(count, path.name)
    ARCHIVE_BYTES.check(unpacked, path.name)
    if unpacked > _HARMLESS_BYTES:
        ARCHIVE_EXPANSION.check(unpacked / packed, path.name)


def _tar_members(path: Path, folder: Path) -> Generator[_Member, None, None]:
    """Yield a tar's members. A hard link is a copy of a file that is already in `folder`."""
    sizes: dict[str, int] = {}
    with tarfile.open(path, tarinfo=_WholeHeader) as tar:
        for entry in tar:
            if entry.isreg():
                yield _Member(entry.name, entry.size, partial(tar.extractfile, entry))
                sizes[entry.name] = entry.size
            elif entry.islnk() and entry.linkname in sizes and (folder / entry.linkname).is_file():
                original = folder / entry.linkname
                yield _Member(entry.name, sizes[entry.linkname], partial(io.FileIO, original))
            else:
                yield _Member(entry.name, entry.size, None)


def _zip_members(path: Path) -> Generator[_Member, None, None]:
    with zipfile.ZipFile(path) as archive:
        infos = archive.infolist()
        _check_limits(path, len(infos), sum(i.file_size for i in infos), path.stat().st_size)
        for info in infos:
            if info.flag_bits & 1:
                raise InputError(f"{path.name}: is protected by a password")
            plain = not info.filename.endswith(("/", "\\"))
            plain &= not stat.S_ISLNK(info.external_attr >> 16)
            yield _Member(
                info.filename, info.file_size, partial(archive.open, info) if plain else None
            )


def _write(path: Path, member: _Member, target: Path) -> None:
    assert member.open
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        copy = target.open("xb")
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{path.name}: holds {member.name!r} twice") from None
    except (OSError, RecursionError) as error:
        if isinstance(error, OSError) and error.errno != errno.ENAMETOOLONG:
            raise
        raise InputError(f"{path.name}: the name {member.name[:60]!r}... is too long") from None
    with copy, member.open() or io.BytesIO() as source:
        shutil.copyfileobj(source, copy)


def move_contents(source: Path, target: Path) -> None:
    """Move everything in one folder into another, merging subfolders."""
    for entry in list(source.iterdir()):
        if entry.is_dir() and (target / entry.name).is_dir():
            move_contents(entry, target / entry.name)
        else:
            entry.replace(target / entry.name)

"""Hands each file of a set to its reader, and follows RELION's lists of files."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from cryobake.errors import InputError
from cryobake.formats import pick_folders
from cryobake.formats.coordinates.found import FilePicks, Listing
from cryobake.formats.coordinates.table import FORMATS, Format
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots
from cryobake.formats.pick_folders import NOT_PICKS, Skipped
from cryobake.formats.rows import unreadable

_PICKERS_OWN = (".star", ".box", ".cbox", ".cs", ".pos")
"""Logs and reports never have these extensions."""


def read_source(
    source: Path, options: ReadOptions, micrographs: Collection[str], roots: Roots, skipped: Skipped
) -> list[FilePicks]:
    """Read a file or a folder, with each micrograph named and in one part only."""
    files = [source]
    if source.is_dir():
        files = pick_folders.find_files(source, options, micrographs, roots, skipped)
    found = _read_files([f for f in files if f.suffix in _PICKERS_OWN], options, roots, skipped)
    others = [file for file in files if file.suffix not in _PICKERS_OWN]
    others = pick_folders.without_reports(others, found, skipped)
    found += _read_files(others, options, roots, skipped)
    parts = [part for part in found if isinstance(part, FilePicks)]
    listings = [listing for listing in found if isinstance(listing, Listing)]
    if listings:
        parts = _follow(listings, parts, options, roots, skipped)
    if not parts and not listings:
        raise InputError(_why_no_picks(source, files, options))
    parts = pick_folders.named_after_files(_without_strays(parts, skipped), options)
    return pick_folders.without_repeats(parts, source, skipped) if len(parts) > 1 else parts


def _format_of(file: Path) -> Format | None:
    try:
        return next((format for format in FORMATS if format.accepts(file)), None)
    except OSError as error:
        raise unreadable(file, error) from error


def _read_files(
    files: Sequence[Path], options: ReadOptions, roots: Roots, skipped: Skipped
) -> list[FilePicks | Listing]:
    groups = defaultdict(list)
    for file in files:
        groups[_format_of(file)].append(file)
    found = [
        part
        for format, group in groups.items()
        if format
        for part in format.read(group, options, roots)
    ]
    used = {part.file for part in found}
    skipped |= {file: NOT_PICKS for file in files if file not in used}
    return found


def _follow(
    listings: list[Listing],
    parts: list[FilePicks],
    options: ReadOptions,
    roots: Roots,
    skipped: Skipped,
) -> list[FilePicks]:
    """Read the files that lists name, and give them the lists' names for their micrographs."""
    names: dict[Path, str] = {}
    read = {str(part.file): part.file for part in parts}
    for listing in listings:
        files = pick_folders.locate(listing, read, roots)
        for file, name in zip(files, listing.micrographs, strict=True):
            if names.setdefault(file, name) != name:
                raise InputError(f"{listing.file.name}: {file.name} is listed for two micrographs")
    unread = [file for file in names if str(file) not in read]
    more = [part for part in _read_files(unread, options, roots, {}) if isinstance(part, FilePicks)]
    if useless := set(unread) - {part.file for part in more}:
        raise InputError(_why_no_picks(min(useless), [min(useless)], options))
    for file in unread:
        skipped.pop(file, None)
    return [
        part.on_micrograph(names[part.file], named=True)
        if part.file in names and len(part.picks.micrographs) == 1
        else part
        for part in parts + more
    ]


def _without_strays(parts: list[FilePicks], skipped: Skipped) -> list[FilePicks]:
    """An empty file stands for an empty micrograph only among pick files with its extension."""
    if all(len(part.picks) for part in parts):
        return parts
    suffixes = {part.file.suffix for part in parts if len(part.picks) or part.named}
    strays = {part.file for part in parts if suffixes and part.file.suffix not in suffixes}
    skipped |= dict.fromkeys(sorted(strays), NOT_PICKS)
    return [part for part in parts if part.file not in strays]


def _why_no_picks(source: Path, files: Sequence[Path], options: ReadOptions) -> str:
    formats = ((file, _format_of(file)) for file in files)
    lack = next((f"{file.name}: has no {format.NEEDS}" for file, format in formats if format), "")
    if source.is_dir():
        pattern = f" that match {options.files}" if options.files else ""
        return f"{source.name}: holds no pick files{pattern}" + (f" ({lack})" if lack else "")
    return lack or (
        f"{source.name}: not a known kind of pick file; give a .star, .box, .cbox, .cs, .tsv, "
        ".csv, .txt, .pos, .json or SPIDER file, a folder, or a zip or tar"
    )

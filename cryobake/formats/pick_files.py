"""Reads a pick set from a file, a folder or an archive, and says how it was read."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cryobake.errors import InputError
from cryobake.formats import pick_folders
from cryobake.formats.archives import is_archive, unpack
from cryobake.formats.coordinates.found import FilePicks, Listing, empty_micrographs, joined
from cryobake.formats.coordinates.table import FORMATS, Format
from cryobake.formats.exports import write_picks as write_picks
from cryobake.formats.import_report import ImportReport, counted, some_of
from cryobake.formats.names import match_names, stem
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots, confine
from cryobake.formats.pick_folders import Skipped
from cryobake.formats.rows import unreadable
from cryobake.limits import PICKS_PER_SET
from cryobake.picks import PickSet


@dataclass(frozen=True)
class PickImport:
    """A pick set, with the account of how it was read."""

    picks: PickSet
    report: ImportReport


def read_picks(
    path: Path | str,
    options: ReadOptions | None = None,
    *,
    micrographs: Collection[str] | None = None,
    roots: Roots = None,
) -> PickImport:
    """Read a pick file in any known format, a folder of them, or a zip or tar of either.

    With `micrographs`, the picks come back under those names, and picks on any other micrograph
    are left out and reported. No file outside `roots` is opened.
    """
    path, options = Path(os.path.abspath(path)), options or ReadOptions()  # noqa: PTH100
    if not confine(path, roots).exists():
        raise InputError(f"{path.name}: no such file or folder")
    skipped: Skipped = {}
    with _opened(path, roots) as (source, roots):
        parts = _read_source(source, options, roots, skipped)
    picks = joined([part.picks for part in parts])
    PICKS_PER_SET.check(len(picks), path.name)
    notes = list(dict.fromkeys(note for part in parts for note in part.reading.notes))
    notes += _notes_on_files(parts, skipped)
    picks = _settle_scores(picks, options, notes)
    read = PickImport(picks, _report(parts, picks, notes))
    try:
        return read if micrographs is None else match_micrographs(read, micrographs)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def match_micrographs(read: PickImport, micrographs: Collection[str]) -> PickImport:
    """Put picks under the names of known micrographs, and report those that match none."""
    matched = match_names(read.picks.micrographs, micrographs)
    picks = read.picks.renamed(matched)
    unmatched = [name for name in read.picks.micrographs if name not in matched]
    lost, notes = len(read.picks) - len(picks), list(read.report.notes)
    if unmatched:
        notes.append(
            f"Left out {counted(lost, 'pick')} on {counted(len(unmatched), 'unknown micrograph')}: "
            f"{some_of(unmatched)}."
        )
    submitted = set(picks.micrographs)
    changes = {
        "picks": len(picks),
        "micrographs": len(picks.micrographs),
        "empty_micrographs": empty_micrographs(picks),
        "matched": matched,
        "unmatched": unmatched,
        "unmatched_picks": lost,
        "not_submitted": [name for name in micrographs if name not in submitted],
        "notes": notes,
    }
    return PickImport(picks, read.report.model_copy(update=changes))


@contextmanager
def _opened(path: Path, roots: Roots) -> Iterator[tuple[Path, Roots]]:
    """Yield the file or folder to read, and the roots that its contents may refer to."""
    if not is_archive(path):
        yield path, roots
        return
    with tempfile.TemporaryDirectory(prefix="cryobake-") as scratch:
        folder = Path(scratch, path.name)  # so that messages name the archive
        unpack(path, folder)
        yield folder, [folder]


def _read_source(
    source: Path, options: ReadOptions, roots: Roots, skipped: Skipped
) -> list[FilePicks]:
    is_folder = source.is_dir()
    files = pick_folders.find_files(source, options, roots, skipped) if is_folder else [source]
    found = _read_files(files, options, roots, skipped)
    parts = [part for part in found if isinstance(part, FilePicks)]
    listings = [listing for listing in found if isinstance(listing, Listing)]
    if listings:
        parts = _follow(listings, parts, options, roots)
    if not parts and not listings:
        raise InputError(_why_no_picks(source, files))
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
    skipped |= {file: "not pick files" for file in files if file not in used}
    return found


def _follow(
    listings: list[Listing], parts: list[FilePicks], options: ReadOptions, roots: Roots
) -> list[FilePicks]:
    """Read the files that lists name, and give them the lists' names for their micrographs."""
    names: dict[Path, str] = {}
    for listing in listings:
        for file, name in zip(
            pick_folders.locate(listing, roots), listing.micrographs, strict=True
        ):
            if names.setdefault(file, name) != name:
                raise InputError(f"{listing.file.name}: {file.name} is listed for two micrographs")
    unread = names.keys() - {part.file for part in parts}
    more = _read_files(sorted(unread), options, roots, {})
    parts = parts + [part for part in more if isinstance(part, FilePicks)]
    for file in sorted(names.keys() - {part.file for part in parts}):
        raise InputError(_why_no_picks(file, [file]))
    return [
        replace(part, picks=replace(part.picks, micrographs=(names[part.file],)), named=True)
        if part.file in names and len(part.picks.micrographs) == 1
        else part
        for part in parts
    ]


def _without_strays(parts: list[FilePicks], skipped: Skipped) -> list[FilePicks]:
    """An empty file stands for an empty micrograph only among pick files with its extension."""
    suffixes = {part.file.suffix for part in parts if len(part.picks) or part.named}
    strays = {part.file for part in parts if suffixes and part.file.suffix not in suffixes}
    skipped |= dict.fromkeys(sorted(strays), "not pick files")
    return [part for part in parts if part.file not in strays]


def _why_no_picks(source: Path, files: Sequence[Path]) -> str:
    formats = ((file, _format_of(file)) for file in files)
    lack = next((f"{file.name}: has no {format.NEEDS}" for file, format in formats if format), "")
    if source.is_dir():
        return f"{source.name}: holds no pick files" + (f" ({lack})" if lack else "")
    return lack or (
        f"{source.name}: not a known kind of pick file; give a .star, .box, .cbox, .cs, .tsv, "
        ".csv, .txt, .pos, .json or SPIDER file, a folder, or a zip or tar"
    )


def _settle_scores(picks: PickSet, options: ReadOptions, notes: list[str]) -> PickSet:
    """Leave a set with a finite score for every pick or with none, and apply the threshold."""
    if picks.score is None:
        return picks
    missing = ~np.isfinite(picks.score)
    if missing.all():
        return replace(picks, score=None)
    score = picks.score
    if missing.any():
        # Typically picks added by hand, which no threshold was meant to remove.
        score = np.where(missing, score[~missing].max(), score)
        notes.append(f"Gave the set's best score to {counted(missing.sum(), 'pick')} without one.")
    picks = replace(picks, score=score)
    if options.min_score is None:
        return picks
    keep = score >= options.min_score
    notes.append(f"Left out {counted((~keep).sum(), 'pick')} scoring below {options.min_score:g}.")
    return picks.where(keep)


def _notes_on_files(parts: list[FilePicks], skipped: Skipped) -> list[str]:
    names = defaultdict(list)
    for file, reason in skipped.items():
        names[reason].append(file.name)
    notes = [f"Skipped {some_of(files)}: {reason}." for reason, files in names.items()]
    from_files = [part.picks.micrographs[0] for part in parts if not part.named]
    if any("/" in name for name in from_files):
        uses = Counter(map(stem, from_files))
        if repeated := [name for name in from_files if uses[stem(name)] > 1]:
            notes.append(f"Took as different micrographs, by their folders: {some_of(repeated)}.")
    return notes


def _report(parts: list[FilePicks], picks: PickSet, notes: list[str]) -> ImportReport:
    readings = list(dict.fromkeys(p.reading for p in parts if len(p.picks) or not len(picks)))
    anchors = {reading.anchor for reading in readings} or {"centre"}
    return ImportReport(
        format=" and ".join(dict.fromkeys(r.format for r in readings)) or "an empty list",
        anchor=anchors.pop() if len(anchors) == 1 else "both",
        files=len({part.file for part in parts}),
        picks=len(picks),
        scored=picks.score is not None,
        micrographs=len(picks.micrographs),
        named_by_files=not any(part.named for part in parts),
        box_px=next((reading.box_px for reading in readings if reading.box_px), None),
        empty_micrographs=empty_micrographs(picks),
        notes=notes,
    )

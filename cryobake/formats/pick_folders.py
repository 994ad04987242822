"""Finds the pick files in a folder, and sees that no micrograph's picks are taken twice."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

import numpy as np

from cryobake.arrays import Points
from cryobake.errors import InputError
from cryobake.formats.archives import is_litter
from cryobake.formats.coordinates import text
from cryobake.formats.coordinates.found import FilePicks, Listing
from cryobake.formats.names import core, folders, stem, without_picker_suffix
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots, is_within
from cryobake.formats.rows import unreadable

Skipped = dict[Path, str]
"""Files that were passed over, each with the reason."""

NOT_PICKS = "not pick files"

_PAPERWORK = re.compile(
    r"(?:readme.*|licen[cs]e|changelog|notes?|log|methods?|description|cmdlog.*|.*summary"
    r"|stats|statistics|counts|timings?|param(?:eter)?s|settings|config|.*_avrot)\.txt"
    r"|coords_suffix.*\.star",
    re.IGNORECASE,
)
_REJECTS = re.compile(r".*_rejected\.\w+|.*(?:excluded|rejected|incomplete).*\.cs")
_SAME_PICK_PX = 1.5  # formats round corners and centres differently


def find_files(
    folder: Path, options: ReadOptions, micrographs: Collection[str], roots: Roots, skipped: Skipped
) -> list[Path]:
    """Return the files under `folder` that may hold picks, in order.

    A file such as `notes.txt` is paperwork, unless one of the known `micrographs` has its name.
    """
    files = []
    for file in _walk(folder, roots, skipped):
        if options.files and not fnmatchcase(f"/{file.relative_to(folder)}", f"*/{options.files}"):
            continue
        if _PAPERWORK.fullmatch(file.name) and file.stem not in map(stem, micrographs):
            skipped[file] = NOT_PICKS
        else:
            files.append(file)
    for rule in (_rejects, _warp_leftovers, _cryolo_leftovers):
        passed_over = rule(files)
        if 0 < len(passed_over) < len(files):  # alone, they are what was asked for
            skipped |= passed_over
            files = [file for file in files if file not in passed_over]
    return files


def without_reports(
    files: list[Path], found: Sequence[FilePicks | Listing], skipped: Skipped
) -> list[Path]:
    """Drop the logs and statistics beside the picks `found`, whose numbers could pass for picks.

    A file stays if it has headings for x and y, or is named like a micrograph but for its digits.
    """
    parts = [part for part in found if isinstance(part, FilePicks)] if files else []
    names = [n or p.file.stem for p in parts if len(p.picks) for n in p.picks.micrographs]
    patterns = set(map(_name_pattern, names))
    if not patterns or not all("#" in pattern for pattern in patterns):
        return files
    kept = {f: None for f in files if _name_pattern(f.stem) in patterns or text.has_header(f)}
    skipped |= {file: NOT_PICKS for file in files if file not in kept}
    return list(kept)


def locate(listing: Listing, read: Mapping[str, Path], roots: Roots) -> list[Path]:
    """Find the files of a list. RELION's paths start at the project, which may be elsewhere.

    `read` holds the files that are known to be there, by their paths as text.
    """
    home = listing.file.parent
    projects = [(str(project), 0) for project in home.parents]
    located, last = [], (str(home), 0)
    for entry in listing.paths:
        parts = re.split(r"(?<=.)/+", entry)
        beside_list = ((str(home), dropped) for dropped in range(len(parts)))
        for base, dropped in chain([last], projects, beside_list):
            path = os.path.join(base, *parts[dropped:])  # noqa: PTH118 (thousands of times)
            if path in read or (is_within(Path(path), roots) and os.path.isfile(path)):  # noqa: PTH113
                located.append(read.get(path) or Path(path))
                last = base, dropped
                break
        else:
            raise InputError(
                f"{listing.file.name}: lists pick files and holds no picks itself, and {entry} was "
                "not found; give the job's whole folder, or a zip of it"
            )
    return located


def named_after_files(parts: Sequence[FilePicks], options: ReadOptions) -> list[FilePicks]:
    """Name each per-micrograph file's micrograph, keeping only the folders that tell them apart."""
    stems, homes = {}, defaultdict(set)
    for i, part in enumerate(parts):
        if not part.named:
            file_stem = part.file.stem
            name = without_picker_suffix(file_stem.removesuffix(options.name_suffix or ""))
            kind, home = part.file.name.removeprefix(name), os.path.dirname(part.file)  # noqa: PTH120
            stems[i] = name or file_stem, kind, home
            homes[kind].add(home)
    shared = {kind: len(os.path.commonpath(paths)) for kind, paths in homes.items()}
    named = list(parts)
    for i, (name, kind, home) in stems.items():
        inner = folders(home[shared[kind] :] + "/") if len(homes[kind]) > 1 else ()
        named[i] = parts[i].on_micrograph("/".join([*inner, name]))
    return named


def without_repeats(parts: Sequence[FilePicks], top: Path, skipped: Skipped) -> list[FilePicks]:
    """Keep one copy of picks that several files hold, and refuse files that disagree."""
    owners: dict[str, list[tuple[FilePicks, str]]] = defaultdict(list)
    kept = []
    for part in sorted(parts, key=_preference):
        cores = {name: core(name) for name in part.picks.micrographs}
        fresh = []
        for name, key in cores.items():
            rival = next((owner for owner in owners[key] if _may_be_same(owner[1], name)), None)
            if rival is None:
                fresh.append(name)
            elif not _same_picks(rival[0].picks.on(rival[1]), part.picks.on(name)):
                first, second = (os.path.relpath(p.file, top) for p in (rival[0], part))
                raise InputError(
                    f"{top.name}: {first} and {second} hold different picks for the micrograph "
                    f"{name!r}; give one file or subfolder, or choose with --files PATTERN"
                )
        for name in fresh:
            owners[cores[name]].append((part, name))
        if len(fresh) == len(cores):
            kept.append(part)
        elif fresh:
            kept.append(part.only(fresh))
        else:
            skipped[part.file] = "the same picks as another file"
    return sorted(kept, key=lambda part: str(part.file))


def _walk(folder: Path, roots: Roots, skipped: Skipped) -> Iterator[Path]:
    """Yield plain files. Links to folders, such as RELION's job aliases, would repeat files."""
    pending = [folder]
    while pending:
        parent = pending.pop()
        try:
            entries = sorted(os.scandir(parent), key=lambda entry: entry.name)
        except OSError as error:
            raise unreadable(parent, error) from error
        for entry in entries:
            if is_litter(entry.name):
                continue
            path = parent / entry.name
            if entry.is_dir(follow_symlinks=False):
                pending.append(path)
            elif entry.is_symlink() and not (is_within(path, roots) and path.is_file()):
                skipped[path] = "links that were not followed"
            elif entry.is_file():
                yield path


def _name_pattern(name: str) -> str:
    return re.sub(r"\d+", "#", core(name))


def _rejects(files: list[Path]) -> Skipped:
    return {file: "rejected candidates" for file in files if _REJECTS.fullmatch(file.name)}


def _warp_leftovers(files: list[Path]) -> Skipped:
    """Warp keeps per-micrograph files, a pool of them all, and a pool that passed its filters."""
    for prefix in ("goodparticles_", "allparticles_"):
        pools = {f for f in files if f.name.startswith(prefix) and f.suffix == ".star"}
        if pools:
            return {file: f"Warp's {prefix}* was read" for file in files if file not in pools}
    return {}


def _cryolo_leftovers(files: list[Path]) -> Skipped:
    """crYOLO's .box and .star files hold its final picks; its .cbox files add weaker ones."""
    boxes = [file for file in files if file.suffix == ".cbox"]
    final = {file.stem for file in files if file.suffix in (".box", ".star")} if boxes else set()
    leftovers = {
        file: "crYOLO's statistics and exports"
        for file in files
        if file.parts[-2] in ("DISTR", "CRYOSPARC")
    }
    if any(file.stem in final for file in boxes):
        leftovers |= dict.fromkeys(boxes, "also hold the picks below crYOLO's threshold")
    return leftovers


def _preference(part: FilePicks) -> tuple[bool, bool, int, bool]:
    """Put first the files that say most: scores, full names, many micrographs, exact centres."""
    score = part.picks.score
    unscored = score is None or bool(np.isnan(score[:1]).all())
    return unscored, not part.named, -len(part.picks.micrographs), part.reading.anchor == "corner"


def _may_be_same(first: str, second: str) -> bool:
    """Say whether two names with one core are free of folders that tell them apart."""
    return all(a == b for a, b in zip(folders(first)[::-1], folders(second)[::-1], strict=False))


def _same_picks(first: Points, second: Points) -> bool:
    return len(first) == len(second) and bool(
        (np.abs(np.sort(first, axis=0) - np.sort(second, axis=0)) <= _SAME_PICK_PX).all()
    )

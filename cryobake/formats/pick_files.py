"""Reads a pick set from a file, a folder or an archive, and says how it was read."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cryobake.errors import InputError
from cryobake.formats.archives import is_archive, unpack
from cryobake.formats.coordinates.found import FilePicks, empty_micrographs, joined, on_micrographs
from cryobake.formats.coordinates.labels import Labels, joined_labels, rows_of
from cryobake.formats.import_report import ImportReport, counted, some_of
from cryobake.formats.names import match_names, stem, suffix_advice
from cryobake.formats.options import ReadOptions
from cryobake.formats.paths import Roots, confine
from cryobake.formats.pick_folders import Skipped
from cryobake.formats.pick_sources import read_source
from cryobake.limits import PICKS_PER_SET
from cryobake.picks import PickSet


@dataclass(frozen=True)
class PickImport:
    """A pick set, with the account of how it was read."""

    picks: PickSet
    report: ImportReport
    labels: Labels = field(default_factory=dict)
    """Each pick's "confidence" (certain, probable or unsure) and "class", where files give them."""
    rejected: dict[str, PickSet] = field(default_factory=dict)
    """Candidates that the files reject, by reason. They list the same micrographs as `picks`."""

    def renamed(self, names: Mapping[str, str]) -> "PickImport":
        """Keep the micrographs in `names`, under their new names, which must be distinct."""
        labels = self.labels and rows_of(self.labels, on_micrographs(self.picks, names))
        rejected = {reason: picks.renamed(names) for reason, picks in self.rejected.items()}
        return PickImport(self.picks.renamed(names), self.report, labels, rejected)

    def with_names(self, micrographs: tuple[str, ...]) -> "PickImport":
        """Rename every micrograph, by position, as `align_names` did for `picks`."""
        rejected = {k: replace(v, micrographs=micrographs) for k, v in self.rejected.items()}
        return replace(self, picks=replace(self.picks, micrographs=micrographs), rejected=rejected)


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
        parts = read_source(source, options, micrographs or (), roots, skipped)
    PICKS_PER_SET.check(sum(len(part.picks) for part in parts), path.name)
    read = _gathered(parts, options, _notes_on_files(parts, skipped))
    try:
        return read if micrographs is None else match_micrographs(read, micrographs)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def match_micrographs(read: PickImport, micrographs: Collection[str]) -> PickImport:
    """Put picks under the names of known micrographs, and report those that match none."""
    matched = match_names(read.picks.micrographs, micrographs)
    renamed = read.renamed(matched)
    picks = renamed.picks
    unmatched = [name for name in read.picks.micrographs if name not in matched]
    lost, notes = len(read.picks) - len(picks), list(read.report.notes)
    if unmatched:
        notes.append(
            f"Left out {counted(lost, 'pick')} on {counted(len(unmatched), 'unknown micrograph')}: "
            f"{some_of(unmatched)}.{suffix_advice(unmatched, micrographs)}"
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
    return replace(renamed, report=read.report.model_copy(update=changes))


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


def _gathered(parts: list[FilePicks], options: ReadOptions, notes: list[str]) -> PickImport:
    """Join the files' picks, and set apart those that are rejected or score too low."""
    picks = joined([part.picks for part in parts])
    labels = joined_labels([part.labels for part in parts], [len(part.picks) for part in parts])
    rejected = {}
    if (reasons := labels.pop("reason", None)) is not None and not (keep := reasons == "").all():
        rejected = _by_reason(replace(picks, score=None).where(~keep), reasons[~keep].tolist())
        notes.append(f"Set apart {counted((~keep).sum(), 'rejected candidate')}.")
        picks, labels = picks.where(keep), rows_of(labels, keep)
    picks = _fill_scores(picks, notes)
    if options.min_score is not None and picks.score is not None:
        keep = picks.score >= options.min_score
        weak = counted((~keep).sum(), "pick")
        notes.append(f"Left out {weak} scoring below {options.min_score:g}.")
        picks, labels = picks.where(keep), rows_of(labels, keep)
    labels = {key: column for key, column in labels.items() if column.any()}
    return PickImport(picks, _report(parts, picks, notes), labels, rejected)


def _by_reason(candidates: PickSet, reasons: list[str]) -> dict[str, PickSet]:
    """Split candidates by reason. Spellings that differ only in letter case are one reason."""
    rows = defaultdict(list)
    for row, reason in enumerate(reasons):
        rows[reason.lower()].append(row)
    return {
        reason: PickSet.from_rows(candidates.micrographs, candidates.index[own], candidates.xy[own])
        for reason, own in sorted(rows.items())
    }


def _fill_scores(picks: PickSet, notes: list[str]) -> PickSet:
    """Leave a set with a finite score for every pick, or with none."""
    if picks.score is None or (missing := np.isnan(picks.score)).all():
        return replace(picks, score=None)
    if not missing.any():
        return picks
    # Typically picks added by hand, which no threshold was meant to remove.
    notes.append(f"Gave the set's best score to {counted(missing.sum(), 'pick')} without one.")
    return replace(picks, score=np.where(missing, picks.score[~missing].max(), picks.score))


def _notes_on_files(parts: list[FilePicks], skipped: Skipped) -> list[str]:
    names = defaultdict(list)
    for file, reason in skipped.items():
        names[reason].append(file.name)
    notes = list(dict.fromkeys(note for part in parts for note in part.reading.notes))
    notes += [f"Skipped {some_of(files)}: {reason}." for reason, files in names.items()]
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

"""How a pick set was read."""

from typing import Literal

from pydantic import Field

from cryobake.models import Report


class ImportReport(Report):
    """What a user should check before trusting a set: its format, counts and micrographs."""

    format: str
    anchor: Literal["centre", "corner", "both"]
    """What the files' coordinates are. The picks are always centres."""
    files: int
    """The number of files that picks were taken from."""
    picks: int
    scored: bool
    micrographs: int
    """The number of micrographs submitted, empty ones included."""
    named_by_files: bool = False
    """Whether every micrograph's name came from the name of a file."""
    box_px: int | None = None
    """The box size or diameter that the files give."""
    empty_micrographs: list[str] = Field(default_factory=list)
    """Submitted with no picks."""
    matched: dict[str, str] = Field(default_factory=dict)
    """Names as written, each with the known micrograph that it means."""
    unmatched: list[str] = Field(default_factory=list)
    """Names that mean no known micrograph. Their picks are left out."""
    unmatched_picks: int = 0
    not_submitted: list[str] = Field(default_factory=list)
    """Known micrographs that the set does not mention."""
    notes: list[str] = Field(default_factory=list)

    def summary(self) -> str:
        """Return one line on the format and the counts."""
        anchor = {"centre": "centres", "corner": "box corners", "both": "centres and box corners"}
        picks = counted(self.picks, "scored pick" if self.scored else "pick")
        empty = f" ({len(self.empty_micrographs):,} empty)" if self.empty_micrographs else ""
        return (
            f"{picks} on {counted(self.micrographs, 'micrograph')}{empty}, from "
            f"{counted(self.files, 'file')}: {self.format}, {anchor[self.anchor]}"
        )


def counted(count: int, noun: str) -> str:
    """Return "1 file" or "2 files"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: list[str], most: int = 3) -> str:
    """Return the first few names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more

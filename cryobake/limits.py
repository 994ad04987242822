"""Limits on input, set well above real use. Each is changed by an environment variable."""

import os
from dataclasses import dataclass

from cryobake.errors import LimitError


@dataclass(frozen=True)
class Limit:
    """The most of something that is accepted."""

    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        """The limit in force."""
        return int(os.environ.get(self.variable) or self.default)

    def check(self, amount: float, what: str) -> None:
        """Refuse `what` (a file's name, say) if it brings more than the limit."""
        if amount > self.value:
            raise LimitError(
                f"{what}: more than the limit of {self.value:,} {self.unit} "
                f"({self.variable} sets it)"
            )


ARCHIVE_BYTES = Limit("CRYOBAKE_MAX_ARCHIVE_BYTES", 500 * 10**9, "bytes unpacked")
ARCHIVE_EXPANSION = Limit("CRYOBAKE_MAX_ARCHIVE_EXPANSION", 200, "times its packed size")
ARCHIVE_MEMBERS = Limit("CRYOBAKE_MAX_ARCHIVE_MEMBERS", 200_000, "files in an archive")
IMAGE_PIXELS = Limit("CRYOBAKE_MAX_IMAGE_PIXELS", 300 * 10**6, "pixels in an image")
PICKS_PER_SET = Limit("CRYOBAKE_MAX_PICKS_PER_SET", 50 * 10**6, "picks in a set")
CLOSE_PAIRS = Limit(
    "CRYOBAKE_MAX_CLOSE_PAIRS", 20 * 10**6, "pairs of picks within the radius on one micrograph"
)
CLASS_MEAN_PIXELS = Limit("CRYOBAKE_MAX_CLASS_MEAN_PIXELS", 250 * 10**6, "pixels in all the means")
EXTRACTED_BYTES = Limit("CRYOBAKE_MAX_EXTRACTED_BYTES", 2 * 10**12, "bytes of extracted particles")

"""What an audit finds."""

from typing import Literal

from cryobake.models import Report


class Share(Report):
    """The estimated fraction of some picks that are particles, with its 95% interval."""

    estimate: float
    low: float
    high: float


class Sheet(Report):
    """A PNG of square tiles, filled row by row from the top left."""

    file: str
    """Its name in the audit's folder."""
    tiles: int
    columns: int
    tile_px: int


class GalleryPick(Report):
    """The pick that one tile of a gallery shows."""

    micrograph: str
    x: float
    y: float
    probability: float
    """How likely it is to be a particle."""


class GroupAudit(Report):
    """The evidence on one group of picks. An empty group has no purity, files or curves."""

    key: str
    """Starts the names of its files: shared, excess-1, excess-2 and so on, or control."""
    kind: Literal["shared", "excess", "control"]
    """Picked by two sets or more; by one set alone; or random positions away from every pick."""
    set: str | None
    """The set whose excess this is."""
    title: str
    sentence: str
    picks: int
    scored: int
    """How many of the picks were sampled and scored."""
    purity: Share | None = None
    unseen_signal: float | None = None
    """The mean match with the references at frequencies that alignment did not use, in standard
    deviations of one image's noise. It is about 0 for noise."""
    means: Sheet | None = None
    """The group's class means. Tile i is the same view in every group."""
    means_stack: str | None = None
    """The same means as an MRC stack."""
    class_sizes: tuple[int, ...] = ()
    gallery: Sheet | None = None
    """Picks at even steps from the most to the least like a particle."""
    gallery_picks: tuple[GalleryPick, ...] = ()
    frc_picks: int = 0
    """The number of picks on each side of both curves."""
    frc: tuple[float, ...] = ()
    """Fourier ring correlation with as many shared picks, at the audit's `frequencies`."""
    frc_of_shared: tuple[float, ...] = ()
    """The same for other shared picks in this group's place: what particles would give."""


class SetAudit(Report):
    """The verdict on one pick set."""

    name: str
    picks: int
    shared: int
    """Its picks that another set made too."""
    excess: int
    """Those that no other set made."""
    repeats: int
    """Those that mark a spot it had picked already. They count against its purity."""
    purity: Share | None
    """None for a set without picks."""
    sentence: str


class Audit(Report):
    """Pick sets judged by the signal in their picks."""

    sets: list[SetAudit]
    """The purest first."""
    groups: list[GroupAudit]
    """The shared picks, each set's excess, then the control."""
    confirmed: bool
    """Whether the picks hold more than noise could. If not, none counts as a particle."""
    frequencies: list[float]
    """Where the FRC curves are sampled, in cycles per particle diameter."""
    alignment_limit: float
    """The highest frequency that alignment used. Below it, noise correlates too."""
    diameter_px: float
    radius_px: float
    pixel_size_angstrom: float | None
    """The micrographs'. A frequency f is a resolution of diameter_px × this / f Å."""
    micrographs: int
    """How many were sampled."""
    notes: list[str]

"""Which picks of which sets mark the same particle."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cryobake.arrays import Floats, Indices, Mask, Points
from cryobake.bakeoff.kernel import Kernel
from cryobake.bakeoff.neighbours import SLACK_PX, Batches, SortedPicks, all_micrographs, listed_by
from cryobake.errors import LimitError
from cryobake.parallel import thread_map
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent

MOST_SETS = 62  # a group's voters are the bits of one integer


@dataclass(frozen=True)
class Groups:
    """Candidate particles, each picked by one set or more."""

    names: list[str]
    """The sets, sorted by name."""
    candidates: PickSet
    """The mean centre of each group, scored by its number of votes."""
    members: Indices
    """(candidates, sets): the row of each set's pick in the group, or -1."""
    listed: Mask
    """(micrographs, sets): which of the candidates' micrographs each set covers."""

    @property
    def votes(self) -> Mask:
        """(candidates, sets): which sets picked each candidate."""
        return self.members >= 0


def group_picks(
    sets: Mapping[str, PickSet], radius_px: float, *, progress: Progress = silent
) -> Groups:
    """Join picks into groups with at most one pick of each set, whatever the order of the input.

    Closest pairs join first, as long as their groups' centres are within `radius_px`. A pick that
    only repeats its set's vote for a particle belongs to no group.
    """
    if len(sets) > MOST_SETS:
        raise LimitError(f"at most {MOST_SETS} pick sets can be merged, not {len(sets)}")
    names = sorted(sets)
    ordered = [sets[name] for name in names]
    micrographs = all_micrographs(ordered)
    pooled, voter, row = _pool(ordered, micrographs)
    batches = Batches([pooled], micrographs, radius_px)

    def group_run(run: slice) -> tuple[Indices, Points, Indices]:
        (picks,) = batches.sorted(run)
        leader, centres = _group(picks, voter[picks.rows], radius_px + SLACK_PX)
        leaders = np.flatnonzero(leader == np.arange(len(picks)))
        leaders = leaders[np.lexsort([*centres[leaders].T, picks.micrograph[leaders]])]
        number = np.empty(len(picks), dtype=np.int64)
        number[leaders] = np.arange(len(leaders))
        members = np.full((len(leaders), len(names)), -1)
        kept = picks.rows[leader >= 0]
        members[number[leader[leader >= 0]], voter[kept]] = row[kept]
        return picks.micrograph[leaders] + run.start, centres[leaders], members

    parts = thread_map(group_run, batches.runs, progress, "Grouping picks")
    index, xy, members = map(np.concatenate, zip(*parts, strict=True))
    candidates = PickSet.from_rows(micrographs, index, xy, (members >= 0).sum(axis=1))
    listed = np.column_stack([listed_by(picks, micrographs) for picks in ordered])
    return Groups(names, candidates, members, listed)


def _pool(sets: list[PickSet], micrographs: tuple[str, ...]) -> tuple[PickSet, Indices, Indices]:
    """Return all the picks as one set, with each one's set and its row there."""
    position = {name: i for i, name in enumerate(micrographs)}
    index = np.concatenate(
        [np.array([position[name] for name in s.micrographs], dtype=int)[s.index] for s in sets]
    )
    order = np.argsort(index, kind="stable")
    xy = np.concatenate([picks.xy for picks in sets]).take(order, axis=0)
    voter = np.repeat(np.arange(len(sets)), [len(picks) for picks in sets])
    row = np.concatenate([np.arange(len(picks)) for picks in sets])
    return PickSet.from_rows(micrographs, index[order], xy), voter[order], row[order]


def _group(picks: SortedPicks, voter: Indices, radius_px: float) -> tuple[Indices, Points]:
    """Return the pick that leads each pick's group (-1 for a repeat), and the leaders' centres."""
    # Whole-pixel coordinates make equal distances common. Position settles them, not input order.
    rank = np.empty(len(picks), dtype=np.int64)
    rank[np.lexsort([voter, picks.y, picks.x])] = np.arange(len(picks))
    pairs = picks.close_to(picks)
    pairs = pairs.where(rank[pairs.first] < rank[pairs.second])
    order = np.lexsort([rank[pairs.first] * len(picks) + rank[pairs.second], pairs.squared_px])
    ends = np.column_stack([pairs.first[order], pairs.second[order]])

    leader, voters = np.arange(len(picks)), 1 << voter
    x, y, size = picks.x.copy(), picks.y.copy(), np.ones(len(picks))
    _join(ends, leader, voters, x, y, size, radius_px)
    while not np.array_equal(leader[leader], leader):
        leader = leader[leader]

    a, b = leader[ends[leader[ends[:, 0]] != leader[ends[:, 1]]]].T
    a, b = np.concatenate([a, b]), np.concatenate([b, a])
    # A group repeats a close one that has all its voters. If they have the very same voters, they
    # may be two particles that touch, and must be closer still.
    apart = np.hypot(x[a] - x[b], y[a] - y[b])
    twin = (voters[a] == voters[b]) & (apart <= radius_px / 2) & (rank[a] > rank[b])
    lesser = (voters[a] & ~voters[b] == 0) & (size[a] < size[b]) & (apart <= radius_px)
    repeat = np.zeros(len(picks), dtype=bool)
    repeat[a[twin | lesser]] = True
    return np.where(repeat[leader], -1, leader), np.column_stack([x, y])


@Kernel
def _join(
    ends: Indices,
    leader: Indices,
    voters: Indices,
    x: Floats,
    y: Floats,
    size: Floats,
    radius_px: float,
) -> None:
    """Merge the groups at the two ends of each pair, if they are close and share no voter."""
    for pair in range(len(ends)):
        a, b = ends[pair, 0], ends[pair, 1]
        while leader[a] != a:
            a = leader[a]
        while leader[b] != b:
            b = leader[b]
        dx, dy = x[b] - x[a], y[b] - y[a]
        if voters[a] & voters[b] == 0 and dx * dx + dy * dy <= radius_px * radius_px:
            leader[b] = a
            voters[a] |= voters[b]
            size[a] += size[b]
            x[a] += dx * size[b] / size[a]
            y[a] += dy * size[b] / size[a]

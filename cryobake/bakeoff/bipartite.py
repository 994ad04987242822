"""Maximum matchings in the graph of close pairs.

Array code settles the picks that have no rival, which are nearly all. Augmenting paths do the rest.
"""

import numpy as np

from cryobake.arrays import Floats, Indices, Mask
from cryobake.bakeoff.kernel import Kernel
from cryobake.bakeoff.neighbours import Pairs

_GREEDY_ROUNDS = 4
_EXHAUSTED = -2


def least_of_each(owner: Indices, cost: Floats, owners: int) -> Indices:
    """Return the position of each owner's cheapest item (the first of equals), or -1 for none."""
    least = np.full(owners, np.inf)
    np.minimum.at(least, owner, cost)
    cheapest = np.flatnonzero(cost == least[owner])
    position = np.full(owners, len(owner))
    np.minimum.at(position, owner[cheapest], cheapest)
    return np.where(position < len(owner), position, -1)


def closest_maximum(pairs: Pairs, firsts: int, seconds: int) -> Indices:
    """Match as many picks as possible. Return each first pick's partner, or -1.

    Picks that are each other's nearest go together, and are parted only to match more picks.
    """
    partner = np.full(firsts, -1)
    taken = np.zeros(seconds, dtype=bool)
    left = pairs
    for _ in range(_GREEDY_ROUNDS):
        if not len(left.first):
            break
        nearest = least_of_each(left.first, left.squared_px, firsts)
        nearest = nearest[nearest >= 0]
        rivals = least_of_each(left.second, left.squared_px, seconds)
        mutual = nearest[rivals[left.second[nearest]] == nearest]
        partner[left.first[mutual]] = left.second[mutual]
        taken[left.second[mutual]] = True
        left = left.where((partner[left.first] < 0) & ~taken[left.second])
    _complete(pairs, partner, seconds, np.zeros(firsts))
    return partner


def gains_by_score(pairs: Pairs, score: Floats, seconds: int) -> Mask:
    """Say which first picks enlarge the maximum matching as they join it, best score first.

    An augmenting path never unmatches a pick, so the gains at or above any threshold add up to
    the maximum matching of the set cut there.
    """
    partner = np.full(len(score), -1)
    best = least_of_each(pairs.second, -score[pairs.first], seconds)
    best = best[best >= 0]
    certain = best[np.bincount(pairs.first, minlength=len(score))[pairs.first[best]] == 1]
    partner[pairs.first[certain]] = pairs.second[certain]
    _complete(pairs, partner, seconds, score)
    return partner >= 0


def _complete(pairs: Pairs, partner: Indices, seconds: int, priority: Floats) -> None:
    """Grow the matching in `partner` to a maximum one, trying higher priorities first."""
    degree = np.bincount(pairs.first, minlength=len(partner))
    holder = np.full(seconds, -1)
    matched = np.flatnonzero(partner >= 0)
    holder[partner[matched]] = matched
    # A pick held by one that has nowhere else to go can never be freed.
    loose = pairs.where(partner[pairs.first] < 0)
    rival = holder[loose.second]
    roots = np.unique(loose.first[(rival < 0) | (degree[rival] > 1)])
    roots = roots[np.argsort(-priority[roots], kind="stable")]
    starts = np.concatenate([[0], np.cumsum(degree)])
    reached_from, queue = np.full(seconds, -1), np.empty(seconds, dtype=np.int64)
    _augment(roots, starts, pairs.second, partner, holder, reached_from, queue)


@Kernel
def _augment(
    roots: Indices,
    starts: Indices,
    neighbours: Indices,
    partner: Indices,
    holder: Indices,
    reached_from: Indices,
    queue: Indices,
) -> None:
    """Search breadth first from each root for a free pick, and flip the path that leads to it."""
    for root in roots:
        first, free, head, tail = root, -1, 0, 0
        while free < 0:
            for second in neighbours[starts[first] : starts[first + 1]]:
                if reached_from[second] == -1:
                    reached_from[second] = first
                    queue[tail] = second
                    tail += 1
                    if holder[second] < 0:
                        free = second
                        break
            if head == tail:
                break
            first = holder[queue[head]]
            head += 1
        # No later path can pass through what a failed search reached: never search it again.
        mark = _EXHAUSTED if free < 0 else -1
        while free >= 0:
            first = reached_from[free]
            holder[free] = first
            partner[first], free = free, partner[first]
        for i in range(tail):
            reached_from[queue[i]] = mark

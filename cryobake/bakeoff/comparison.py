"""The all-pairs confusion matrix of Zhu et al. (2004), Table 2."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, compress, permutations
from statistics import fmean, stdev

import numpy as np

from cryobake.arrays import Floats, Mask
from cryobake.bakeoff.matching import match_sorted
from cryobake.bakeoff.neighbours import Batches, all_micrographs, listed_by
from cryobake.bakeoff.options import CompareOptions
from cryobake.bakeoff.rates import Counts, Scores, Tally, count
from cryobake.bakeoff.rules import Rules, drop_border
from cryobake.errors import InputError
from cryobake.models import Report, Shape
from cryobake.parallel import thread_map
from cryobake.picks import PickSet
from cryobake.progress import Progress, silent


class Pair(Scores):
    """One cell of the matrix, pooled over the micrographs that the truth set covers."""

    truth: str
    test: str
    micrographs: int
    micrographs_not_submitted: int
    """Covered by the truth set alone. Every particle on them is missed."""
    micrographs_not_scored: int
    """Covered by the test set alone. Its picks on them are left out."""


class Spread(Report):
    """A rate of one test set, over all the others as truth."""

    mean: float | None
    sd: float | None
    """The sample standard deviation."""


class SetSummary(Report):
    """One set, and how it does as the test set."""

    name: str
    picks: int
    """Not counting those in the border."""
    picks_in_border: int
    micrographs: int
    fnr: Spread
    fpr: Spread
    f1: Spread


class Comparison(Report):
    """Every ordered pair of different sets."""

    rules: Rules
    sets: list[SetSummary]
    pairs: list[Pair]

    def pair(self, truth: str, test: str) -> Pair:
        """Return one cell."""
        return self._cells[truth, test]

    @cached_property
    def _cells(self) -> dict[tuple[str, str], Pair]:
        return {(pair.truth, pair.test): pair for pair in self.pairs}


@dataclass(frozen=True)
class Tallies:
    """The counts on each micrograph behind a `Comparison`."""

    rules: Rules
    names: list[str]
    micrographs: Sequence[str]
    listed: Mask
    """(sets, micrographs): which micrographs each set covers."""
    counts: Floats
    """(sets, sets, 4, micrographs): `Counts` of the first set's picks against the second set."""
    picks: list[int]
    picks_in_border: list[int]

    def of(self, truth: str, test: str) -> Tally:
        """Return one ordered pair's counts."""
        i, j = self.names.index(truth), self.names.index(test)
        scored = self.listed[i]
        names = list(compress(self.micrographs, scored.tolist()))
        return Tally(names, self.counts[i, j][:, scored], self.counts[j, i][:, scored])

    def comparison(self) -> Comparison:
        """Pool the counts over micrographs."""
        pairs = [self._pair(i, j) for i, j in permutations(range(len(self.names)), 2)]
        sets = [self._summary(i, pairs) for i in range(len(self.names))]
        return Comparison(rules=self.rules, sets=sets, pairs=pairs)

    def _pair(self, i: int, j: int) -> Pair:
        truth, test = self.names[i], self.names[j]
        return Pair(
            truth=truth,
            test=test,
            micrographs=int(self.listed[i].sum()),
            micrographs_not_submitted=int((self.listed[i] & ~self.listed[j]).sum()),
            micrographs_not_scored=int((self.listed[j] & ~self.listed[i]).sum()),
            **dict(self.of(truth, test).pooled()),
        )

    def _summary(self, i: int, pairs: list[Pair]) -> SetSummary:
        as_test = [pair for pair in pairs if pair.test == self.names[i]]
        return SetSummary(
            name=self.names[i],
            picks=self.picks[i],
            picks_in_border=self.picks_in_border[i],
            micrographs=int(self.listed[i].sum()),
            fnr=_spread([pair.fnr for pair in as_test]),
            fpr=_spread([pair.fpr for pair in as_test]),
            f1=_spread([pair.f1 for pair in as_test]),
        )


def compare(
    sets: Mapping[str, PickSet],
    options: CompareOptions,
    *,
    shapes: Mapping[str, Shape] | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Score every set against every other. The sets must name their micrographs alike.

    `shapes` gives the micrographs' sizes, which only a border needs.
    """
    return tally_pairs(sets, options, shapes=shapes, progress=progress).comparison()


def tally_pairs(
    sets: Mapping[str, PickSet],
    options: CompareOptions,
    *,
    shapes: Mapping[str, Shape] | None = None,
    progress: Progress = silent,
) -> Tallies:
    """Do the work of `compare`, and keep the counts on each micrograph."""
    if len(sets) < 2:
        raise InputError("a comparison needs at least two pick sets")
    rules = Rules.of(options)
    inside = [drop_border(picks, rules.border_px, shapes) for picks in sets.values()]
    micrographs = all_micrographs(inside)
    batches = Batches(inside, micrographs, rules.radius_px)
    counts = np.zeros((len(sets), len(sets), len(Counts._fields), len(micrographs)))

    def count_run(run: slice) -> None:
        picks = batches.sorted(run)
        for i, j in combinations(range(len(picks)), 2):  # one matching serves both directions
            matches = match_sorted(picks[i], picks[j], rules.matching)
            counts[i, j, :, run] = count(matches.truth, picks[i].micrograph, run.stop - run.start)
            counts[j, i, :, run] = count(matches.test, picks[j].micrograph, run.stop - run.start)

    list(thread_map(count_run, batches.runs, progress, "Matching picks"))
    return Tallies(
        rules=rules,
        names=list(sets),
        micrographs=micrographs,
        listed=np.array([listed_by(picks, micrographs) for picks in inside]),
        counts=counts,
        picks=[len(picks) for picks in inside],
        picks_in_border=[len(a) - len(b) for a, b in zip(sets.values(), inside, strict=True)],
    )


def _spread(rates: list[float | None]) -> Spread:
    known = [rate for rate in rates if rate is not None]
    return Spread(mean=fmean(known) if known else None, sd=stdev(known) if known[1:] else None)

"""Learns class references from images, by incremental stochastic expectation-maximisation.

The images are dealt into folds, and each fold is matched with the means of the other folds. So no
image is ever compared with its own noise, and the references improve several times in each pass.
"""

import math
from functools import partial, reduce
from itertools import pairwise
from operator import add

import numpy as np

from cryobake.arrays import Indices, Pixels
from cryobake.averaging.classification.conditioning import Images
from cryobake.averaging.classification.grid import Grid
from cryobake.averaging.classification.matching import chunks, match, narrow_sweep, wide_sweep
from cryobake.averaging.classification.poses import Choices, Poses
from cryobake.averaging.classification.references import References, Sums
from cryobake.averaging.classification.regrouping import Split, best_split, plan_moves
from cryobake.averaging.classification.search import Prior, Search, Sweep
from cryobake.parallel import thread_map
from cryobake.progress import Progress, silent, span

_FOLDS = 4
_WIDE_REACH = 0.15
_CHANCE_MARGIN = 3.0  # what a class gains over its twin on each image, by noise alone
_SETTLED = 0.015  # the fraction of images that still change class when learning stops early


class Learner:
    """The classes and poses of images in random order, and the steps that improve them."""

    def __init__(self, grid: Grid, images: Images, classes: int, seed: int) -> None:
        self.grid, self.images, self.classes = grid, images, classes
        count = len(images)
        bounds = np.linspace(0, count, min(_FOLDS, count) + 1).astype(int).tolist()
        self.folds = [slice(*pair) for pair in pairwise(bounds)]
        self._rng = np.random.default_rng(seed)
        turns = np.exp(2j * np.pi * self._rng.random((count, 1))).repeat(2, axis=1)
        self._choices = Choices(np.zeros((count, 2), dtype=np.int64), Poses(turns, 0 * turns))
        self._spread = max(grid.max_shift, grid.spacing)
        self._margin = np.zeros(count, dtype=np.float32)
        self._correlation = np.ones(count, dtype=np.float32)
        self._discs = np.empty((count, len(grid.points)), dtype=np.float32)
        self._tried = np.zeros(classes, dtype=bool)
        self._resample()

    @property
    def best(self) -> Choices:
        """Each image's class and pose."""
        return self._choices[:, 0]

    @property
    def prior(self) -> Prior:
        """What the images so far lead one to expect of another."""
        shares = np.bincount(self.best.labels, minlength=self.classes) / len(self.images)
        return Prior(np.log((shares + 0.1 / self.classes) / 1.1), self._spread)

    def weights(self, rows: slice = slice(None)) -> Pixels:
        """Return the w-estimator's weights, which are correlations, capped at their median.

        Without the cap, faint data would favour the images whose noise suits the reference.
        """
        typical = max(float(np.median(self._correlation[rows])), 1e-6)
        return np.asarray(np.clip(self._correlation[rows] / typical, 0.01, 1))

    def references(self, without: int | None = None) -> References:
        """Return the robust class means, leaving one fold out if there are others."""
        return References.from_sums(self.grid, pooled(self._sums, without))

    def learn(self, iterations: int, progress: Progress = silent) -> None:
        """Grow the classes from one by splitting, then refine them for at most `iterations`."""
        wide, narrow = wide_sweep(self.grid, _WIDE_REACH), narrow_sweep(self.grid)
        growth = 2 + math.ceil(math.log2(self.classes))
        total = growth + iterations
        for done in range(total - 1):
            step, left = done - growth, total - done
            sweep = wide if step < 0 or (step % 4 == 2 and left > 4) else narrow
            changed = self._match(sweep, True, span(progress, done / total, (done + 1) / total))
            swap = step >= 0 and step % 2 == 1 and left > 4
            moved = done > 0 and (step < 0 or left > 3) and self._regroup(swap)
            if swap and step > 2 and not moved and changed < _SETTLED:
                break
        self._match(narrow, False, span(progress, 1 - 1 / total, 1))

    def _match(self, sweep: Sweep, draw: bool, progress: Progress) -> float:
        """Give every image a class and a pose. Returns the fraction that changed class."""
        before = self.best.labels.copy()
        for fold, rows in enumerate(self.folds):
            search = Search(self.references(without=fold), sweep, self.prior)
            parts = chunks(rows)
            rngs = self._rng.spawn(len(parts)) if draw else [None] * len(parts)
            step = span(progress, fold / len(self.folds), (fold + 1) / len(self.folds))
            work = list(zip(parts, rngs, strict=True))
            list(thread_map(partial(self._match_chunk, search), work, step, "Learning classes"))
            self._sums[fold] = self._sum(rows)
        spread = np.sqrt(np.mean(np.abs(self.best.poses.centre) ** 2) / 2)
        self._spread = max(1.1 * float(spread), self.grid.spacing)
        return float(np.average(before != self.best.labels, weights=self.weights()))

    def _match_chunk(self, search: Search, work: tuple[slice, np.random.Generator | None]) -> None:
        rows, rng = work
        found = match(search, self.images[rows], self.best.poses[rows], rng)
        self._choices[rows], self._margin[rows] = found.choices, found.margin
        self._align(rows)
        norms = np.linalg.norm(self._discs[rows], axis=1)
        self._correlation[rows] = found.score / np.maximum(norms, 1)

    def _regroup(self, swap: bool) -> bool:
        """Split classes into the empty places and, if `swap`, into those of spare classes."""
        labels, runners_up = self._choices.labels.T
        members = [np.flatnonzero(labels == label) for label in range(self.classes)]
        empty = np.array([len(rows) == 0 for rows in members])
        moves = []
        if swap or empty.any():
            work = list(zip(members, self._rng.spawn(self.classes), strict=True))
            splits = list(thread_map(self._split, work))
            costs = np.bincount(labels, self._margin - _CHANCE_MARGIN, self.classes).clip(0) / 2
            costs[~self._tried | (not swap)] = np.inf
            heirs = np.array([np.bincount(runners_up[m], minlength=1).argmax() for m in members])
            moves = plan_moves(np.array([split.gain for split in splits]), costs, heirs, empty)
        self._tried[:] = True
        for mixed, spare in moves:
            self._choices[members[spare], 0] = self._choices[members[spare], 1]
            labels[splits[mixed].leavers] = spare
            self._tried[[mixed, spare]] = False
        self._centre()
        self._resample()
        return bool(moves)

    def _split(self, work: tuple[Indices, np.random.Generator]) -> Split:
        return best_split(self.grid, self._discs, self.images.transfer, *work)

    def _centre(self) -> None:
        """Move each class to where its particles' boxes are centred on average."""
        labels, poses, weights = self.best.labels, self.best.poses, self.weights()
        offsets = np.zeros(self.classes, dtype=complex)
        np.add.at(offsets, labels, weights * poses.centre / poses.turn)
        offsets /= np.maximum(np.bincount(labels, weights, self.classes), 1e-12)
        self._choices.poses[:] = self._choices.poses.then(1, -offsets[self._choices.labels])

    def _resample(self) -> None:
        list(thread_map(self._align, chunks(slice(0, len(self.images)))))
        self._sums = [self._sum(rows) for rows in self.folds]

    def _align(self, rows: slice) -> None:
        canvases, poses = self.images.canvases[rows], self.best.poses[rows]
        self._discs[rows] = self.grid.sample(canvases, poses, self.grid.points)

    def _sum(self, rows: slice) -> Sums:
        labels, transfer = self.best.labels[rows], self.images.transfer[rows]
        return Sums.of(self._discs[rows], transfer, labels, self.weights(rows), self.classes)


def pooled(sums: list[Sums], without: int | None) -> Sums:
    """Add up the folds' sums, leaving one out if there are others."""
    return reduce(add, [part for fold, part in enumerate(sums) if fold != without] or sums)

import statistics

import numpy as np
import pytest

from cryobake.bakeoff.comparison import compare
from cryobake.bakeoff.options import CompareOptions
from cryobake.errors import InputError
from cryobake.models import Shape
from cryobake.picks import PickSet
from tests.support.pickers import crowd, distances, most_pairs

GRID = np.array([(x, y) for x in range(0, 4000, 100) for y in range(0, 4000, 100)], float)


def cell(truth, test, shapes=None, **rules):
    sets = {"truth": PickSet.from_arrays(truth), "test": PickSet.from_arrays(test)}
    options = CompareOptions(**{"radius_px": 10} | rules)
    return compare(sets, options, shapes=shapes).pair("truth", "test")


def test_the_papers_example():
    pair = cell({"m": GRID[:944]}, {"m": GRID[22:1064]})
    assert (pair.false_negatives, pair.false_positives) == (22, 120)
    assert (round(pair.fnr, 3), round(pair.fpr, 3)) == (0.023, 0.115)


def test_picking_everything_twice_gives_an_fpr_of_a_half():
    truth, twice = {"m": GRID}, {"m": np.concatenate([GRID, GRID + 1])}
    pair = cell(truth, twice)
    assert (pair.fnr, pair.fpr, pair.duplicates) == (0, 0.5, len(GRID))
    assert cell(truth, twice, matching="nearest").fpr == 0


@pytest.mark.parametrize(("second", "not_submitted"), [({}, 1), ({"b": []}, 0)])
def test_skipping_one_of_two_equal_micrographs_gives_an_fnr_of_a_half(second, not_submitted):
    pair = cell({"a": GRID, "b": GRID}, {"a": GRID} | second)
    assert (pair.fnr, pair.fpr, pair.micrographs_not_submitted) == (0.5, 0, not_submitted)


def test_an_empty_micrograph_of_the_truth_is_scored_and_an_absent_one_is_not():
    test = {"a": GRID, "b": GRID}
    assert cell({"a": GRID, "b": []}, test).fpr == 0.5
    pair = cell({"a": GRID}, test)
    assert (pair.fpr, pair.micrographs_not_scored) == (0, 1)


def test_empty_sets_have_no_rates():
    for nothing in ({}, {"m": []}):
        pair = cell(nothing, nothing)
        assert (pair.fnr, pair.fpr, pair.f1, pair.meets_25_10) == (None, None, None, False)


def test_the_localisation_error_is_the_root_mean_square():
    pair = cell({"m": [[0, 0], [50, 0], [99, 99]]}, {"m": [[3, 4], [50, 0]]})
    assert pair.localisation_error_px == pytest.approx(12.5**0.5)


@pytest.mark.parametrize(
    ("missed", "junk", "badge"), [(30, 9, True), (31, 0, False), (30, 10, False)]
)
def test_the_badge_allows_an_fnr_of_25_but_no_fpr_of_10(missed, junk, badge):
    assert cell({"m": GRID[:120]}, {"m": GRID[missed : 120 + junk]}).meets_25_10 == badge


def test_a_border_needs_every_size():
    with pytest.raises(InputError, match="that of b is not known"):
        cell({"a": GRID, "b": GRID}, {"a": GRID}, {"a": Shape(9, 9)}, border_px=1)


@pytest.mark.parametrize("matching", ["one-to-one", "nearest"])
@pytest.mark.parametrize("seed", range(10))
def test_the_matrix_with_a_border_equals_brute_force(matching, seed):
    rng = np.random.default_rng(seed)
    sets = {name: crowd(rng, count) for name, count in zip("abc", (3, 4, 2), strict=True)}
    shapes = {f"mic_{i}": Shape(30, 20 + i) for i in range(4)}
    options = CompareOptions(radius_px=3, border_px=2, matching=matching)
    result = compare(sets, options, shapes=shapes)

    def inside(name, micrograph):
        xy = sets[name].on(micrograph)
        return xy[((xy >= 2) & (xy <= np.array(shapes[micrograph]) - 3)).all(axis=1)]

    assert len(result.pairs) == 6
    for pair in result.pairs:
        errors = np.zeros(2)
        for micrograph in sets[pair.truth].micrographs:
            close = distances(inside(pair.truth, micrograph), inside(pair.test, micrograph)) <= 3
            nearest = close.any(axis=1).sum(), close.any(axis=0).sum()
            errors += np.subtract(
                close.shape, nearest if matching == "nearest" else most_pairs(close)
            )
        assert [pair.false_negatives, pair.false_positives] == errors.tolist()
    misses = [result.pair(truth, "a").fnr for truth in "bc"]
    spread = result.sets[0].fnr
    assert (spread.mean, spread.sd) == (statistics.fmean(misses), statistics.stdev(misses))

import numpy as np
import pytest

from cryobake.bakeoff.bootstrap import holm
from cryobake.bakeoff.leaderboard import rank_sets, rank_tallies
from cryobake.bakeoff.options import CompareOptions, VerdictOptions
from cryobake.bakeoff.rates import Tally
from cryobake.bakeoff.rules import Rules
from cryobake.bakeoff.scorecard import score_set
from cryobake.bakeoff.verdict import judge
from cryobake.errors import InputError
from tests.support.pickers import particles, picker

OPTIONS = CompareOptions(radius_px=50)


def session(rng, micrographs, pickers=1, recall=0.8, particles=100):
    """Return equal pickers' tallies on micrographs that differ in filling, contrast and junk."""
    truth = rng.poisson(rng.gamma(4, particles / 4, micrographs))
    ease = rng.beta(20 * recall, 20 * (1 - recall), micrographs)
    dirt, none = rng.gamma(3, particles / 15, micrographs), np.zeros(micrographs)
    tallies = {}
    for name in range(pickers):
        found = rng.binomial(truth, ease)
        sides = [truth, found, none, none], [found + rng.poisson(dirt), found, none, none]
        tallies[str(name)] = Tally([str(i) for i in range(micrographs)], *np.array(sides))
    return tallies


def coverage(trials, micrographs, recall=0.8, particles=100):
    """Return how often the intervals of precision, recall and F1 hold the true value."""
    rng, precision = np.random.default_rng(micrographs), recall / (recall + 0.2)
    true = precision, recall, 2 * precision * recall / (precision + recall)
    covered = np.zeros(3)
    for _ in range(trials):
        tallies = session(rng, micrographs, 1, recall, particles)
        (row,) = rank_tallies(tallies, Rules.of(OPTIONS)).standings
        low, high = np.transpose([row.precision_interval, row.recall_interval, row.f1_interval])
        covered += (low <= true) & (true <= high)
    return covered / trials


def test_intervals_cover_the_true_value_95_times_in_100():
    assert coverage(600, 12) == pytest.approx(0.95, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("micrographs", [5, 12, 30, 100])
@pytest.mark.parametrize(("recall", "particles"), [(0.8, 100), (0.5, 15)])
def test_coverage_on_few_and_many_micrographs(micrographs, recall, particles):
    covered = coverage(2000, micrographs, recall, particles)
    print(covered)
    assert covered == pytest.approx(0.95, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("micrographs", [5, 12, 30, 100])
def test_coverage_when_a_few_micrographs_hold_most_of_the_misses(micrographs):
    """The known weak spot: a small sample often lacks those micrographs, so recall runs high."""
    precision, recall, f1 = covered = coverage(2000, micrographs, 0.95, 300)
    print(covered)
    assert [precision, f1] == pytest.approx([0.95, 0.95], abs=0.03)
    assert recall > 0.9


def test_equal_pickers_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    boards = [rank_tallies(session(rng, 12, 4), Rules.of(OPTIONS)) for _ in range(400)]
    assert 0.01 < np.mean([any(d.significant for d in b.differences) for b in boards]) < 0.075


def test_a_real_difference_is_shown_and_a_copy_shares_its_rank():
    rng = np.random.default_rng(0)
    truth = particles(rng, 12)
    good, poor = picker(rng, truth), picker(rng, truth, recall=0.7)
    sets = {"poor": poor, "truth": truth, "good": good, "copy": good}
    board = judge(sets, VerdictOptions(radius_px=50, reference="truth")).leaderboard
    rows = [(row.rank, row.name, row.tied_with) for row in board.standings]
    assert rows == [(1, "copy", ["good"]), (1, "good", ["copy"]), (3, "poor", [])]


def test_one_micrograph_gives_no_interval_and_no_test():
    board = rank_tallies(session(np.random.default_rng(0), 1, 2), Rules.of(OPTIONS))
    assert board.standings[0].f1_interval is None
    assert (board.differences[0].p_value, board.differences[0].significant) == (None, False)


def test_counts_are_pooled_over_references_with_the_same_rules():
    rng = np.random.default_rng(0)
    truth = particles(rng)
    test = picker(rng, truth)
    cards = [score_set(reference, test, OPTIONS) for reference in (truth, picker(rng, truth))]
    (row,) = rank_sets({"test": cards}).standings
    assert row.false_negatives == sum(card.scores.false_negatives for card in cards)
    with pytest.raises(InputError, match="different rules"):
        rank_sets({"a": cards, "b": score_set(truth, test, CompareOptions(radius_px=9))})


def test_holms_adjustment():
    adjusted = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)

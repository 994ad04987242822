from itertools import combinations

import numpy as np
import pytest

from cryobake.bakeoff.comparison import compare
from cryobake.bakeoff.consensus import merge_sets
from cryobake.bakeoff.options import CompareOptions, ConsensusOptions
from cryobake.formats.names import align_names
from cryobake.formats.pick_files import read_picks
from cryobake.picks import PickSet
from tests.support.pick_files import as_lists
from tests.support.pickers import crowd, moved, particles, picker

UNEQUAL = [(0.95, 0.95), (0.9, 0.5), (0.5, 0.9), (0.6, 0.6), (0.4, 0.4)]
"""Recall and precision."""


def merged(sets, radius_px=50, **options):
    return merge_sets(sets, ConsensusOptions(radius_px=radius_px, **options)).picks


def scores(truth, test, radius_px=50):
    return compare({"a": truth, "b": test}, CompareOptions(radius_px=radius_px)).pair("a", "b")


def simulated(seed, qualities, separation=None, micrographs=20):
    rng = np.random.default_rng(seed)
    truth = particles(rng, micrographs)
    sets = [picker(rng, truth, *quality, separation=separation) for quality in qualities]
    return truth, {str(i): picks for i, picks in enumerate(sets)}


def model_and_best_vote(truth, sets):
    votes = [scores(truth, merged(sets, min_votes=k + 1)).f1 for k in range(len(sets))]
    return scores(truth, merged(sets)).f1, max(votes)


@pytest.mark.parametrize("pickers", [3, 4, 5])
@pytest.mark.parametrize("separation", [None, 1.5], ids=["unscored", "scored"])
def test_the_model_beats_the_best_fixed_vote_of_unequal_pickers(pickers, separation):
    model, vote = model_and_best_vote(*simulated(pickers, UNEQUAL[:pickers], separation))
    assert model > vote


@pytest.mark.slow
@pytest.mark.parametrize("pickers", [3, 4, 6])
@pytest.mark.parametrize("separation", [None, 1.5], ids=["unscored", "scored"])
def test_the_model_against_the_best_vote_of_random_pickers(pickers, separation):
    qualities = np.random.default_rng(0).uniform(0.3, 0.97, (30, pickers, 2))
    trials = [simulated(seed, own, separation) for seed, own in enumerate(qualities)]
    model, vote = np.transpose([model_and_best_vote(*trial) for trial in trials])
    print(model.mean(), vote.mean(), (model - vote).min())
    assert model.mean() > vote.mean() + 0.005
    assert (model > vote - 0.02).all()


@pytest.mark.slow
def test_the_model_against_a_majority_on_every_three_real_pickers(data):
    folders = sorted((data / "betagal/picks").iterdir())
    sets = align_names({folder.name: read_picks(folder).picks for folder in folders})
    truth, trials = sets.pop("reference"), []
    for names in combinations(sets, 3):
        three = {name: sets[name] for name in names}
        merges = [merged(three, 54), merged(three, 54, min_votes=2)]
        model, majority, *alone = (scores(truth, p, 54).f1 for p in [*merges, *three.values()])
        print(names, model, majority, max(alone))
        trials.append([model, majority, max(alone)])
    model, majority, best_alone = np.mean(trials, axis=0)
    print(model, majority, best_alone)
    assert model > majority


def test_estimated_reliabilities_are_near_the_true_ones():
    truth, sets = simulated(0, UNEQUAL)
    for estimate in merge_sets(sets, ConsensusOptions(radius_px=50)).reliabilities:
        true = scores(truth, sets[estimate.name])
        assert estimate.precision == pytest.approx(true.precision, abs=0.04)
        assert estimate.recall == pytest.approx(true.recall, abs=0.04)


def test_two_good_sets_keep_what_only_one_found():
    truth, sets = simulated(0, [(0.75, 0.9), (0.8, 0.85)])
    assert scores(truth, merged(sets)).f1 > max(scores(truth, own).f1 for own in sets.values())


@pytest.mark.parametrize("options", [{}, {"min_votes": 1}, {"min_votes": 2}])
@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_sets_micrographs_and_picks_is_immaterial(seed, options):
    rng = np.random.default_rng(seed)
    sets = {name: crowd(rng, side=60) for name in "abcd"}
    sets = {name: PickSet.from_arrays(dict(picks.items())) for name, picks in sets.items()}
    shuffled = {
        name: PickSet.from_arrays({m: rng.permutation(xy) for m, xy in [*picks.items()][::-1]})
        for name, picks in reversed(sets.items())
    }
    first, second = merged(sets, 4, **options), merged(shuffled, 4, **options)
    assert len(first) > 5
    assert as_lists(first) == as_lists(second)
    assert first.score.tolist() == second.score.tolist()


def test_repeats_are_one_vote():
    sets = {"a": [[0, 0], [2, 0], [0, 2], [500, 0], [502, 0]], "b": [[500, 1]]}
    sets = {name: PickSet.from_arrays({"m": xy}) for name, xy in sets.items()}
    assert merged(sets, min_votes=1).score.tolist() == [1, 2]
    assert as_lists(merged(sets, min_votes=2)) == {"m": [[500, 0.5]]}


def test_a_micrograph_that_a_set_did_not_submit_is_no_vote_against():
    truth, sets = simulated(0, [(0.9, 0.9)] * 3)
    for name in "12":
        sets[name] = sets[name].renamed({m: m for m in truth.micrographs[1:]})
    for options in ({}, {"method": "vote"}):
        assert len(merged(sets, **options).on("mic_0")) >= 0.95 * len(sets["0"].on("mic_0"))


@pytest.mark.parametrize("count", [2, 3, 4])
def test_copies_disjoint_sets_and_empty_sets(count):
    truth = particles(np.random.default_rng(0))
    assert scores(truth, merged({str(i): truth for i in range(count)})).f1 == 1
    apart = {str(i): moved(truth, lambda xy, i=i: xy + 5000 * i) for i in range(count)}
    assert np.isfinite(merged(apart).score).all()
    nothing = truth.where(np.zeros(len(truth), bool))
    empty = {str(i): nothing for i in range(count)}
    assert merged(empty).micrographs == truth.micrographs
    assert scores(truth, merged(empty | {"0": truth})).f1 == 1

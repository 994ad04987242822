import numpy as np
import pytest

from cryobake.bakeoff import kernel
from cryobake.bakeoff.matching import match_picks, match_sets
from cryobake.errors import InputError, LimitError
from cryobake.picks import PickSet
from tests.support.pickers import crowd, distances, most_pairs


def crowded(seed):
    rng = np.random.default_rng(seed)
    truth, test = (crowd(rng, 1, most=80).xy - 10 for _ in range(2))
    return truth, test, rng.choice([1, 2.5, 5, 13])


@pytest.mark.parametrize("patience", [np.inf, 0], ids=["interpreted", "compiled"])
def test_one_to_one_equals_brute_force(patience, monkeypatch):
    monkeypatch.setattr(kernel, "_PATIENCE_S", patience)
    for seed in range(200):
        truth, test, radius = crowded(seed)
        apart = distances(truth, test)
        matches = match_picks(truth, test, radius_px=radius)
        found = np.flatnonzero(matches.truth.matched)
        partners = matches.truth.partner[found]
        assert len(found) == matches.test.matched.sum() == most_pairs(apart <= radius)
        assert (matches.test.partner[partners] == found).all()
        assert (apart[found, partners] <= radius).all()
        assert matches.truth.distance_px[found] == pytest.approx(apart[found, partners])
        spare = (apart <= radius).any(axis=0) & ~matches.test.matched
        assert (matches.test.duplicate == spare).all()


def test_nearest_equals_brute_force():
    for seed in range(200):
        truth, test, radius = crowded(seed)
        matches = match_picks(truth, test, radius_px=radius, matching="nearest")
        for side, axis in (matches.truth, 1), (matches.test, 0):
            nearest = distances(truth, test).min(axis=axis, initial=np.inf)
            assert (side.matched == (nearest <= radius)).all()
            assert side.distance_px[side.matched] == pytest.approx(nearest[side.matched])


def test_sets_are_matched_by_micrograph_name_across_batches():
    rng = np.random.default_rng(0)
    truth, test = crowd(rng, 900, most=90, side=60), crowd(rng, 880, most=90, side=60)
    test = PickSet.from_arrays(dict(reversed(list(test.items()))))
    matches = match_sets(truth, test, radius_px=4)
    for name, xy in truth.items():
        expected = most_pairs(distances(xy, test.on(name)) <= 4)
        assert matches.truth.matched[truth.rows(name)].sum() == expected
    found = matches.truth.matched
    gaps = truth.xy[found] - test.xy[matches.truth.partner[found]]
    assert np.hypot(*gaps.T).max() <= 4


def test_the_closer_of_two_rivals_is_the_match():
    matches = match_picks([[0, 0]], [[4, 0], [1, 0], [0, 3]], radius_px=5)
    assert matches.truth.partner.tolist() == [1]
    assert matches.test.duplicate.tolist() == [True, False, True]


def test_a_distance_equal_to_the_radius_matches_in_spite_of_rounding():
    assert match_picks([[1000.1, 7.3]], [[1030.1, 47.3]], radius_px=50).truth.matched.all()
    assert not match_picks([[0, 0]], [[50.0001, 0]], radius_px=50).truth.matched.any()


def test_a_long_chain_is_re_paired_from_end_to_end():
    truth = np.column_stack([np.arange(5000) * 10.0, np.zeros(5000)])
    assert match_picks(truth, np.add(truth, [6, 0]), radius_px=6).truth.matched.all()


def test_far_flung_coordinates_still_match():
    xy = np.array([[1e300, -1e300], [-1e12, 5], [3e9, 3e9], [0, 0]])
    assert match_picks(xy, xy[::-1], radius_px=0.001).truth.partner.tolist() == [3, 2, 1, 0]


def test_a_million_picks_on_one_spot_find_one_particle():
    matches = match_picks([[50, 50], [900, 900]], np.full((10**6, 2), 52.0), radius_px=10)
    assert matches.truth.matched.tolist() == [True, False]
    assert matches.test.duplicate.sum() == 10**6 - 1


def test_two_such_heaps_are_refused():
    heap = PickSet.from_arrays({"mic_7": np.full((10**6, 2), 52.0)})
    with pytest.raises(LimitError, match=r"mic_7.*CRYOBAKE_MAX_CLOSE_PAIRS"):
        match_sets(heap, heap, radius_px=10)


def test_coordinates_must_be_finite():
    with pytest.raises(InputError, match="finite"):
        match_picks([[np.nan, 0]], [[0, 0]], radius_px=1)

import json

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from cryobake.bakeoff.annotations import Annotations
from cryobake.bakeoff.comparison import compare
from cryobake.bakeoff.mask_files import read_masks
from cryobake.bakeoff.options import CompareOptions, Region, VerdictOptions
from cryobake.bakeoff.outcomes import Outcome, pick_outcomes
from cryobake.bakeoff.regions import in_regions
from cryobake.bakeoff.scorecard import Scorecard, score_set
from cryobake.bakeoff.verdict import judge
from cryobake.errors import InputError
from cryobake.models import Shape
from cryobake.picks import PickSet
from tests.support.pickers import crowd

RULES = CompareOptions(radius_px=10)
both_rules = pytest.mark.parametrize("matching", ["one-to-one", "nearest"])


def along(*xs, score=None):
    """Picks on a line."""
    return PickSet.from_arrays({"m": [[x, 0] for x in xs]}, score and {"m": score})


def scores(truth, test, options):
    return compare({"truth": truth, "test": test}, options).pair("truth", "test")


@both_rules
@pytest.mark.parametrize("seed", range(10))
def test_each_point_of_the_curve_is_the_comparison_of_the_set_cut_there(matching, seed):
    rng = np.random.default_rng(seed)
    truth, test = crowd(rng, 3), crowd(rng, 4)
    options = CompareOptions(radius_px=4, matching=matching)
    curve = score_set(truth, test, options).curve
    cuts = [scores(truth, test.where(test.score >= t), options) for t in curve.thresholds]
    assert curve.precision == pytest.approx([cut.precision for cut in cuts])
    assert curve.recall == pytest.approx([cut.recall for cut in cuts])
    assert curve.best_f1 == pytest.approx(max(cut.f1 for cut in cuts))
    assert cuts[curve.thresholds.index(curve.best_threshold)].f1 == pytest.approx(curve.best_f1)


@both_rules
@pytest.mark.parametrize("seed", range(5))
def test_each_point_of_the_sweep_is_the_scorecard_at_that_radius(matching, seed):
    rng = np.random.default_rng(seed)
    truth, test = crowd(rng), crowd(rng)
    notes = Annotations(confidence=rng.choice(["certain", "unsure"], len(truth), p=[0.8, 0.2]))

    def card(radius_px):
        options = CompareOptions(radius_px=radius_px, matching=matching)
        return score_set(truth, test, options, annotations=notes)

    for point in card(4).sweep:
        direct = card(point.radius_px).scores
        assert (point.precision, point.recall) == (direct.precision, direct.recall)


def test_average_precision_is_scikit_learns_less_the_particles_never_picked():
    rng = np.random.default_rng(0)
    right = rng.random(1000) < 0.6
    score, places = rng.normal(right).round(2), 100 * np.arange(1000)
    truth = along(*places[right], *(-100 - places[:200]))
    curve = score_set(truth, along(*places, score=list(score)), RULES).curve
    expected = average_precision_score(right, score) * right.sum() / len(truth)
    assert curve.average_precision == pytest.approx(expected)


@pytest.fixture
def annotated():
    truth = along(0, 100, 200, 300, 400, 500)
    notes = Annotations(
        confidence=["certain", "probable", "unsure", "unsure", "", "certain"],
        particle_class=["side", "top", "top", "side", "side", "top"],
        rejected={"ice": along(700), "broken": along(708)},
        masks={"m": [Region(points=[(500, 0), (600, 0)], radius_px=5)]},
    )
    return truth, along(1, 3, 200, 400, 550, 701, 707, 900), notes


def test_unsure_picks_and_masked_regions_count_neither_way(annotated):
    truth, test, notes = annotated
    card = score_set(truth, test, RULES, annotations=notes)
    assert (card.scores.truth_picks, card.scores.false_negatives) == (3, 1)
    assert (card.scores.test_picks, card.picks_not_counted) == (6, 2)
    reasons = {"ice": 1, "broken": 1, "duplicate": 1, "unexplained": 1}
    assert card.false_positives_by_reason == reasons
    assert {name: r.recall for name, r in card.recall_by_class.items()} == {"side": 1, "top": 0}
    assert card.recall_by_confidence["probable"].found == 0
    assert Scorecard.model_validate_json(card.model_dump_json()) == card


def test_each_picks_outcome(annotated):
    truth, test, notes = annotated
    outcomes = pick_outcomes(truth, test, RULES, annotations=notes)
    hit, miss, twice, out = Outcome
    assert outcomes.truth.tolist() == [hit, miss, out, out, hit, out]
    assert outcomes.test.tolist() == [hit, twice, out, hit, out, miss, miss, miss]
    assert outcomes.partner.tolist() == [0, -1, -1, 4, -1, -1, -1, -1]


@both_rules
@pytest.mark.parametrize("seed", range(5))
def test_the_matrix_the_leaderboard_and_the_micrographs_agree(matching, seed):
    rng = np.random.default_rng(seed)
    sets = {"truth": crowd(rng, 4), "test": crowd(rng, 3)}
    notes = Annotations(
        confidence=rng.choice(["certain", "unsure"], len(sets["truth"])),
        masks={"mic_1": [Region(points=[(0, 0), (20, 0), (0, 20)])]},
    )
    options = VerdictOptions(radius_px=3, border_px=2, matching=matching, reference="truth")
    shapes = dict.fromkeys(sets["truth"].micrographs, Shape(30, 28))
    verdict = judge(sets, options, shapes=shapes, annotations=notes)
    each = verdict.scorecards["test"].per_micrograph.scores().values()
    for count in ("truth_picks", "test_picks", "false_negatives", "false_positives", "duplicates"):
        pooled = getattr(verdict.pair("truth", "test"), count)
        assert getattr(verdict.leaderboard.standings[0], count) == pooled
        assert sum(getattr(own, count) for own in each) == pooled


def test_a_concave_polygon_and_a_stroke():
    notched = Region(points=[(0, 0), (10, 0), (10, 10), (5, 2), (0, 10)])
    stroke = Region(points=[(20, 0), (30, 0)], radius_px=2)
    xy = np.array([[1, 5], [5, 1], [25, 2], [31, 1], [5, 5], [25, 3], [32, 1]])
    assert in_regions(xy, [notched, stroke]).tolist() == [True] * 4 + [False] * 3


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        ({"m": [{"points": [[1, 2]]}]}, r"masks.json\['m'\]\[0\].*three corners"),
        ({"other": []}, "no set has the micrograph 'other'"),
    ],
)
def test_bad_masks_are_refused(tmp_path, masks, message):
    (tmp_path / "masks.json").write_text(json.dumps(masks))
    with pytest.raises(InputError, match=message):
        read_masks(tmp_path / "masks.json", ["m"])

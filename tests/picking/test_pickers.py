"""What holds for every picker, through the command line."""

import numpy as np
import pytest

import cryobake as cb
from cryobake.formats.mrc import write_mrc
from cryobake.picking.peaks import Peaks, prune
from cryobake.picking.table import PICKERS
from cryobake.simulation.klh import write_klh_dataset
from tests.support.specimens import Specimen, beads, f1
from tests.support.uploads import tsv


@pytest.fixture(scope="module")
def klh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("klh")
    made = write_klh_dataset(folder, 7, seed=4, binning=2)
    examples = made.truth["side"].renamed({name: name for name in list(made.micrographs)[:3]})
    (folder / "examples.tsv").write_text(tsv(examples))
    return made, folder


def read(path):
    picks = cb.read_picks(path).picks
    return picks.renamed(
        {name: name.rpartition("/")[2].removesuffix(".mrc") for name in picks.micrographs}
    )


@pytest.mark.parametrize("method", [name for name in PICKERS if name != "log"])
def test_each_finds_side_views_and_its_saved_model_repeats_them(klh, run, tmp_path, method):
    made, folder = klh
    first, again, model = tmp_path / "first.tsv", tmp_path / "again.tsv", tmp_path / "model.npz"
    teaching = "--examples", folder / "examples.tsv", "--diameter", made.diameter_px
    run("pick", folder / "far", "--method", method, *teaching, "--save-model", model, "-o", first)
    assert f1(made.truth["side"], read(first), made.diameter_px / 2) > 0.7
    run("pick", folder / "far", "--model", model, "-o", again)
    assert again.read_text() == first.read_text()


def test_log_finds_blobs_with_no_examples(run, tmp_path):
    _, truth = Specimen("ball", snr=14).write(tmp_path / "images", 3)
    run("pick", tmp_path / "images", "--method", "log", "--diameter", 32, "-o", tmp_path / "a.star")
    card = cb.score_set(truth, read(tmp_path / "a.star"), cb.CompareOptions(radius_px=16))
    assert card.scores.recall > 0.95
    assert card.curve.best_f1 > 0.95


@pytest.mark.parametrize("method", ["auto", "roseman", "penczek"])
def test_templates_can_come_from_a_map(run, tmp_path, method):
    _, truth = Specimen("barrel", snr=14).write(tmp_path / "images", 3)
    volume = np.histogramdd(beads("barrel"), 48, [(-0.75, 0.75)] * 3)[0]
    write_mrc(tmp_path / "map.mrc", np.float32(volume), None)
    references = "--references", tmp_path / "map.mrc", "--reference-scale", 1
    output = "-o", tmp_path / "a.tsv"
    run("pick", tmp_path / "images", "--method", method, "--diameter", 32, *references, *output)
    assert f1(truth, read(tmp_path / "a.tsv"), 16) > 0.8


def test_bad_requests_are_explained(klh, run, tmp_path):
    _, folder = klh
    np.savez(tmp_path / "pickled.npz", header=np.array([{"a": 1}], dtype=object))
    (tmp_path / "far.tsv").write_text("image_name\tx_coord\ty_coord\nklh_001\t5000\t10\n")
    cases = {
        "needs example picks": ("--diameter", 88, "--method", "roseman"),
        "does not fit": ("--diameter", 5000),
        "outside the micrograph": ("--diameter", 88, "--examples", tmp_path / "far.tsv"),
        "pickled.npz": ("--model", tmp_path / "pickled.npz"),
    }
    for words, flags in cases.items():
        assert (
            words
            in run("pick", folder / "far", *flags, "-o", tmp_path / "a.tsv", fails=True).stderr
        )


@pytest.mark.parametrize("seed", range(5))
def test_pruning_equals_the_greedy_rule(seed):
    rng = np.random.default_rng(seed)
    peaks, kept = Peaks(rng.uniform(0, 40, (200, 2)), rng.random(200)), []
    for row in np.argsort(-peaks.score):
        if all(np.hypot(*(peaks.xy[row] - peaks.xy[other])) > 4 for other in kept):
            kept.append(row)
    np.testing.assert_array_equal(prune(peaks, 4).xy, peaks.xy[kept])

import numpy as np
import pytest
from scipy.spatial import KDTree

import cryobake as cb
from cryobake.formats.mrc import write_mrc
from cryobake.simulation.klh import write_klh_dataset
from tests.support.specimens import Specimen, f1, hits


def picked(paths, diameter_px, examples=None):
    return cb.pick_particles(paths, cb.PickOptions(diameter_px=diameter_px), examples=examples)


@pytest.mark.parametrize(
    "specimen",
    [
        Specimen("lumpy"),
        Specimen("shell", bright=True),
        Specimen("rod", diameter_px=21),
        Specimen("ball", coverage=0.05),
        Specimen("torus", diameter_px=70, side_px=900, snr=25, coverage=0.45),
    ],
    ids=lambda specimen: specimen.kind,
)
def test_it_teaches_itself_from_the_diameter_alone(specimen, tmp_path):
    paths, truth = specimen.write(tmp_path, 4, seed=3)
    assert f1(truth, picked(paths, specimen.diameter_px), specimen.diameter_px / 2) > 0.93


def test_it_stays_off_carbon_and_ice(tmp_path):
    specimen = Specimen("barrel", snr=12, ice_grains=5, carbon=True)
    paths, truth = specimen.write(tmp_path, 5, seed=3)
    picks = picked(paths, 32)
    assert f1(truth, picks, 16) > 0.9
    assert np.mean(specimen.carbon_depth_px(*picks.xy.T) > 16) < 0.01


@pytest.mark.parametrize("spread", [0, 1])
def test_it_finds_next_to_nothing_in_noise_or_a_blank(tmp_path, spread):
    paths, _ = Specimen(snr=0).write(tmp_path, 4)
    if not spread:
        write_mrc(paths["mic_000"], np.ones((300, 200), np.float32), None)
    assert len(picked(paths, 32)) <= 3


@pytest.mark.parametrize(("wanted", "other"), [("side", "top"), ("top", "side")])
def test_it_can_be_taught_one_view_and_not_another(tmp_path, wanted, other):
    klh = write_klh_dataset(tmp_path, 8, binning=4)
    examples = klh.truth[wanted].renamed({name: name for name in list(klh.micrographs)[:4]})
    picks = picked(klh.micrographs, klh.diameter_px, examples)
    found, views, _ = hits(klh.truth[wanted], picks, klh.diameter_px / 2)
    assert found > 0.85 * views
    assert hits(klh.truth[other], picks, klh.diameter_px / 2)[0] <= 0.05 * len(klh.truth[other])


def test_picks_are_centred_in_the_frame_of_a_non_square_image(tmp_path):
    paths, truth = Specimen("ball", diameter_px=50, side_px=800, snr=25).write(tmp_path, 2)
    for path in paths.values():
        write_mrc(path, cb.read_micrograph(path)[:555], None)
    xy, centres = picked(paths, 50).on("mic_000"), truth.on("mic_000")
    offsets = xy - centres[KDTree(centres).query(xy)[1]]
    assert np.abs(np.median(offsets, axis=0)).max() < 0.75


@pytest.mark.parametrize(
    ("name", "diameter_px", "alone", "taught"),
    [("betagal", 108, 0.80, 0.90), ("apoferritin", 78, 0.88, 0.94)],
)
def test_real_micrographs_after_the_first_two(data, name, diameter_px, alone, taught):
    paths = {path.stem: path for path in sorted((data / name / "micrographs").iterdir())}
    sets = {"images": cb.PickSet.from_rows(list(paths), [], [])}
    sets["truth"] = cb.read_picks(data / name / "picks/reference").picks
    truth = cb.align_names(sets)["truth"]
    examples, later = truth.renamed({n: n for n in list(paths)[:2]}), list(paths)[2:]
    thirty = examples.where(np.random.default_rng(0).permutation(len(examples)) < 30)
    for lesson, least in ((None, alone), (thirty, alone), (examples, taught)):
        assert f1(truth, picked(paths, diameter_px, lesson), diameter_px / 2, later) >= least

from itertools import permutations

import mrcfile
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from cryobake.bakeoff.frames.check import check_frame, check_frames
from cryobake.bakeoff.frames.correction import correct_frame
from cryobake.formats.names import align_names
from cryobake.formats.pick_files import read_picks
from cryobake.models import Shape
from cryobake.picks import PickSet
from tests.support.pickers import SHAPE, moved, particles, picker

# Each takes the centres and the micrograph's last pixel.
MISTAKES = {
    "mirrored y": lambda xy, last: xy * [1, -1] + last * [0, 1],
    "mirrored x": lambda xy, last: xy * [-1, 1] + last * [1, 0],
    "half a turn": lambda xy, last: last - xy,
    "swapped": lambda xy, last: xy[:, ::-1],
    "binned by 2": lambda xy, last: xy / 2,
    "binned by 8": lambda xy, last: xy // 8,
    "in angstroms": lambda xy, last: xy * 1.77,
    "slightly scaled": lambda xy, last: xy * 1.06,
    "fractions": lambda xy, last: xy / (last + 1),
    "corners": lambda xy, last: xy - 50,
    "binned and mirrored": lambda xy, last: (xy * [1, -1] + last * [0, 1]) / 4,
}
each_mistake = pytest.mark.parametrize("mistake", MISTAKES)


def mistaken(picks, mistake, shape=SHAPE):
    return moved(picks, lambda xy: MISTAKES[mistake](xy, np.array(shape) - 1))


def assert_restored(check, wrong, right, shapes, within_px=15):
    assert check.state == "misfit", check.message
    restored = correct_frame(wrong, check.correction, shapes)
    assert np.linalg.norm(restored.xy - right.xy, axis=1).mean() < within_px, check.message


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Faint particles in noise on non-square micrographs, and a picker's picks."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("micrographs")
    truth = particles(rng, 3)
    for name, xy in truth.items():
        image = np.zeros(SHAPE[::-1], np.float32)
        image[tuple(xy.astype(int).T[::-1])] = -1
        image = gaussian_filter(image, 22, truncate=2.5)
        noise = rng.standard_normal(image.shape, np.float32)
        mrcfile.write(folder / f"{name}.mrc", 0.1 * image / -image.min() + noise)
    images = {name: folder / f"{name}.mrc" for name in truth.micrographs}
    return truth, picker(rng, truth, 0.7, 0.7), images


@pytest.fixture(scope="module")
def betagal(data):
    folder = data / "betagal"
    sets = align_names({p.name: read_picks(p).picks for p in sorted((folder / "picks").iterdir())})
    return sets, {file.stem: file for file in (folder / "micrographs").iterdir()}


@each_mistake
@pytest.mark.parametrize("sized", [True, False], ids=["size known", "size unknown"])
def test_another_set_shows_the_mistake(scene, mistake, sized):
    truth, picks, _ = scene
    wrong = mistaken(picks, mistake)
    shapes = dict.fromkeys(truth.micrographs, SHAPE) if sized else None
    check = check_frame(wrong, {"truth": truth}, radius_px=50, shapes=shapes)
    assert_restored(check, wrong, picks, shapes)


@each_mistake
def test_the_images_alone_show_the_mistake(scene, mistake):
    _, picks, images = scene
    wrong = mistaken(picks, mistake)
    check = check_frame(wrong, radius_px=50, images=images)
    assert_restored(check, wrong, picks, dict.fromkeys(images, SHAPE))


def test_right_picks_fit_and_random_picks_are_unknown(scene):
    truth, picks, images = scene
    unrelated = particles(np.random.default_rng(1), 3)
    for evidence in ({"others": {"truth": truth}}, {"images": images}):
        assert check_frame(picks, radius_px=50, **evidence).state == "fits"
        assert check_frame(unrelated, radius_px=50, **evidence).state == "unknown"


@pytest.mark.parametrize("trials", [15, pytest.param(300, marks=pytest.mark.slow)])
def test_poor_biased_and_tiny_sets_raise_no_alarm(trials):
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        truth = particles(rng, rng.integers(1, 6), rng.choice([5, 30, 120, 400]))
        sets = {name: picker(rng, truth, *rng.uniform(0.05, 1, 2), 12) for name in "ab"}
        sets["b"] = moved(sets["b"], lambda xy, rng=rng: xy + rng.uniform(-12, 12, 2))
        sets["unrelated"] = particles(rng)
        checks = check_frames(sets, radius_px=50)
        assert not [check for check in checks.values() if check.state == "misfit"], seed


def test_a_lattice_is_not_taken_for_its_mirror_image():
    grid = np.mgrid[100:2900:150, 100:1900:150].reshape(2, -1).T
    for other in (grid, grid[::3] + 4, np.add(grid, [75, 0])):
        sets = {"a": PickSet.from_arrays({"m": grid}), "b": PickSet.from_arrays({"m": other})}
        assert check_frames(sets, radius_px=30)["b"].state != "misfit"


@pytest.mark.parametrize("mistake", ["mirrored y", "binned by 2"])
def test_the_odd_one_out_is_the_misfit_in_any_order(scene, mistake):
    truth, picks, _ = scene
    sets = {"truth": truth, "picker": picks, "odd": mistaken(truth, mistake)}
    for order in permutations(sets):
        checks = check_frames({name: sets[name] for name in order}, radius_px=50)
        assert [name for name, check in checks.items() if check.state != "fits"] == ["odd"]


def test_the_images_overrule_a_majority(scene):
    truth, picks, images = scene
    sets = {"a": mistaken(truth, "mirrored y"), "b": mistaken(picks, "mirrored y"), "c": picks}
    checks = check_frames(sets, radius_px=50, images=images, shapes=dict.fromkeys(images, SHAPE))
    assert [check.state for check in checks.values()] == ["misfit", "misfit", "fits"]


@pytest.mark.parametrize("radius_px", [5, 20, 54, 108])
def test_the_seven_real_sets_are_quiet_beside_each_other(betagal, radius_px):
    sets, _ = betagal
    for name, other in permutations(sets, 2):
        check = check_frame(sets[name], {other: sets[other]}, radius_px=radius_px)
        assert check.state != "misfit", (name, check.message)
        assert check.state == "fits" or other != "reference"


def test_the_seven_real_sets_are_quiet_before_the_images(betagal):
    sets, images = betagal
    for name, picks in sets.items():
        assert check_frame(picks, radius_px=54, images=images).state == "fits", name


@pytest.mark.slow
@each_mistake
def test_each_mistake_is_found_in_each_real_set(betagal, mistake):
    sets, images = betagal
    shapes = dict.fromkeys(images, Shape(4096, 4096))
    for name, picks in sets.items():
        other = "cryolo" if name == "reference" else "reference"
        wrong = mistaken(picks, mistake, (4096, 4096))
        for evidence in ({"others": {other: sets[other]}}, {"images": images, "shapes": shapes}):
            check = check_frame(wrong, radius_px=54, **evidence)
            assert check.state == "misfit", (name, list(evidence))
            assert_restored(check, wrong, picks, shapes, within_px=27)

import json

import mrcfile
import numpy as np
import polars as pl
import pytest

from cryobake import read_particles
from tests.support.class_means import METHODS, averaged, posed
from tests.support.particle_files import write_relion_job


@pytest.fixture(scope="module")
def star(tmp_path_factory):
    def renumber(table):
        return table.with_columns(rlnClassNumber=12 - 5 * pl.col("rlnClassNumber"))

    particles = posed(outlier_fraction=0.2).particles
    return write_relion_job(tmp_path_factory.mktemp("job"), particles, renumber)


@pytest.mark.parametrize("method", METHODS)
def test_it_writes_the_librarys_result(run, star, tmp_path, method):
    shown = run("average", star, "-o", tmp_path, "--method", method)
    expected = averaged(read_particles(star), method)
    assert expected.numbers == [2, 7]
    with mrcfile.open(tmp_path / "means.mrcs") as file:
        np.testing.assert_array_equal(file.data, expected.means)
        assert file.voxel_size.x == 4
    table = pl.read_csv(tmp_path / "weights.csv")
    assert table["class"].to_list() == [7, 2] * 40
    np.testing.assert_allclose(table["weight"], expected.weights, atol=1e-6)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["files"] == sorted(file.name for file in tmp_path.iterdir())
    assert f"Kept {expected.kept.sum()} of 80 particles in 2 classes" in shown.stdout
    assert "not phase-flipped" in shown.stderr


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("absent.star", None, "absent.star"),
        ("picks.star", "data_\nloop_\n_rlnCoordinateX\n1\n", "picks.star: has no rlnImageName"),
        ("empty.star", "data_\nloop_\n_rlnImageName\n", "empty.star: lists no particles"),
        ("text.mrcs", "not an image", "text.mrcs"),
        ("text.cs", "not an array", "text.cs"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(run, tmp_path, name, text, message):
    if text:
        (tmp_path / name).write_text(text)
    assert message in run("average", tmp_path / name, "-o", tmp_path / "out", fails=True).stderr
    assert not (tmp_path / "out").exists()


def test_options_that_do_not_suit_the_method_are_refused(run, star, tmp_path):
    refused = run("average", star, "-o", tmp_path, "--cc-threshold", 0.2, fails=True)
    assert "needs the method cc" in refused.stderr


def test_an_input_stack_is_never_overwritten(run, star, tmp_path):
    run("average", star, "-o", tmp_path)
    before = (means := tmp_path / "means.mrcs").read_bytes()
    assert "would be overwritten" in run("average", means, "-o", tmp_path, fails=True).stderr
    assert means.read_bytes() == before

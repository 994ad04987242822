import json

import pytest

from cryobake.formats.pick_files import read_picks
from tests.support.pick_files import as_lists, write_files


@pytest.fixture
def sets(tmp_path, monkeypatch):
    files = {
        "a/m.txt": "10 10\n100 100\n200 200\n",
        "b/m.box": "2 0 20 20\n92 90 20 20\n",
        "c/m.txt": "11 13\n300 300\n",
    }
    monkeypatch.chdir(write_files(tmp_path, files))
    return ["a", "b", "c", "--radius", 10]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--method vote", [[11, 11], [101, 100]]),
        ("--min-votes 3", [[11, 11]]),
        ("--method difference", [[200, 200]]),
    ],
)
def test_votes_and_differences(run, sets, flags, expected):
    assert not run("consensus", *sets, *flags.split(), "-o", "out.star").stdout
    assert as_lists(read_picks("out.star").picks) == {"m.mrc": expected}


def test_boxes_take_the_size_of_the_input(run, sets, tmp_path):
    run("consensus", *sets, "--min-votes", 3, "-o", "out.box")
    assert (tmp_path / "out.box").read_text().split() == ["1", "1", "20", "20", "3.0"]


def test_too_many_votes_are_refused(run, sets):
    result = run("consensus", *sets, "--min-votes", 4, "-o", "out.star", fails=True)
    assert "3 sets cannot cast 4 votes" in result.stderr


def test_the_default_consensus_on_betagal_reaches_an_f1_of_088(run, data, tmp_path):
    picks, merged = data / "betagal/picks", tmp_path / "merged.tsv"
    sets = [picks / name for name in ("cryolo", "topaz", "deeppicker")]
    run("consensus", *sets, "--radius", 54, "-o", merged)
    result = run("compare", picks / "reference", merged, "--radius", 54, "--json")
    assert json.loads(result.stdout)["pairs"][0]["f1"] >= 0.88

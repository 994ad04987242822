import csv
import json

import numpy as np
import pytest

from cryobake.formats.exports import write_picks
from cryobake.formats.pick_files import read_picks
from tests.support.known_answers import BETAGAL
from tests.support.pick_files import write_files
from tests.support.pickers import moved, particles, picker


def pair(result, truth, test):
    pairs = json.loads(result.stdout)["pairs"]
    return next(p for p in pairs if (p["truth"], p["test"]) == (truth, test))


@pytest.fixture
def small(tmp_path, monkeypatch):
    files = {
        "a/m1.txt": "100 100\n300 300\n5 200\n",
        "a/m2.txt": "100 100\n",
        "b.tsv": "image_name\tx_coord\ty_coord\nm1.mrc\t103\t104\nm1.mrc\t100\t101\n",
        "c/m1.txt": "",
    }
    monkeypatch.chdir(write_files(tmp_path, files))


@pytest.fixture
def mirrored(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    truth = particles(rng)
    write_picks(truth, tmp_path / "truth.tsv")
    write_picks(moved(picker(rng, truth), lambda xy: xy * [1, -1] + [0, 1999]), tmp_path / "m.tsv")
    monkeypatch.chdir(tmp_path)


def test_betagal_gives_the_known_answers(run, data):
    result = run("compare", *(data / "betagal/picks").iterdir(), "--radius", 54, "--json")
    printed = json.loads(result.stdout)
    picks = {entry["name"]: entry["picks"] for entry in printed["sets"]}
    assert len(printed["pairs"]) == 42
    for name, known in BETAGAL.items():
        cell = pair(result, "reference", name)
        assert (picks[name], *(round(cell[rate], 3) for rate in ("fnr", "fpr", "f1"))) == known


def test_json_has_the_fixed_fields_and_null_rates(run, small):
    result = run("compare", "a", "mine=b.tsv", "c", "--radius", 5, "--json")
    fixed = {"false_negatives": 3, "false_positives": 1, "fnr": 0.75, "fpr": 0.5}
    assert pair(result, "a", "mine").items() >= fixed.items()
    assert [pair(result, "a", "c")[rate] for rate in ("fnr", "fpr", "f1")] == [1, None, 0]
    assert "mine: lacks 1 of the 2 micrographs of a" in result.stderr


@pytest.mark.parametrize(
    ("flags", "errors"),
    [
        ("--radius 5 --matching nearest", (3, 0)),
        ("--radius 5 --border 10 --shape 400x305", (1, 1)),
        ("--radius 5 --border 10 --shape 400X400", (2, 1)),
        ("--radius-angstrom 1 --pixel-size 2", (4, 2)),
    ],
)
def test_the_rules_are_flags(run, small, flags, errors):
    cell = pair(run("compare", "a", "b.tsv", "--json", *flags.split()), "a", "b")
    assert (cell["false_negatives"], cell["false_positives"]) == errors


def test_the_matrix_is_printed_with_its_rules(run, small):
    printed = run("compare", "a", "b.tsv", "--radius", 5).stdout
    assert "One-to-one matching within 5 px, no border." in printed
    assert ["b", "75.0", "/", "50.0", "-"] in [line.split() for line in printed.splitlines()]


def test_a_reference_brings_its_labels_and_masks(run, small, tmp_path):
    truth = "x,y,confidence,reason\n100,100,certain,\n300,300,unsure,\n5,200,rejected,ice\n"
    masks = json.dumps({"m1.mrc": [{"points": [[50, 50]], "radius_px": 9}]})
    write_files(tmp_path, {"t/m1.csv": truth, "masks.json": masks, "p/m1.txt": "50 55\n6 200\n"})
    flags = ["--radius", 5, "--reference", "t", "--masks", "masks.json"]
    run("compare", "t", "p", *flags, "--table", "reasons", "-o", "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    counts = {row["reason"]: row["false_positives"] for row in rows}
    assert counts == {"ice": "1", "duplicate": "0", "unexplained": "0"}


def test_three_sets_are_ranked_without_a_reference_on_request(run, data):
    sets = [data / "betagal/picks" / name for name in ("deeppicker", "gautomatch", "cryolo")]
    result = run("compare", *sets, "--radius", 54, "--table", "leaderboard", "--json")
    ranked = [row["name"] for row in json.loads(result.stdout)["rows"]]
    assert ranked == ["cryolo", "gautomatch", "deeppicker"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a --radius 5", "at least two sets"),
        ("a b.tsv", "a radius is needed"),
        ("a b.tsv --radius -1", "--radius: Input should be greater than 0"),
        ("a b.tsv --radius nan", "--radius: Input should be a finite number"),
        ("a b.tsv --radius 5 --border 9", "give --shape WxH"),
        ("a b.tsv --radius 5 --shape big", "such as 5760x4092"),
        ("a b.tsv --radius 5 --reference x", "none of the sets: a, b"),
        ("a b.tsv --radius 5 -o b.tsv", "is also the input"),
        ("a b.tsv --radius 5 --table curves", "named as the reference"),
        ("a b.tsv --radius 5 --masks a/m1.txt", "m1.txt: Invalid JSON"),
        ("a absent --radius 5", "absent: no such file"),
    ],
)
def test_bad_input_is_named(run, small, arguments, message):
    result = run("compare", *arguments.split(), fails=True)
    assert message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("command", ["compare", "consensus -o out.tsv"])
def test_heaps_of_picks_are_refused_with_the_limits_name(run, small, tmp_path, command):
    write_files(tmp_path, {f"{name}/m.txt": "500 500\n" * 100_000 for name in "xy"})
    said = run(*command.split(), "x", "y", "--radius", 50, fails=True).stderr
    assert "micrograph m: more than the limit" in said
    assert "CRYOBAKE_MAX_CLOSE_PAIRS" in said


def test_too_many_picks_are_refused(run, small, monkeypatch):
    monkeypatch.setenv("CRYOBAKE_MAX_PICKS_PER_SET", "3")
    said = run("compare", "a", "b.tsv", "--radius", 5, fails=True).stderr
    assert "more than the limit of 3 picks in a set" in said


@pytest.mark.parametrize("command", ["compare", "consensus -o out.tsv"])
def test_a_misfit_stops_the_command_which_names_both_flags(run, mirrored, tmp_path, command):
    said = run(*command.split(), "truth.tsv", "m.tsv", "--radius", 50, fails=True).stderr
    assert all(words in said for words in ("m: It is in", "mirror y", "--fix-f", "--keep-frames"))
    assert not (tmp_path / "out.tsv").exists()


def test_a_misfit_is_corrected_or_kept_on_request(run, mirrored):
    command = ["compare", "truth.tsv", "m.tsv", "--radius", 50, "--json"]
    fixed = run(*command, "--fix-frames")
    assert pair(fixed, "truth", "m")["f1"] > 0.85
    assert json.loads(fixed.stdout)["corrections"]["m"]["mirror_y"]
    assert pair(run(*command, "--keep-frames"), "truth", "m")["f1"] < 0.3


def test_convert_writes_a_corrected_set(run, mirrored):
    flags = ["--against", "truth.tsv", "--radius", 50, "--shape", "3000x2000", "--fix-frames"]
    run("convert", "m.tsv", "-o", "fixed.tsv", *flags)
    expected = read_picks("m.tsv").picks.xy * [1, -1] + [0, 1999]
    assert read_picks("fixed.tsv").picks.xy == pytest.approx(expected, abs=0.01)


def test_the_real_mirrored_set_is_caught_by_a_set_and_by_its_image(run, data, tmp_path):
    betagal = data / "betagal"
    sets = betagal / "picks/reference", betagal / "mirrored"
    assert "mirror y" in run("compare", *sets, "--radius", 54, fails=True).stderr
    output, images = tmp_path / "fixed.tsv", betagal / "micrographs"
    run("convert", sets[1], "-o", output, "--images", images, "--fix-frames")
    result = run("compare", output, sets[0], "--radius", 3, "--json")
    assert pair(result, "fixed", "reference")["f1"] == 1

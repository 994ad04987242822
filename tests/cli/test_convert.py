import pytest

from cryobake.errors import InputError
from cryobake_app.cli.sets import read_aligned, read_sets
from tests.support.pick_files import star, write_files


def test_convert_says_how_the_set_was_read(run, tmp_path):
    write_files(tmp_path, {"in/m1.box": "0 10 20 20 0.5\n", "in/m2.box": "5 5 20 20 0.1\n"})
    result = run("convert", tmp_path / "in", "-o", tmp_path / "p.tsv", "--min-score", 0.3)
    assert (
        tmp_path / "p.tsv"
    ).read_text() == "image_name\tx_coord\ty_coord\tscore\nm1\t10\t20\t0.5\n"
    assert (
        "in: 1 scored pick on 2 micrographs (1 empty), from 2 files: .box, box corners"
        in result.stderr
    )
    assert not result.stdout


def test_boxes_keep_their_size(run, tmp_path):
    write_files(tmp_path, {"m.box": "0\t10\t21\t21\n"})
    run("convert", tmp_path / "m.box", "-o", tmp_path / "out.box")
    assert (tmp_path / "out.box").read_text() == "0\t10\t21\t21\n"


def test_a_micrographs_star_gives_full_names_and_optics(run, tmp_path):
    optics = star("rlnOpticsGroup rlnMicrographPixelSize", "1 1.5", "2 0.8", block="optics")
    listed = star("rlnMicrographName rlnOpticsGroup", "Movies/m.mrc 2", block="micrographs")
    write_files(tmp_path, {"m.txt": "1 2\n", "mics.star": optics + listed})
    output = tmp_path / "p.star"
    run("convert", tmp_path / "m.txt", "-o", output, "--micrographs", tmp_path / "mics.star")
    assert {"1 2 Movies/m.mrc 2 0 0", "2 0.8 0.8"} <= set(output.read_text().splitlines())


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("absent.txt", "p.star", "absent.txt: no such file"),
        ("bad.txt", "p.star", "bad.txt, line 2"),
        ("m.txt", "p.xlsx", "cannot tell which format"),
        ("m.txt", "m.txt", "is also the input"),
    ],
)
def test_a_refusal_changes_no_file(run, tmp_path, source, output, message):
    files = {"m.txt": "1 2 0.5\n", "bad.txt": "1 2\n3 x\n"}
    write_files(tmp_path, files)
    assert message in run("convert", tmp_path / source, "-o", tmp_path / output, fails=True).stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files


def test_sets_are_named_by_their_stems_unless_they_clash(tmp_path, monkeypatch):
    names = ["a/m.txt", "b/m.txt", "t=0.3/m.txt", "c.txt", "c.csv"]
    monkeypatch.chdir(write_files(tmp_path, dict.fromkeys(names, "1 2\n")))
    sets = read_sets(["a/", "mine=b", "t=0.3", "c.txt", "c.csv"])
    assert list(sets) == ["a", "mine", "t=0.3", "c.txt", "c.csv"]
    with pytest.raises(InputError, match="two sets are named 'x'"):
        read_sets(["x=a", "x=b"])


def test_lone_files_are_of_one_micrograph_but_folders_are_not(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"a/mic_1.txt": "1 2\n", "b/mic_10.txt": "1 2\n"}))
    for specs, count in [(["a/mic_1.txt", "b/mic_10.txt"], 1), (["a", "b"], 2)]:
        assert len({picks.micrographs for picks in read_sets(specs).values()}) == count


def test_rejected_candidates_take_the_shared_names(tmp_path, monkeypatch):
    files = {"truth/m.csv": "x,y,reason\n1,2,ice\n", "p.csv": "micrograph,x,y\nA/m.mrc,1,2\n"}
    monkeypatch.chdir(write_files(tmp_path, files))
    truth = read_aligned(["truth", "p.csv"])["truth"]
    assert truth.rejected["ice"].micrographs == truth.picks.micrographs == ("A/m.mrc",)

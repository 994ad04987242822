import subprocess

import mrcfile
import numpy as np
import pytest
import starfile

from cryobake.errors import InputError
from cryobake.formats.exports import read_optics, write_picks
from cryobake.formats.pick_files import read_picks
from cryobake.picks import PickSet
from tests.support import needs
from tests.support.pick_files import as_lists, star, write_files

CENTRES = {
    "Movies/a.b.mrc": [[100.9, 50.5], [30, 40]],
    "Movies/0001.mrc": [[70, 20]],
    "Movies/c.mrc": [],
}
PICKS = PickSet.from_arrays(CENTRES, dict(zip(CENTRES, [[0.5, -2], [1], []], strict=True)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.box", "80.5\t30\t41\t41\t0.25\n"),
        ("m.txt", "100.5 50\n"),
        ("p.tsv", "image_name\tx_coord\ty_coord\tscore\nm\t100.5\t50\t0.25\n"),
        ("p.csv", "micrograph,x,y,score\nA/m.mrc,100.5,50,0.25\n"),
    ],
)
def test_what_each_format_holds(tmp_path, name, text):
    write_picks(
        PickSet.from_rows(["A/m.mrc"], [0], [100.5, 50], [0.25]), tmp_path / name, box_px=41
    )
    assert (tmp_path / name).read_text() == text


@pytest.mark.parametrize("name", ["p.star", "p.csv", "p.star.zip"])
def test_full_names_and_empty_micrographs_survive(tmp_path, name):
    write_picks(PICKS, tmp_path / name)
    assert as_lists(read_picks(tmp_path / name).picks) == CENTRES


@pytest.mark.parametrize("name", ["p.star", "p.csv", "p.tsv", "p.box", "p.txt", "p.star.zip"])
def test_a_set_without_picks_survives(tmp_path, name):
    write_picks(PickSet.from_rows(["a", "b"], [], [], []), tmp_path / name)
    picks = read_picks(tmp_path / name).picks
    assert (len(picks), len(picks.micrographs)) == (0, 0 if name == "p.tsv" else 2)


@pytest.mark.parametrize("name", ["p.star", "p.csv", "p.tsv", "p.box", "p.txt.zip", "p.star.zip"])
def test_awkward_names_survive(tmp_path, name):
    names = [
        "A/001.mrc",
        "B/001.mrc",
        "my mic, 2.mrc",
        "=1+1.mrc",
        "#3.mrc",
        "Å'\".tif",
        "notes.mrc",
    ]
    picks = PickSet.from_arrays({name: [[i, 5]] for i, name in enumerate(names)})
    write_picks(picks, tmp_path / name)
    assert as_lists(read_picks(tmp_path / name, micrographs=names).picks) == as_lists(picks)


def test_a_name_cannot_put_a_file_outside_the_folder(tmp_path):
    picks = PickSet.from_arrays({"../../m.mrc": [[1, 2]], "/B/m.mrc": [[3, 4]]})
    write_picks(picks, tmp_path / "a/b/out", format="star")
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert len(files) == 3
    assert all(file.is_relative_to(tmp_path / "a/b/out") for file in files)


def test_a_failure_leaves_the_old_file(tmp_path):
    write_files(tmp_path, {"p.star": "old"})
    with pytest.raises(InputError, match="cannot be written"):
        write_picks(PickSet.from_arrays({"a\nb": [[1, 2]]}), tmp_path / "p.star")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("older", ["other.box", "B/other.box"])
def test_picks_are_not_mixed_with_an_older_set(tmp_path, older):
    with pytest.raises(InputError, match=r"already holds other\.box"):
        write_picks(PICKS, write_files(tmp_path, {older: "1 2 3 3\n"}), format="box")


@pytest.fixture
def project(tmp_path):
    """A RELION project of oblong micrographs, in which each pixel's value tells its place."""
    (tmp_path / "Movies").mkdir()
    for i, name in enumerate(CENTRES):
        y, x = np.mgrid[:80, :128]
        mrcfile.write(tmp_path / name, (10**6 * i + 1000 * y + x).astype(np.float32))
    optics = star(
        "rlnOpticsGroupName rlnOpticsGroup rlnMicrographPixelSize rlnVoltage "
        "rlnSphericalAberration rlnAmplitudeContrast",
        "opticsGroup1 1 1.5 300 2.7 0.1",
        block="optics",
    )
    rows = (f"{name} 1" for name in CENTRES)
    listed = star("rlnMicrographName rlnOpticsGroup", *rows, block="micrographs")
    return write_files(tmp_path, {"mics.star": f"# version 30001{optics}\n# version 30001{listed}"})


@pytest.mark.parametrize("form", ["pooled", "pooled with optics", "job", "boxes"])
def test_relion_extracts_the_pixels_that_were_picked(project, form):
    if form.startswith("pooled"):
        optics = read_optics(project / "mics.star") if "optics" in form else None
        write_picks(PICKS, project / "picks.star", optics=optics)
        source = ["--reextract_data_star", "picks.star"]
    elif form == "job":
        write_picks(PICKS, project / "Picks", format="star")
        source = ["--coord_dir", "Picks/", "--coord_suffix", "_autopick.star"]
    else:
        write_picks(PICKS, project / "Picks/Movies", format="box", box_px=16)
        source = ["--coord_dir", "Picks/", "--coord_suffix", ".box"]
    command = "--i mics.star --extract --extract_size 16 --part_dir Out/ --part_star Out/p.star"
    program = needs.program("relion_preprocess")
    subprocess.run(
        [program, *command.split(), *source], cwd=project, check=True, capture_output=True
    )
    centres = []
    for image in starfile.read(project / "Out/p.star")["particles"]["rlnImageName"]:
        number, stack = image.split("@")
        centres.append(mrcfile.read(project / stack).reshape(-1, 16, 16)[int(number) - 1, 8, 8])
    assert sorted(centres) == [40_030, 50_100, 1_020_070]

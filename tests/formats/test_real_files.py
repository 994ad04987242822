"""Every particle-pick file of the real data, against starfile, numpy and plain Python."""

import csv
from collections import defaultdict
from pathlib import PurePath

import numpy as np
import pytest
import starfile

from cryobake.errors import InputError
from cryobake.formats.exports import write_picks
from cryobake.formats.options import ReadOptions
from cryobake.formats.pick_files import read_picks

# Each oracle yields (micrograph, or None if the file names none; x; y; score or None).


def relion(file):
    table = list(starfile.read(file, always_dict=True).values())[-1]
    for row in table.to_dict("records"):
        score = row.get("rlnAutopickFigureOfMerit", -999)
        xy = row["rlnCoordinateX"], row["rlnCoordinateY"]
        yield row.get("rlnMicrographName"), *xy, None if score == -999 else score


def box(file):
    for x, y, width, height, *score in np.loadtxt(file):
        yield None, x + width // 2, y + height // 2, score[0] if score else None


def cbox(file):
    for row in starfile.read(file)["cryolo"].itertuples():
        xy = row.CoordinateX + row.Width / 2, row.CoordinateY + row.Height / 2
        yield None, *xy, row.Confidence


def ascii_rows(file):
    return ((None, x, y, None) for x, y in np.loadtxt(file))


def cryoppp(file):
    for row in csv.DictReader(file.read_text().splitlines()):
        yield None, float(row["X-Coordinate"]), float(row["Y-Coordinate"]), None


def topaz(file):
    for row in csv.DictReader(file.read_text().splitlines(), delimiter="\t"):
        yield row["image_name"], float(row["x_coord"]), float(row["y_coord"]), None


def cryosparc(file):
    passthrough = np.load(file.with_name("P2_J744_passthrough_particles.cs"))
    by_uid = {row["uid"]: row for row in passthrough}
    for row in map(by_uid.get, np.load(file)["uid"]):
        height, width = row["location/micrograph_shape"].tolist()
        xy = row["location/center_x_frac"] * width, row["location/center_y_frac"] * height
        yield row["location/micrograph_path"].decode(), *xy, row["pick_stats/ncc_score"]


def spider_peaks(file):
    return ((None, x - 1, y - 1, peak) for _, _, x, y, peak in np.loadtxt(file, comments=";"))


def spider_web(file):
    by_key = {row[0]: row for row in np.loadtxt(file, comments=";")}
    return ((None, row[3] - 1, row[4] - 1, None) for row in by_key.values())


FILES = {
    "apoferritin/picks/reference/*": ascii_rows,
    "betagal/mirrored/*": cryoppp,
    "betagal/picks/cassper/*": relion,
    "betagal/picks/cryolo/*": box,
    "betagal/picks/cryolo-second-run/*": relion,
    "betagal/picks/deeppicker/*": box,
    "betagal/picks/gautomatch/*": relion,
    "betagal/picks/reference/*": ascii_rows,
    "betagal/picks/topaz/*": box,
    "contaminated/*.star": relion,
    "formats/cryolo-box-star/*.box": box,
    "formats/cryolo-box-star/*.star": relion,
    "formats/cryolo-cbox/TcdA1*": cbox,
    "formats/cryoppp-csv/*": cryoppp,
    "formats/cryosparc/*.cs": cryosparc,
    "formats/gautomatch/*": relion,
    "formats/relion30-particles/*": relion,
    "formats/spider/*.dat": spider_peaks,
    "formats/spider/*.hbl": spider_web,
    "formats/topaz/*.star": relion,
    "formats/topaz/*.txt": topaz,
    "relion-class2d/AutoPick/job008/Movies/*": relion,
    "relion-class2d/Class2D/job010/*_data.star": relion,
    "relion-class2d/Extract/job009/Movies/*.star": relion,
    "relion-class2d/Extract/job009/particles.star": relion,
    "relion-class2d/ManualPick/job006/Movies/*": relion,
}


@pytest.mark.parametrize("pattern", FILES)
def test_every_file_gives_the_count_coordinates_and_scores_of_another_reader(data, pattern):
    files = sorted(data.glob(pattern))
    assert files
    for file in files:
        picks, expected = read_picks(file).picks, defaultdict(list)
        for name, *row in FILES[pattern](file):
            expected[name or picks.micrographs[0]].append(row)
        assert list(picks.micrographs) == list(expected)
        rows = np.array([row for rows in expected.values() for row in rows], dtype=float)
        assert np.diff(picks.offsets).tolist() == [len(rows) for rows in expected.values()]
        np.testing.assert_allclose(picks.xy, rows[:, :2], rtol=0, atol=1e-3)
        if np.isnan(rows[:, 2]).all():
            assert picks.score is None
        else:
            np.testing.assert_allclose(picks.score, rows[:, 2], rtol=1e-12)


@pytest.mark.parametrize("pattern", FILES)
def test_every_file_survives_each_export(data, pattern, tmp_path):
    files = sorted(data.glob(pattern))
    whole_folder = ReadOptions(files=PurePath(pattern).name)
    picks = read_picks(files[0].parent, whole_folder).picks
    for name in ("a.star", "a.tsv", "a.csv", "a.box.zip", "a.txt.zip", "a.star.zip"):
        write_picks(picks, tmp_path / name, box_px=101)
        back = read_picks(tmp_path / name, micrographs=picks.micrographs).picks
        assert sorted(back.micrographs) == sorted(picks.micrographs)
        order = np.concatenate([np.r_[back.rows(micrograph)] for micrograph in picks.micrographs])
        np.testing.assert_allclose(back.xy[order], picks.xy, rtol=0, atol=1e-6)
        if picks.score is None or "txt" in name:
            assert back.score is None
        else:
            np.testing.assert_array_equal(back.score[order], picks.score)


@pytest.mark.parametrize(
    ("path", "picks", "micrographs"),
    [
        ("apoferritin", 1270, 8),
        ("betagal/picks/reference", 8012, 12),
        ("betagal/picks/cryolo", 8908, 12),
        ("betagal/picks/gautomatch", 3723, 12),
        ("formats/cryolo-box-star", 197, 2),
        ("formats/cryosparc", 5908, 1446),
        ("formats/topaz", 1500, 30),
        ("relion-class2d/AutoPick/job008", 2374, 10),
        ("relion-class2d/AutoPick/job008/autopick.star", 2374, 10),
        ("relion-class2d/Class2D/job010", 2374, 10),
        ("relion-class2d/Extract/job009", 2374, 10),
        ("relion-class2d/ManualPick/job006/manualpick.star", 13, 1),
    ],
)
def test_a_folder_as_the_program_left_it_gives_each_pick_once(data, path, picks, micrographs):
    report = read_picks(data / path).report
    assert (report.picks, report.micrographs) == (picks, micrographs)


def test_cryolos_corners_and_its_own_centres_agree(data):
    folder = data / "formats/cryolo-box-star"
    boxes, centres = (read_picks(folder, ReadOptions(files=f"*.{end}")) for end in ("box", "star"))
    assert (boxes.report.anchor, centres.report.anchor) == ("corner", "centre")
    np.testing.assert_array_equal(boxes.picks.xy, centres.picks.xy)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("formats/cryolo-cbox/ActLifeact_03047.cbox", "ActLifeact_03047.cbox.*filaments"),
        ("formats/cryosparc-2d/cryosparc_J2_particles_exported.cs", "no location.*passthrough"),
        ("formats/cryosparc/cryosparc_P2_J744_005_particles_pyem.star", "no columns rlnCoord"),
        ("relion-class2d", "ManualPick.*different picks.*--files"),
    ],
)
def test_what_is_not_one_set_of_particle_picks_is_refused(data, path, message):
    with pytest.raises(InputError, match=message):
        read_picks(data / path)

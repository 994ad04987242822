"""One test for each format's conventions, on files written by hand."""

import json

import numpy as np
import pytest

from cryobake.errors import InputError, LimitError
from cryobake.formats.pick_files import read_picks
from tests.support.pick_files import as_lists, read_text_as, star, write_files, xy_star

CBOX = "CoordinateX CoordinateY CoordinateZ Width Height Confidence filamentid"
POOLED = "rlnMicrographName rlnCoordinateX rlnCoordinateY"
XMIPP = (
    "# XMIPP_STAR_1 *\ndata_header\n_pickingMicrographState Auto\n"
    + star("enabled xcoor ycoor", "1 100 50", "-1 7 7", block="particles")
    + star("xcoor ycoor cost enabled", "30 40 0.5 1", block="particles_auto")
)
EMAN2 = json.dumps({"boxes": [[100.0, 50, "manual"], [30, 40, "auto_gauss"]], "quality": 5})
ONE_MICROGRAPH = {
    "m.txt": "100 50\n30 40\n",
    "m.coord": "100\t50\n30\t40",
    "m.coords": "100 50 0\n30 40 0\n",
    "m.box": "80 30 41 41 -3\n10 20 41 41 -3\n",
    "m.BOX": "-20\t-70\t240\t240\n-90\t-80\t240\t240\n",
    "m.cbox": star(CBOX, "80 35 <NA> 40 30 .9 <NA>", "10 25 <NA> 40 30 .1 <NA>", block="cryolo"),
    "old/m.cbox": "80 30 40 40 0.9\n10 20 40 40 0.1\n",
    "m_autopick.star": xy_star("100.000000 50.000000", "  30 40"),
    "m_automatch.star": star("rlnCoordinateY rlnAnglePsi rlnCoordinateX", "50 0 100", "40 0 30"),
    "m_BoxNet2Mask_20180918.star": xy_star("100 50", "30 40"),
    "m.pos": XMIPP,
    "m_info.json": EMAN2,
    "m.csv": "X-Coordinate,Y-Coordinate,Diameter\n100,50,108\n30,40,108\n",
    "m.spi": " ;spi/spi\n 1 4 101.0 51.0 1.0 0.9\n 2 4 9.0 9.0 2.0 0.1\n 2 4 31.0 41.0 2.0 0.8\n",
    "m.xyz": " ; old\n    1 2101.0000000051.000000000\n    2 231.00000000041.000000000\n",
}


@pytest.mark.parametrize("name", ONE_MICROGRAPH)
def test_every_per_micrograph_format_gives_the_same_centres(tmp_path, name):
    picks = read_text_as(tmp_path, name, ONE_MICROGRAPH[name]).picks
    assert as_lists(picks) == {"m": [[100, 50], [30, 40]]}


@pytest.mark.parametrize(
    ("name", "score"),
    [("m.box", None), ("m.coords", None), ("m.cbox", [0.9, 0.1]), ("m.spi", [0.9, 0.8])],
)
def test_flags_and_depths_are_not_scores(tmp_path, name, score):
    found = read_text_as(tmp_path, name, ONE_MICROGRAPH[name]).picks.score
    assert (found if found is None else found.tolist()) == score


def test_a_threshold_keeps_the_picks_added_by_hand(tmp_path):
    labels = "rlnCoordinateX rlnCoordinateY rlnAutopickFigureOfMerit"
    text = star(labels, "1 1 -2.5", "2 2 -999", "3 3 0.5")
    picks = read_text_as(tmp_path, "m.star", text, min_score=0).picks
    assert (picks.xy[:, 0].tolist(), picks.score.tolist()) == ([2, 3], [0.5, 0.5])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.star", star(POOLED, "0001 1 2", "1 3 4", "0001 5 6")),
        ("p.tsv", "image_name\tx_coord\ty_coord\n0001\t1\t2\n1\t3\t4\n0001\t5\t6\n"),
    ],
)
def test_pooled_rows_come_in_any_order_and_names_stay_text(tmp_path, name, text):
    picks = read_text_as(tmp_path, name, text).picks
    assert as_lists(picks) == {"0001": [[1, 2], [5, 6]], "1": [[3, 4]]}


def write_cs(path, **fields):
    columns = {name.replace("__", "/"): np.asarray(values) for name, values in fields.items()}
    records = np.zeros(len(columns["uid"]), [(k, v.dtype, v.shape[1:]) for k, v in columns.items()])
    for name, values in columns.items():
        records[name] = values
    with path.open("wb") as stream:
        np.save(stream, records)


@pytest.mark.parametrize("given", ["J5_particles.cs", "J5_passthrough_particles.cs", "."])
def test_cryosparc_halves_join_on_uid_and_the_shape_is_height_first(tmp_path, given):
    uid = np.array([2**64 - 1, 2**64 - 2], dtype=np.uint64)  # equal as floats
    write_cs(tmp_path / "J5_particles.cs", uid=uid[::-1], pick_stats__ncc_score=[0.25, 0.75])
    write_cs(
        tmp_path / "J5_passthrough_particles.cs",
        uid=uid,
        location__micrograph_path=[b">J2/a.mrc"] * 2,
        location__micrograph_shape=[[4000, 6000]] * 2,
        location__center_x_frac=np.float32([100 / 6000, 0.5]),
        location__center_y_frac=np.float32([0.25, 0.5]),
    )
    picks = read_picks(tmp_path / given).picks
    assert picks.micrographs == ("J2/a.mrc",)
    rows = sorted(np.column_stack([picks.xy, picks.score]).tolist())
    assert rows == [[100, 1000, 0.75], [3000, 2000, 0.25]]


def test_a_pickled_cs_file_is_never_loaded(tmp_path):
    write_cs(tmp_path / "a.cs", uid=[1], anything=np.array([{}], dtype=object))
    with pytest.raises(InputError, match=r"a\.cs: not a whole cryoSPARC"):
        read_picks(tmp_path / "a.cs")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.box", "#micrograph: m.mrc\n#segment length: 384\n#helix: (1, 2),(3, 4),100\n1\t2\n"),
        ("m.box", "1 2 100 100 -1\n300 400 100 100 -2\n"),
        ("m.cbox", star(CBOX, "1 2 <NA> 40 40 1 0.0", block="cryolo")),
        ("m.cbox", star("CoordinateX CoordinateY", "1 2", block="filament_vertices")),
        ("m.star", star("rlnCoordinateX rlnCoordinateY rlnHelicalTubeID", "1 2 1")),
        ("m_info.json", '{"helixboxes": [[1, 2, 3, 4, 100]]}'),
    ],
)
def test_filaments_are_refused(tmp_path, name, text):
    with pytest.raises(InputError, match=f"{name}.*filaments"):
        read_text_as(tmp_path, name, text)


def test_one_filament_file_among_boxes_is_refused(tmp_path):
    files = {"m1.box": "1 2 100 100 -3\n", "m2.box": "1 2 100 100 -1\n300 400 100 100 -2\n"}
    with pytest.raises(InputError, match=r"m2\.box.*filaments"):
        read_picks(write_files(tmp_path, files))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.txt", "1 2\n3 oops\n", "line 2: column 2 is 'oops', which is not a number"),
        ("m.txt", "1 2\n\n3\n", "line 3: fewer values"),
        ("m.txt", "1 2\n3 4 5\n", "line 2: more values"),
        ("m.txt", "1 2\nnan 4\n", "line 2.*finite"),
        ("m.txt", "1 2\n1e30 4\n", "line 2.*far outside"),
        ("m.txt", "1 2\n".encode("utf-16"), "not UTF-8"),
        ("m.txt", "1 50 60\n2 70 80\n3 90 10\n", "may number the rows"),
        ("m.txt", "50 60 100 100\n", "corners or centres"),
        ("m.csv", "x,score\n1,2\n", "no column for y"),
        ("m.csv", "x,y,x_coord\n1,2,3\n", "more than one column for x"),
        ("m.csv", "x,y,z\n1,2,3\n4,5,6\n", "line 3.*tomogram"),
        ("m.coords", "1 2 3\n4 5 6\n", "line 2.*tomogram"),
        ("m.csv", "micrograph,x,y\n,1,2\n", "line 2: micrograph is empty"),
        ("m.box", "1 2\n", "needs x, y, width and height"),
        ("m.box", "1 2 -5 5\n", "line 1.*negative size"),
        ("m.star", xy_star("1 2", "3"), "line 8: fewer values"),
        ("m.star", xy_star("1 2", "3 inf"), "line 8: rlnCoordinateY is 'inf'"),
        ("m.star", star("rlnCoordinateX", "1"), "no column rlnCoordinateY"),
        ("m.star", "1 2\n", "line 1: not a STAR file"),
        ("m.star", b"\0" * 100, "damaged"),
        ("m_info.json", '{"boxes": [[1, 2], [3]]}', "box 2"),
        ("m_info.json", '{"boxes": [[1, 2', "line .*not JSON"),
        ("m.spi", " ;spi\n 1 2 5.0 6.0\n 2 2 7.0\n", "line 3"),
        ("m.cs", b"\x95CSDAT", "compressed"),
        ("m.cs", b"\x93NUMPY\x01", "not a whole"),
        ("m.xlsx", b"PK\3\4", "not a known kind"),
    ],
)
def test_bad_input_is_refused_with_its_file_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        read_text_as(tmp_path, name, content)


@pytest.mark.parametrize("name", ONE_MICROGRAPH)
def test_random_damage_gives_finite_picks_or_a_message(tmp_path, name):
    rng, whole = np.random.default_rng(0), ONE_MICROGRAPH[name]
    for _ in range(20):
        start = rng.integers(len(whole))
        noise = rng.choice(
            ["", "\n", '"', "#", ",", ";", "\t", "-", "e999", "é", "_", "\x1f", "\r"]
        )
        try:
            read = read_text_as(
                tmp_path, name, whole[:start] + noise + whole[start + rng.integers(9) :]
            )
        except InputError as error:
            assert name.rpartition("/")[2] in str(error)  # noqa: PT017
        else:
            assert np.isfinite(read.picks.xy).all()


@pytest.mark.parametrize(
    ("variable", "name"),
    [
        ("CRYOBAKE_MAX_PICKS_PER_SET", "m.txt"),
        ("CRYOBAKE_MAX_PICKS_PER_SET", "m_info.json"),
        ("CRYOBAKE_MAX_TABLE_COLUMNS", "m.csv"),
        ("CRYOBAKE_MAX_DOCUMENT_BYTES", "m_info.json"),
    ],
)
def test_limits(tmp_path, monkeypatch, variable, name):
    monkeypatch.setenv(variable, "1")
    with pytest.raises(LimitError, match=f"{name}.*{variable}"):
        read_text_as(tmp_path, name, ONE_MICROGRAPH[name])


def test_a_spreadsheets_total_is_not_taken_for_a_pick(tmp_path):
    with pytest.raises(InputError, match=r"line 4: micrograph is 'Total'.*delete the row"):
        read_text_as(tmp_path, "m.csv", "micrograph,x,y\na,1,2\na,3,4\nTotal,4,6\n")

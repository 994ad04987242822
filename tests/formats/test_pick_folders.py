"""Folders as programs and people leave them."""

import pytest

from cryobake.errors import InputError
from cryobake.formats.options import ReadOptions
from cryobake.formats.pick_files import read_picks
from tests.support.pick_files import as_lists, star, write_files, xy_star

BOX, OTHER, XY = "0 10 20 20\n", xy_star("500 500"), xy_star("10 20")
CBOX = star("CoordinateX CoordinateY Width Height Confidence", "0 10 20 20 .9", "7 7 20 20 .1")
POOLED = "rlnMicrographName rlnCoordinateX rlnCoordinateY"
FOLDERS = {
    "crYOLO": {
        "EMAN/mic_1.box": BOX,
        "STAR/mic_1.star": XY,
        "CBOX/mic_1.cbox": CBOX,
        "CRYOSPARC/cryosparc.star": star(POOLED, "mic_1.mrc 10 4076"),
        "DISTR/size_distribution_summary_20240131.txt": "MEAN,120\nSD,4\n",
        "config.json": "{'model': }",
        "logs/cmdlogs/command_predict_20240131-120000.txt": "predict -t 0.3 -g 0 1\n",
    },
    "Gautomatch": {
        "mic_1_automatch.star": XY,
        "mic_1_automatch.box": BOX,
        "mic_1_rejected.star": OTHER,
        "mic_1_rejected.box": "5 5 20 20\n",
        "mic_1_ctf.txt": "# Output from CTFFind\n1.0 15000.2 14800.9 45.0 0.0 0.1 3.5\n",
        "mic_1_avrot.txt": "0.1 0.2 0.3\n0.4 0.5\n",
        "mic_1.mrc": b"\0" * 1024,
        "gautomatch.log": "1 2\n",
    },
    "Warp": {
        "matching/mic_1_BoxNet2Mask_20180918.star": xy_star("10 20", "7 7"),
        "allparticles_BoxNet2Mask_20180918.star": star(POOLED, "mic_1 10 20", "mic_2 7 7"),
        "goodparticles_BoxNet2Mask_20180918.star": star(POOLED, "mic_1 10 20"),
        "mic_1.xml": "<Movie/>",
    },
    "RELION 3": {
        "Movies/mic_1_autopick.star": XY,
        "coords_suffix_autopick.star": "CtfFind/job003/micrographs_ctf.star\n",
        "job.star": star("rlnJobOptionVariable rlnJobOptionValue", "other_args a b c"),
        "note.txt": " ++++ Executing new job on Wed Jan 31 12:00:00 2024\n",
        "run.err": "",
        "RELION_JOB_EXIT_SUCCESS": "",
    },
    "EMAN2": {"info/mic_1_info.json": '{"boxes": [[10, 20]]}', "info/project.json": "{}"},
    "a bakeoff entry": {
        "mic_1.txt": "10 20\n",
        "README.txt": "Box 200 200\nÅ".encode("latin-1"),
        "about our picker.txt": "We used a threshold of 0.3.\n",
        "summary.txt": "1 1\n",
        "counts.csv": "micrograph,particles\nmic_1,1\n",
        ".DS_Store": b"\0",
        "__MACOSX/._mic_1.txt": b"\0",
    },
    "logs of any name": {
        "mic_1.box": BOX,
        "loss.txt": "1 0.53\n2 0.41\n",
        "run3.txt": "Å 1 2\n".encode("latin-1"),
        "empty.txt": "",
    },
}


@pytest.mark.parametrize("program", FOLDERS)
def test_litter_is_never_read_as_picks(tmp_path, program):
    read = read_picks(write_files(tmp_path, FOLDERS[program]))
    assert as_lists(read.picks) == {"mic_1": [[10, 20]]}
    assert any(note.startswith("Skipped") for note in read.report.notes)


def test_formats_may_differ_between_micrographs(tmp_path):
    files = {"mic_1.box": BOX, "mic_2.txt": "10 20\n", "more.csv": "micrograph,x,y\nm,10,20\n"}
    read = read_picks(write_files(tmp_path, files))
    assert as_lists(read.picks) == {name: [[10, 20]] for name in ("mic_1", "mic_2", "m")}
    assert read.report.anchor == "both"


def test_a_damaged_pick_file_is_not_passed_over_as_litter(tmp_path):
    with pytest.raises(InputError, match=r"mic_2\.txt, line 2"):
        read_picks(write_files(tmp_path, {"mic_1.box": BOX, "mic_2.txt": "1 2\n3 x\n"}))


def test_files_that_disagree_need_a_choice(tmp_path):
    write_files(tmp_path, {"m.box": BOX, "m.star": OTHER})
    with pytest.raises(InputError, match=r"m\.star and m\.box hold different picks.*--files"):
        read_picks(tmp_path)
    assert as_lists(read_picks(tmp_path, ReadOptions(files="*.box")).picks) == {"m": [[10, 20]]}


def test_subfolders_tell_equal_names_apart(tmp_path):
    write_files(tmp_path, {"run/A/001.box": BOX, "run/B/001.box": BOX * 2})
    picks = read_picks(tmp_path, micrographs=["B/001.mrc", "A/001.mrc"]).picks
    assert {name: len(xy) for name, xy in picks.items()} == {"A/001.mrc": 1, "B/001.mrc": 2}


def test_no_picks_differs_from_not_submitted(tmp_path):
    files = {
        "m1.star": XY,
        "m2.star": "",
        "m3.star": "\ndata_\n",
        "m4.star": xy_star(),
        "m9.star": XY,
    }
    report = read_picks(
        write_files(tmp_path, files), micrographs=[f"m{i}.mrc" for i in range(1, 6)]
    ).report
    assert report.empty_micrographs == ["m2.mrc", "m3.mrc", "m4.mrc"]
    assert (report.not_submitted, report.unmatched, report.unmatched_picks) == (
        ["m5.mrc"],
        ["m9"],
        1,
    )
    assert (
        report.summary() == "1 pick on 4 micrographs (3 empty), from 5 files: RELION STAR, centres"
    )


def test_an_unknown_suffix_can_be_named(tmp_path):
    write_files(tmp_path, {"m1_mine.box": BOX})
    assert "--name-suffix=_mine" in read_picks(tmp_path, micrographs=["m1"]).report.notes[0]
    assert read_picks(tmp_path, ReadOptions(name_suffix="_mine")).picks.micrographs == ("m1",)


def listing(path):
    labels = "rlnMicrographName rlnMicrographCoordinates"
    return star(labels, f"Mics/a.mrc {path}", block="coordinate_files")


@pytest.mark.parametrize("job", ["AutoPick/job008", "moved"])
@pytest.mark.parametrize("given", ["", "autopick.star"])
def test_a_list_of_files_is_followed_even_out_of_its_project(tmp_path, job, given):
    files = {"autopick.star": listing("AutoPick/job008/Movies/x.box"), "Movies/x.box": BOX}
    write_files(tmp_path / job, files)
    assert as_lists(read_picks(tmp_path / job / given).picks) == {"Mics/a.mrc": [[10, 20]]}


@pytest.mark.parametrize(
    "entry", ["../private/m.box", "{}/private/m.box", "link.box", "absent.box"]
)
def test_a_list_cannot_reach_outside_the_roots(tmp_path, entry):
    write_files(tmp_path, {"private/m.box": BOX, "open/a.star": listing(entry.format(tmp_path))})
    (tmp_path / "open/link.box").symlink_to(tmp_path / "private/m.box")
    with pytest.raises(InputError, match="was not found"):
        read_picks(tmp_path / "open/a.star", roots=[tmp_path / "open"])


def test_links_are_followed_only_within_the_roots(tmp_path):
    write_files(tmp_path, {"private/m2.box": BOX, "open/m1.box": BOX})
    folder = tmp_path / "open"
    (folder / "m2.box").symlink_to(tmp_path / "private/m2.box")
    (folder / "loop").symlink_to(folder)
    assert read_picks(folder).picks.micrographs == ("m1", "m2")
    assert read_picks(folder, roots=[folder]).picks.micrographs == ("m1",)
    with pytest.raises(InputError, match="outside"):
        read_picks(folder / "m2.box", roots=[folder])

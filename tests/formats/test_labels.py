"""The confidences, classes and rejected candidates of a truth set."""

import pytest

from cryobake.errors import InputError
from cryobake.formats.options import ReadOptions
from cryobake.formats.pick_files import read_picks
from tests.support.pick_files import as_lists, read_text_as, star, write_files

TRUTH = {
    "t.csv": "Micrograph,X,Y,Confidence,View,Rejection reason\n"
    "b,1,1,Certain,side,\na,2,2,,,Ice\nb,3,3,unsure,top,touches\na,4,4,,side,\n"
    "b,5,5,rejected,,ice\nb,6,6,rejected,,\n",
    "t.star": star(
        "rlnMicrographName rlnCoordinateX rlnCoordinateY "
        "cryobakeConfidence cryobakeClass cryobakeReason",
        *("b 1 1 Certain side ''", "a 2 2 '' '' Ice", "b 3 3 unsure top touches"),
        *("a 4 4 '' side ''", "b 5 5 rejected '' ice", "b 6 6 rejected '' ''"),
    ),
}


def rows(read):
    columns = (read.labels[key].tolist() for key in sorted(read.labels))
    return list(zip(read.picks.xy[:, 0].tolist(), *columns, strict=True))


@pytest.mark.parametrize("name", TRUTH)
def test_labels_follow_their_picks_and_rejected_rows_are_not_picks(tmp_path, name):
    read = read_text_as(tmp_path, name, TRUTH[name])
    assert rows(read) == [(1, "side", "certain"), (3, "top", "unsure"), (4, "side", "")]
    assert read.picks.score is None
    assert {reason: as_lists(picks) for reason, picks in read.rejected.items()} == {
        "ice": {"b": [[5, 5]], "a": [[2, 2]]},
        "no reason given": {"b": [[6, 6]], "a": []},
    }
    known = read_picks(tmp_path / name, micrographs=["a.mrc"])
    assert rows(known) == [(4, "side", "")]
    assert as_lists(known.rejected["ice"]) == {"a.mrc": [[2, 2]]}


def test_labels_follow_a_threshold_and_files_without_them(tmp_path):
    files = {"m1.csv": "x,y,score\n1,1,9\n", "m2.csv": "x,y,score,class\n2,2,0,top\n3,3,9,side\n"}
    read = read_picks(write_files(tmp_path, files), ReadOptions(min_score=1))
    assert rows(read) == [(1, ""), (3, "side")]


def test_a_confidence_in_numbers_is_a_score(tmp_path):
    read = read_text_as(tmp_path, "m.csv", "x,y,confidence\n1,2,0.75\n")
    assert (read.picks.score.tolist(), read.labels) == ([0.75], {})


@pytest.mark.parametrize("words", [("certain", "maybe"), ("", "high")])
def test_an_unknown_confidence_is_refused(tmp_path, words):
    with pytest.raises(InputError, match=f"line 3: confidence is '{words[1]}'.*certain, probable"):
        read_text_as(tmp_path, "m.csv", "x,y,confidence\n1,2,{}\n3,4,{}\n".format(*words))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.star", star("rlnCoordinateX rlnCoordinateY rlnClassNumber", "1 2 7")),
        ("m.csv", "x,y,class,rlnClassNumber\n1,2,top,7\n"),
    ],
)
def test_any_column_can_give_the_class(tmp_path, name, text):
    assert rows(read_text_as(tmp_path, name, text, class_column="rlnClassNumber")) == [(1, "7")]

from itertools import permutations

import pytest

from cryobake.errors import InputError
from cryobake.formats.names import align_names, match_names, suffix_advice
from cryobake.picks import PickSet


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("MotionCorr/job002/Movies/mic_1.mrc", "mic_1.jpg"),
        ("C:\\data\\mic_1.TIF", "Movies/mic_1.mrc"),
        ("May08_03.05.02.bin_avg", "May08_03.05.02.bin_avg.png"),
        ("x.frames_patch_aligned.mrc", "Movies/x_frames.mrc"),
        ("J3/motioncorrected/010854808058330594263_mic_1_patch_aligned_doseweighted.mrc", "mic_1"),
        ("010854808058330594263_000000000000000000042_mic_1.mrc", "mic_1.tif"),
        ("mic_1_autopick.star", "mic_1_DW.mrc"),
        ("MIC_1", "mic_1.mrc"),
    ],
)
def test_names_of_one_micrograph_match_either_way(name, known):
    assert match_names([name], [known, "mic_10.mrc", "May08_03.05.png"]) == {name: known}
    assert match_names([known, "mic_10"], [name]) == {known: name}


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("mic_1", "mic_10.mrc"),
        ("mic_1", "old_mic_1.mrc"),
        ("0001", "1.mrc"),
        ("mic.1", "mic.2"),
        ("202401311200001_mic", "202401311200002_mic"),
        ("1_mic", "2_mic"),
    ],
)
def test_names_of_different_micrographs_never_match(name, known):
    assert match_names([name], [known]) == match_names([known], [name]) == {}


def test_the_closest_name_wins():
    known = ["A/001.mrc", "B/001.mrc", "m_DW.mrc", "m.mrc"]
    names = ["job/A/001", "job/B/001", "m_DW", "m"]
    assert match_names(names[::-1], known) == dict(zip(names, known, strict=True))


def test_folders_that_both_sides_use_tell_micrographs_apart():
    assert match_names(["A/001", "B/002"], ["A/001.mrc", "A/002.mrc"]) == {"A/001": "A/001.mrc"}


def test_a_tie_either_way_is_an_error_that_says_so():
    both = ["A/001.mrc", "B/001.mrc"]
    for sides in permutations([["001"], both]):
        with pytest.raises(InputError, match=r"'001' is ambiguous.*A/001\.mrc.*B/001\.mrc"):
            match_names(*sides)


def test_sets_get_the_fullest_names_in_any_order():
    names = {"a": ["m1", "m2"], "b": ["Movies/m2.mrc", "Movies/m3.mrc"], "c": ["m3_DW", "m1_DW"]}
    for order in permutations(names):
        sets = align_names({key: PickSet.from_rows(names[key], [], []) for key in order})
        assert sets["a"].micrographs == ("m1_DW", "Movies/m2.mrc")
        assert sets["c"].micrographs == ("Movies/m3.mrc", "m1_DW")


def test_an_unknown_suffix_is_pointed_out_but_a_number_is_not():
    assert "--name-suffix=_my_model" in suffix_advice(["mic_1_my_model"], ["mic_1.mrc"])
    assert suffix_advice(["mic_1_2", "mic_10"], ["mic_1.mrc"]) == ""

import numpy as np
import polars as pl
import pytest
import starfile

from cryobake.errors import InputError
from cryobake.formats import rows
from cryobake.formats.star import read_star, write_star
from tests.support.pick_files import star, write_files


def test_a_relion_5_file_reads_as_starfile_reads_it(data):
    file = data / "relion-class2d/Class2D/job010/run_it025_data.star"
    theirs = starfile.read(file)["particles"]
    ours = read_star(file, numbers=set(theirs.select_dtypes("number").columns))["particles"]
    assert ours.columns == list(theirs.columns)
    for label in ours.columns:
        expected = theirs[label].tolist()
        if ours[label].dtype.is_float():
            expected = pytest.approx(expected, rel=1e-12)
        assert ours[label].to_list() == expected


def test_blocks_without_a_loop_comments_and_quotes(tmp_path):
    text = "# version\ndata_general\n_a 0001 # one\n_b 'two words'\n" + star(
        "name x", '"my data_1/m.mrc" 1 # first', "# a comment", "it's 2", block="rows"
    )
    blocks = read_star(write_files(tmp_path, {"a.star": text}) / "a.star", numbers=["x"])
    assert blocks["general"].rows() == [("0001", "two words")]
    assert blocks["rows"].rows() == [("my data_1/m.mrc", 1.0), ("it's", 2.0)]


@pytest.mark.parametrize("batch", [200, 2**21])
def test_random_spacing_and_blocks_read_as_plain_splitting_does(tmp_path, monkeypatch, batch):
    monkeypatch.setattr(rows, "_BATCH_CHARACTERS", batch)
    rng = np.random.default_rng(1)
    words, blanks = ["1.5", "data_x", "0001", "a/b.mrc", "-3"], [" ", "\t", "     ", " \t "]
    lines = {
        block: ["".join(rng.choice(blanks) + rng.choice(words) for _ in "abc") for _ in range(40)]
        for block in ("one", "two", "three")
    }
    text = "".join(star("a b c", *own, block=block) for block, own in lines.items())
    blocks = read_star(write_files(tmp_path, {"a.star": text}) / "a.star")
    for block, own in lines.items():
        assert blocks[block].rows() == [tuple(line.split()) for line in own]


def test_awkward_text_survives_writing(tmp_path):
    names = ["a b", "_x", "#1", "data_", "loop_", "it's", 'say "x" y', "0001", "Å"]
    table = pl.DataFrame({"name": names, "x": np.arange(len(names)) / 7})
    write_star(tmp_path / "a.star", {"rows": table})
    assert read_star(tmp_path / "a.star", numbers=["x"])["rows"].equals(table)


def test_a_name_cannot_add_a_row(tmp_path):
    with pytest.raises(InputError, match="cannot be written"):
        write_star(tmp_path / "a.star", {"rows": pl.DataFrame({"name": ["a\nb"]})})

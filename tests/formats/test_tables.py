import polars as pl
import pytest

from cryobake.errors import InputError
from cryobake.formats import rows
from cryobake.formats.tables import write_csv
from tests.support.pick_files import as_lists, read_text_as

SAVED = {
    "clean": "micrograph,x,y\na,1234.5,20\nb,30,40\n",
    "windows": "\ufeffmicrograph,x,y\r\na,1234.5,20\r\nb,30,40\r\n",
    "old mac": "micrograph,x,y\ra,1234.5,20\rb,30,40",
    "semicolons and decimal commas": "Micrograph;X;Y\na;1234,5;20\nb;30;40\n",
    "thousands": 'micrograph,x,y\na,"1,234.5",20\nb,30,40\n',
    "title and empty rows": "Picks of 3 May,,\n,,\nmicrograph,x,y\na,1234.5,20\n,,\nb,30,40\n\n",
    "quoted": '"micrograph","x","y"\n"a","1234.5","20"\n"b","30","40"\n',
    "padded": " micrograph , x , y \n a , 1234.5 , 20 \n b , 30 , 40 \n",
    "units and order": "Y (px),X (px),Image name,Note\n20,1234.5,a,\n40,30,b,faint\n",
    "index column": ",micrograph,x,y\n0,a,1234.5,20\n1,b,30,40\n",
    "empty columns": ",micrograph,x,y,,\n,a,1234.5,20,,\n,b,30,40,,\n",
    "joined tables": "micrograph,x,y\na,1234.5,20\nmicrograph,x,y\nb,30,40\n",
    "comments": "# picked twice\nmicrograph x y\na 1234.5 20\n# next\nb 30 40\n",
    "commented header": "# micrograph x y\na 1234.5 20\nb 30 40\n",
    "no header": "a,1234.5,20\nb,30,40\n",
    "a name for each pick": "name,micrograph,x,y\np1,a,1234.5,20\np2,b,30,40\n",
    "a cell of two lines": 'micrograph,x,y,note\na,1234.5,20,"one,\ntwo"\nb,30,40,\n',
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, how):
    picks = read_text_as(tmp_path, "p.csv", SAVED[how]).picks
    assert as_lists(picks) == {"a": [[1234.5, 20]], "b": [[30, 40]]}


def test_a_comma_that_may_mark_thousands_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r"line 2: x is '1,234', whose comma"):
        read_text_as(tmp_path, "p.csv", "x;y\n1,234;5\n")


def test_a_damaged_first_row_is_not_taken_for_a_title(tmp_path):
    with pytest.raises(InputError, match="line 1"):
        read_text_as(tmp_path, "m.txt", "1O0 200\n300 400\n")


def test_columns_can_be_named(tmp_path):
    picks = read_text_as(
        tmp_path, "m.txt", "1 50 60 .5\n2 70 80 .7\n", columns="skip,y,x,score"
    ).picks
    assert (picks.xy.tolist(), picks.score.tolist()) == ([[60, 50], [80, 70]], [0.5, 0.7])


def test_rows_and_line_numbers_survive_the_cuts_between_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "_BATCH_CHARACTERS", 64)
    text = "x,y\n" + "".join(f"{i},{i + 1}\n\n" for i in range(50))
    assert read_text_as(tmp_path, "m.csv", text).picks.xy.tolist() == [
        [i, i + 1] for i in range(50)
    ]
    with pytest.raises(InputError, match="line 102: y is 'oops'"):
        read_text_as(tmp_path, "m.csv", text + "1,oops\n")


def test_text_that_a_spreadsheet_would_run_stays_text(tmp_path):
    write_csv(tmp_path / "t.csv", pl.DataFrame({"=name": ["=1+1", "@a", "b"], "x": [-1, 2, 3]}))
    assert (tmp_path / "t.csv").read_text() == "'=name,x\n'=1+1,-1\n'@a,2\nb,3\n"


def test_points_group_thousands_beside_decimal_commas(tmp_path):
    read = read_text_as(tmp_path, "m.csv", "x;y\n1.234,5;20\n1.500;30\n")
    assert read.picks.xy[:, 0].tolist() == [1234.5, 1500]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n300;20\n1.234;30\n", "line 3: x is '1.234', whose point may mark"),
        ("x,y\n#DIV/0!,20\n3,4\n", "line 2: x is '#DIV/0!'"),
        ("1 2\n#N/A 4\n", "line 2: column 1 is '#N/A'"),
        ("#REF!,2\n3,4\n5,6\n", "line 1: column 1 is '#REF!'"),
        ("micrograph,x,y,score\nm,1,2,3\nTotal,,,3\n", "line 3: micrograph is 'Total'"),
    ],
)
def test_a_spreadsheets_leftovers_are_not_misread(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text_as(tmp_path, "m.csv", text)


def test_small_fractions_are_not_taken_for_thousands(tmp_path):
    read = read_text_as(tmp_path, "m.tsv", "x\ty\n300\t20.125\n1.25\t1.125\n")
    assert read.picks.xy.tolist() == [[300, 20.125], [1.25, 1.125]]

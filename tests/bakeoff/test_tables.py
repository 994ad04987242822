import csv
import json
from typing import get_args

import numpy as np
import pytest

from cryobake.bakeoff.annotations import Annotations
from cryobake.bakeoff.options import TableName, VerdictOptions
from cryobake.bakeoff.tables import export_table
from cryobake.bakeoff.verdict import judge
from tests.support.pickers import particles, picker

AWKWARD = r"=A1 & \input{x}_5%"


@pytest.fixture(scope="module")
def verdict():
    rng = np.random.default_rng(0)
    truth = particles(rng)
    sets = {"truth": truth, "b": picker(rng, truth, 0.5), AWKWARD: picker(rng, truth, separation=2)}
    options = VerdictOptions(radius_angstrom=100, pixel_size_angstrom=2, reference="truth")
    notes = Annotations(particle_class=rng.choice(["side", "top"], len(truth)))
    return judge(sets, options, annotations=notes)


@pytest.mark.parametrize("table", get_args(TableName))
def test_every_table_has_the_same_rows_and_states_the_rules_in_every_format(verdict, table):
    whole = json.loads(export_table(verdict, table, "json"))
    rows = list(csv.DictReader(export_table(verdict, table, "csv").splitlines()))
    text, latex = (export_table(verdict, table, format) for format in ("txt", "tex"))
    assert len(rows) == len(whole["rows"]) == latex.count("\\\\\n") - 1 == text.count("\n") - 3 > 0
    assert whole["rules"]["radius_px"] == float(rows[0]["rule_radius_px"]) == 50
    assert "One-to-one matching within 50 px (100 Å), no border" in text
    assert r"within 50 px (100 \AA{})" in latex


@pytest.mark.parametrize("table", ["matrix", "leaderboard"])
def test_a_name_stays_text(verdict, table):
    cells = [c for row in csv.reader(export_table(verdict, table, "csv").splitlines()) for c in row]
    assert "'" + AWKWARD in cells
    assert not any(cell.startswith("=") for cell in cells)
    latex = export_table(verdict, table, "tex")
    assert r"=A1 \& \textbackslash{}input\{x\}\_5\%" in latex
    assert r"\input" not in latex

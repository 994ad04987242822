import re

import numpy as np
import pytest

from cryobake.picking.rerun import rerun_bakeoff
from cryobake.simulation.phantoms import solid_particle
from tests.support.particle_files import write_stack


def test_any_map_gives_a_page_with_its_figures(run, tmp_path):
    volume = write_stack(tmp_path / "mine.mrc", solid_particle(25), 6.0)
    run("reproduce", "huang-tagare", "-o", tmp_path, "--map", volume, "--repeats", 2)
    page = (tmp_path / "huang-tagare.md").read_text(encoding="utf-8")
    assert "`mine.mrc`, in a box of 25 px of 6 Å" in page
    assert not re.search(r"\bnan\b", page)
    figures = re.findall(r"!\[.*]\((.*)\)", page)
    assert sorted(tmp_path / name for name in figures) == sorted(tmp_path.glob("*/*.png"))
    assert len(figures) == 7


@pytest.mark.parametrize(("shape", "message"), [((3, 16, 16), "cube"), ((16, 16, 16), "blank")])
def test_a_bad_map_is_refused(run, tmp_path, shape, message):
    volume = write_stack(tmp_path / "bad.mrc", np.zeros(shape, np.float32))
    refused = run("reproduce", "huang-tagare", "-o", tmp_path, "--map", volume, fails=True)
    assert re.search(f"bad.mrc.*{message}", refused.stderr)


@pytest.mark.slow
def test_in_the_2003_bakeoff_the_ten_reach_f1_07_and_auto_meets_the_25_10_rule():
    standings = {row.name: row for row in rerun_bakeoff().leaderboard.standings}
    assert standings["auto"].meets_25_10
    assert (
        sum(row.f1 >= 0.7 for name, row in standings.items() if name not in ("auto", "log")) == 10
    )

import json

import numpy as np
import pytest

import cryobake as cb
from tests.support.audits import with_junk
from tests.support.specimens import Specimen, f1, hits
from tests.support.uploads import tsv

OPTIONS = cb.AuditOptions(diameter_px=32)


@pytest.fixture(scope="module", params=["lumpy", "shell"])
def simulated(request, tmp_path_factory):
    specimen = Specimen(request.param, side_px=768, coverage=0.15, snr=9, ice_grains=3)
    paths, truth = specimen.write(tmp_path_factory.mktemp("specimen"), 8, seed=5)
    shares = {"pure": 0, "mixed": 0.25, "poor": 0.5}
    sets = {
        name: with_junk(truth, specimen, junk, len(name) + int(9 * junk))
        for name, junk in shares.items()
    }
    return paths, truth, sets


def test_purity_is_within_five_points_of_the_truth(simulated, tmp_path):
    paths, truth, sets = simulated
    report = cb.audit(paths, sets, OPTIONS, tmp_path)
    assert [each.name for each in report.sets] == ["pure", "mixed", "poor"]
    for each in report.sets:
        right, _, picks = hits(truth, sets[each.name], 16)
        assert each.purity.estimate == pytest.approx(right / picks, abs=0.05)
        assert each.shared + each.excess + each.repeats == picks
    shared, *_, poor, control = report.groups
    assert control.purity.estimate < 0.03
    assert "picks that only poor made look like particles" in poor.sentence
    coarse = np.array(report.frequencies) < report.alignment_limit
    assert np.mean(shared.frc, where=coarse) > np.mean(control.frc, where=coarse)
    assert {shared.means.file, poor.gallery.file} <= {file.name for file in tmp_path.iterdir()}


def test_the_clean_command_keeps_particles_and_drops_junk(simulated, run, tmp_path):
    paths, truth, sets = simulated
    for name, picks in sets.items():
        (tmp_path / f"{name}.tsv").write_text(tsv(picks))
    folder = next(iter(paths.values())).parent
    files = tmp_path / "poor.tsv", tmp_path / "mixed.tsv"
    run("clean", *files, "-m", folder, "--diameter", 32, "-o", tmp_path / "kept.tsv")
    right, _, picks = hits(truth, cb.read_picks(tmp_path / "kept.tsv").picks, 16)
    assert right / picks > 0.9
    assert right > 0.9 * hits(truth, sets["poor"], 16)[0]


@pytest.mark.parametrize("picker", ["random", "log"])
def test_nothing_in_pure_noise_counts_as_a_particle(picker, tmp_path):
    specimen = Specimen(side_px=768, snr=0)
    paths, anywhere = specimen.write(tmp_path, 4)
    if picker == "log":  # peaks of the noise, which look alike and which two runs agree on
        anywhere = cb.pick_particles(
            paths, cb.PickOptions(diameter_px=32, method="log", threshold=2)
        )
    sets = {"first": anywhere, "second": with_junk(anywhere, specimen, 0.2, 1)}
    report = cb.audit(paths, sets, OPTIONS, tmp_path / "audit")
    assert not report.confirmed
    assert [each.purity.estimate for each in report.sets] == [0, 0]
    with pytest.raises(cb.InputError, match="cannot be told from junk"):
        cb.clean(paths, sets, "first", cb.CleanOptions(diameter_px=32))


def test_too_few_picks_are_refused(tmp_path):
    paths, truth = Specimen(side_px=256).write(tmp_path, 1)
    with pytest.raises(cb.InputError, match="needs 60 picks"):
        cb.audit(paths, {"a": truth}, OPTIONS, tmp_path)


@pytest.mark.slow
def test_on_betagal_the_audit_ranks_pickers_and_cleaning_helps_topaz(data, run, tmp_path):
    folders = [data / "betagal/picks" / name for name in ("topaz", "deeppicker", "cryolo")]
    common = *folders, "-m", data / "betagal/micrographs", "--diameter", 108
    report = json.loads(run("audit", *common, "-o", tmp_path, "--json").stdout)
    assert [each["name"] for each in report["sets"]] == ["cryolo", "topaz", "deeppicker"]
    run("clean", *common, "-o", tmp_path / "cleaned.tsv")
    paths = {"truth": data / "betagal/picks/reference", "test": tmp_path / "cleaned.tsv"}
    sets = cb.align_names({name: cb.read_picks(path).picks for name, path in paths.items()})
    assert f1(sets["truth"], sets["test"], 54) >= 0.83

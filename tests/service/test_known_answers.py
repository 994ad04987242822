"""Both main jobs on real data, through REST, in both modes."""

import mrcfile
import numpy as np
import pytest

from tests.support.class_means import correlations
from tests.support.known_answers import BETAGAL
from tests.support.servers import finished, ok
from tests.support.uploads import new_dataset, zipped


def test_betagal_gives_the_known_rates_and_its_mirrored_set_is_held_out(server, data):
    http, dataset = server.admin, new_dataset(server.admin, particle_diameter_px=108)
    for image in (data / "betagal/micrographs").iterdir():
        ok(http.put(f"{dataset}/micrographs/{image.name}", content=image.read_bytes()))
    for folder in [*sorted((data / "betagal/picks").iterdir()), data / "betagal/mirrored"]:
        path = f"{dataset}/pick-sets/{folder.name}?filename=picks.zip"
        entry = ok(http.put(path, content=zipped(folder)))
        assert (entry["frame"]["state"] == "misfit") == (folder.name == "mirrored")

    rules = {"radius_px": 54, "border_px": 0}
    result = finished(http, http.post(f"{dataset}/comparisons", json=rules))["result"]
    assert list(result["held_out"]) == ["mirrored"]
    picks = {each["name"]: each["picks"] for each in result["sets"]}
    found = {
        pair["test"]: (picks[pair["test"]], pair["fnr"], pair["fpr"], pair["f1"])
        for pair in result["pairs"]
        if pair["truth"] == "reference"
    }
    assert found == {name: pytest.approx(row, abs=6e-4) for name, row in BETAGAL.items()}

    ok(http.post(f"/pick-sets/{entry['id']}/frame", json={"action": "accept"}))
    result = finished(http, http.post(f"{dataset}/comparisons", json=rules))["result"]
    (pair,) = (p for p in result["pairs"] if (p["truth"], p["test"]) == ("mirrored", "reference"))
    assert pair["f1"] > 0.99


def test_a_relion_job_gives_relions_own_means(server, data, tmp_path):
    http, project = server.admin, data / "relion-class2d"
    stack = ok(http.put("/stacks/real?filename=job.zip", content=zipped(project)))
    job = finished(http, http.post(f"/stacks/{stack['id']}/class-means"))
    server.client.download(job["id"], tmp_path)

    means, classes = mrcfile.read(tmp_path / "means.mrcs"), job["result"]["classes"]
    assert len(means) == 46
    assert np.isfinite(means).all()
    theirs = mrcfile.read(max((project / "Class2D/job010").glob("*classes.mrcs")))
    largest = np.argsort([-one["particles"] for one in classes])[:8]
    theirs = theirs[[classes[index]["number"] - 1 for index in largest]]
    assert correlations(means[largest], theirs, 26 / 64, 3.54 / 20).min() >= 0.97

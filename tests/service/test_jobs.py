"""Every kind of job, and what can be done to one."""

import io
import zipfile

import cv2
import mrcfile
import numpy as np
import pytest

from tests.support.servers import eventually, finished, ok, refused
from tests.support.specimens import Specimen
from tests.support.uploads import contest, job_archive, mrc_bytes, new_dataset, new_stack, put_set


@pytest.fixture(scope="module")
def specimen(tmp_path_factory):
    return Specimen(side_px=384, snr=12).write(tmp_path_factory.mktemp("specimen"), 4)


def pictured(server, specimen):
    paths, truth = specimen
    dataset = new_dataset(server.admin, particle_diameter_px=32, pixel_size_angstrom=5.6)
    server.client.upload_micrographs(dataset.split("/")[-1], {p.name: p for p in paths.values()})
    ok(put_set(server.admin, dataset, "truth", truth, reference=True))
    return dataset


def test_picks_become_a_stack_and_then_class_means(server, specimen):
    http, dataset = server.admin, pictured(server, specimen)
    picked = finished(http, http.post(f"{dataset}/pickings"))
    again = finished(http, http.post(f"{dataset}/pickings", json={"model": picked["id"]}))
    assert again["result"]["picks"] == picked["result"]["picks"]
    verdict = finished(http, http.post(f"{dataset}/comparisons"))["result"]
    assert verdict["scorecards"]["auto"]["scores"]["f1"] > 0.9

    cut = finished(http, http.post(f"{dataset}/extractions", json={"pick_set": "auto"}))["result"]
    assert cut["particles"] == picked["result"]["picks"]
    request = {"classes": 3, "diameter_px": 32}
    classes = finished(http, http.post(f"/stacks/{cut['stack_id']}/classifications", json=request))
    assert sum(one["particles"] for one in classes["result"]["classes"]) == cut["particles"]
    ok(http.get(f"/jobs/{classes['id']}/thumbnails?particle=1"))
    by_means = {"method": "roseman", "references": classes["id"], "reference_scale": 1}
    assert finished(http, http.post(f"{dataset}/pickings", json=by_means))["result"]["picks"] > 50


def test_a_job_split_across_workers_gives_the_same_means(embedded, lab, tmp_path):
    archive, means = job_archive(count=300), []
    for server in (embedded, lab):
        id = ok(server.admin.put("/stacks/same?filename=job.zip", content=archive))["id"]
        job = finished(server.admin, server.admin.post(f"/stacks/{id}/class-means"))
        server.client.download(job["id"], tmp_path / server.mode)
        means.append(mrcfile.read(tmp_path / server.mode / "means.mrcs"))
    np.testing.assert_allclose(*means, atol=1e-6)


def test_a_class_means_job_hands_back_files_pictures_and_weights(admin):
    job = finished(admin, admin.post(f"{new_stack(admin)}/class-means", json={"method": "mixture"}))
    path = f"/jobs/{job['id']}"
    names = zipfile.ZipFile(io.BytesIO(ok(admin.get(f"{path}/archive")))).namelist()
    assert {"means.mrcs", "weights.csv", "kept.star", "rejected.star"} <= set(names)
    weights = ok(admin.get(f"{path}/classes/2"))
    assert weights["weights"] == sorted(weights["weights"], reverse=True)
    assert sum(weights["kept"]) == job["result"]["classes"][1]["kept"]
    for route, shape in {
        "pictures/mean/2": (32, 32),
        "thumbnails?particle=1&particle=9": (96, 192),
    }.items():
        png = np.frombuffer(ok(admin.get(f"{path}/{route}")), np.uint8)
        assert cv2.imdecode(png, cv2.IMREAD_GRAYSCALE).shape == shape
    for route in ("pictures/mean/3", "classes/7", "thumbnails?particle=121", "files/none"):
        refused(admin.get(f"{path}/{route}"), 404)


def test_a_bare_stack_is_one_class(admin):
    images = np.random.default_rng(0).normal(size=(20, 16, 16)) + np.eye(16)
    stack = ok(admin.put("/stacks/bare?filename=aligned.mrcs", content=mrc_bytes(images, 2.0)))
    job = finished(admin, admin.post(f"/stacks/{stack['id']}/class-means"))
    assert [one["particles"] for one in job["result"]["classes"]] == [20]


def test_a_stack_built_file_by_file_says_what_is_missing(admin):
    files = zipfile.ZipFile(io.BytesIO(job_archive()))
    path = f"/stacks/{ok(admin.post('/stacks', json={'name': 'piecemeal'}))['id']}"
    ok(admin.put(f"{path}/files/run_data.star", content=files.read("simulated_data.star")))
    assert ok(admin.get(path))["contents"]["missing"] == ["simulated.mrcs"]
    failed = finished(admin, admin.post(f"{path}/class-means"), "failed")
    assert "simulated.mrcs" in failed["error"]
    ok(admin.put(f"{path}/files/simulated.mrcs", content=files.read("simulated.mrcs")))
    assert finished(admin, admin.post(f"/jobs/{failed['id']}/retry"))["result"]["particles"] == 120


def test_a_long_job_blocks_no_comparison_and_can_be_cancelled(embedded):
    http, dataset = embedded.admin, contest(embedded.admin)
    stack = new_stack(http, count=600, box_px=48)
    long = ok(http.post(f"{stack}/classifications", json={"classes": 40, "iterations": 200}))
    eventually(lambda: ok(http.get(f"/jobs/{long['id']}"))["progress"] > 0)
    finished(http, http.post(f"{dataset}/comparisons"))
    assert ok(http.post(f"/jobs/{long['id']}/cancel"))["state"] == "cancelled"
    finished(http, http.post(f"{stack}/class-means"), seconds=20)
    assert ok(http.get(f"/jobs/{long['id']}"))["result"] is None


@pytest.mark.parametrize("format", ["csv", "json", "tex"])
def test_tables_state_their_rules(admin, format):
    job = finished(admin, admin.post(f"{contest(admin)}/comparisons", json={"matching": "nearest"}))
    table = admin.get(f"/jobs/{job['id']}/tables/matrix", params={"format": format})
    assert "nearest" in table.text.lower()
    assert "poor" in table.text


def test_deleting_frees_the_disk(server):
    http, before = server.admin, set(server.stored_files())
    dataset, stack = contest(http), new_stack(http)
    finished(http, http.post(f"{stack}/class-means"))
    micrograph = ok(http.get(f"{dataset}/micrographs"))["items"][0]
    ok(http.get(f"/micrographs/{micrograph['id']}/tiles/0/0/0"))
    for path in (dataset, stack):
        ok(http.delete(path))
        refused(http.get(path), 404)
    assert set(server.stored_files()) <= before

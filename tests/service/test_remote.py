"""`cryobake remote`, and so the client under it."""

import json
import threading

import mrcfile
import numpy as np
import pytest

from cryobake_app.client import Client, ServerError
from tests.support import pickers
from tests.support.class_means import simulated
from tests.support.particle_files import write_cryosparc_job, write_relion_job
from tests.support.servers import TOKEN, Server, free_port
from tests.support.uploads import HEIGHT, WIDTH, entrant, mrc_bytes, true_picks, tsv


@pytest.fixture
def remote(run, embedded, monkeypatch):
    monkeypatch.setenv("CRYOBAKE_URL", embedded.url)
    monkeypatch.setenv("CRYOBAKE_TOKEN", TOKEN)
    return lambda *arguments, **how: run("remote", *arguments, **how)


def test_a_pipeline_uploads_submits_compares_and_exports(remote, tmp_path):
    truth = true_picks()
    for folder in ("images", "boxes"):
        (tmp_path / folder).mkdir()
    for name, xy in truth.items():
        (tmp_path / f"images/{name}.mrc").write_bytes(mrc_bytes(np.zeros((HEIGHT, WIDTH))))
        np.savetxt(tmp_path / f"boxes/{name}.box", np.c_[xy - 10, np.full_like(xy, 20)], "%d")
    flipped = pickers.moved(entrant(truth, 1), lambda xy: xy * [1, -1] + [0, HEIGHT - 1])
    (tmp_path / "flipped.tsv").write_text(tsv(flipped))

    ids = {remote("upload", "Run #7?", tmp_path / "images", "--diameter", 20).stdout for _ in "12"}
    assert len(ids) == 1
    remote("submit", "Run #7?", tmp_path / "boxes", "--reference")
    assert "--fix-frame" in remote("submit", "Run #7?", tmp_path / "flipped.tsv", fails=True).stderr
    remote("submit", "Run #7?", tmp_path / "flipped.tsv", "--fix-frame")
    assert "flipped" in remote("list", "Run #7?").stdout
    compared = remote("run", "comparison", "Run #7?", "--sets", "boxes", "--sets", "flipped")
    assert json.loads(compared.stdout)["pairs"][0]["f1"] > 0.8
    remote("export", "Run #7?", "boxes", "-o", tmp_path / "out.tsv")
    assert len((tmp_path / "out.tsv").read_text().splitlines()) == len(truth) + 1


@pytest.mark.parametrize("write", [write_relion_job, write_cryosparc_job])
def test_a_particle_file_brings_its_stacks_and_gives_the_local_means(remote, run, tmp_path, write):
    file = write(tmp_path, simulated(90, views=2, turned=True).particles)
    remote("stack", write.__name__, file)
    job = remote("run", "class-means", write.__name__, "--no-wait").stdout.strip()
    remote("wait", job, "-o", tmp_path / "remote")
    run("average", file, "-o", tmp_path / "local")
    means = [mrcfile.read(tmp_path / side / "means.mrcs") for side in ("local", "remote")]
    np.testing.assert_allclose(*means, atol=1e-6)


def test_failures_are_plain_messages(remote, monkeypatch):
    assert "nothing of this name" in remote("list", "absent", fails=True).stderr
    monkeypatch.setenv("CRYOBAKE_TOKEN", "wrong")
    assert "token is wrong" in remote("list", fails=True).stderr
    with pytest.raises(ServerError, match="cannot be reached"):
        Client(f"http://127.0.0.1:{free_port()}", patience_s=0).datasets()


def test_an_upload_goes_on_after_the_server_restarts(tmp_path):
    images = np.random.default_rng(0).normal(size=(4000, 64, 64))
    (file := tmp_path / "stack.mrcs").write_bytes(mrc_bytes(images))
    with Server(tmp_path) as server:
        fractions, restart = [], threading.Thread(target=server.api.start)

        def progress(fraction, step):
            if fraction > 0.7 and restart.ident is None:
                server.api.stop(9)
                restart.start()
            fractions.append(fraction)

        stack = server.client.upload_stack("stack", file, progress)
        stored = server.admin.get(f"/stacks/{stack.id}/files/stack.mrcs").content
    assert stored == file.read_bytes()
    assert sum(fraction < 0.1 for fraction in fractions) < 8  # the start was sent only once

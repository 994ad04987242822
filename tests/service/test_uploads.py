"""Cut, resumed, oversized and in-place data."""

import io
import resource
import socket
import tarfile
import zipfile
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from cryobake_app.client import ServerError
from tests.support.servers import TOKEN, Server, eventually, finished, ok, refused
from tests.support.uploads import contest, job_archive, mrc_bytes, new_dataset

IMAGE = mrc_bytes(np.random.default_rng(0).normal(size=(1200, 1000)))


@contextmanager
def half_sent(server, path, *headers, token=TOKEN, length=None):
    """Send the first half of IMAGE, and hang up when the block ends."""
    head = [f"PUT /api/v1{path} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {token}"]
    head += [f"Content-Length: {length or len(IMAGE)}", *headers, "", ""]
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(
            "\r\n".join(head).encode() + IMAGE[: len(IMAGE) // 2 if not length else 0]
        )
        yield connection


def test_a_cut_upload_leaves_nothing(embedded):
    dataset, before = new_dataset(embedded.admin), set(embedded.stored_files())
    with half_sent(embedded, f"{dataset}/micrographs/a.mrc"):
        eventually(lambda: set(embedded.stored_files()) - before)
    eventually(lambda: set(embedded.stored_files()) <= before)
    assert ok(embedded.admin.get(dataset))["micrographs"] == 0


def test_a_cut_upload_resumes(embedded):
    http, path = embedded.admin, f"{new_dataset(embedded.admin)}/micrographs/a.mrc"
    before = set(embedded.stored_files())
    with half_sent(embedded, path, "Upload-Id: key"):
        eventually(lambda: set(embedded.stored_files()) - before)
    offset = eventually(lambda: ok(http.get("/uploads/key"))["offset"])
    assert ok(embedded.person().get("/uploads/key"))["offset"] == 0
    headers = {"Upload-Id": "key", "Upload-Offset": str(offset)}

    def send_the_rest():
        answer = http.put(path, content=IMAGE[offset:], headers=headers)
        return "Retry-After" not in answer.headers and ok(answer)

    assert ok(http.get(f"/micrographs/{eventually(send_the_rest)['id']}/file")) == IMAGE


@pytest.mark.parametrize(("token", "status"), [("wrong", b"401"), (TOKEN, b"413")])
def test_a_refusal_comes_before_the_body(embedded, token, status):
    path = f"{new_dataset(embedded.admin)}/micrographs/a.mrc"
    with half_sent(embedded, path, token=token, length=10**15) as connection:
        assert status in connection.recv(20)


@pytest.mark.parametrize("name", ["cut.mrc", "cut.png", "notes.txt"])
def test_a_bad_micrograph_is_named(admin, name):
    refused(admin.put(f"{new_dataset(admin)}/micrographs/{name}", content=IMAGE[:5000]), 422, name)


def test_a_full_disk_and_other_limits_refuse_and_store_nothing(tmp_path):
    limits = {"max_picks_per_set": 500, "max_archive_members": 1, "max_queued_jobs": 0}
    with Server(tmp_path, max_image_pixels=2 * 10**6, **limits) as server:
        http, dataset = server.admin, contest(server.admin)
        before = server.stored_files()
        rows = "micrograph,x,y\n" + "mic_0,1,2\n" * 501
        answers = {
            "PICKS_PER_SET": http.put(f"{dataset}/pick-sets/a?filename=a.csv", content=rows),
            "ARCHIVE_MEMBERS": http.put("/stacks/a?filename=a.zip", content=job_archive()),
            "IMAGE_PIXELS": http.put(
                f"{dataset}/micrographs/a.mrc", content=mrc_bytes(np.ones((2000, 1001)))
            ),
        }
        for variable, answer in answers.items():
            refused(answer, 413, f"CRYOBAKE_MAX_{variable}")
        refused(http.post(f"{dataset}/comparisons"), 429, "CRYOBAKE_MAX_QUEUED_JOBS")
        # A limit on the size of files fails a write just as a full disk does.
        psutil.Process(server.api.process.pid).rlimit(resource.RLIMIT_FSIZE, (3 * 10**6,) * 2)
        refused(http.put(f"{dataset}/micrographs/big.mrc", content=IMAGE), 507, "disk is full")
        assert server.stored_files() == before
        assert ok(http.get(dataset))["micrographs"] == 3


def test_data_in_place_is_never_copied_or_deleted(server, roots):
    http, folder = server.admin, roots / f"collection-{server.mode}"
    folder.mkdir()
    (folder / "a.mrc").write_bytes(IMAGE)
    dataset, before = new_dataset(http), set(server.stored_files())

    def register():
        return ok(http.post(f"{dataset}/in-place/micrographs", json={"path": str(folder)}))

    assert register()["added"] == 1
    (folder / "b.mrc").write_bytes(IMAGE)
    (folder / "c.mrc").write_bytes(IMAGE[:9999])
    second = register()
    assert (second["added"], second["unchanged"]) == (1, 1)
    assert "c.mrc" in second["skipped"][0]
    assert set(server.stored_files()) <= before
    zipfile.ZipFile(io.BytesIO(job_archive())).extractall(folder / "job")
    stack = ok(http.put("/in-place/stacks/there", json={"path": str(folder / "job")}))
    finished(http, http.post(f"/stacks/{stack['id']}/class-means"))
    files = sorted(folder.rglob("*"))
    for path in (dataset, f"/stacks/{stack['id']}"):
        ok(http.delete(path))
    assert sorted(folder.rglob("*")) == files


def test_no_path_leads_out_of_the_roots_or_the_upload(admin, roots, tmp_path):
    (tmp_path / "private.mrc").write_bytes(IMAGE)
    job = zipfile.ZipFile(io.BytesIO(job_archive()))
    job.extractall(tmp_path)
    (roots / "link.mrc").symlink_to(tmp_path / "private.mrc")
    dataset = new_dataset(admin)
    for path in (tmp_path, roots / "link.mrc", f"{roots}/../{tmp_path.name}"):
        refused(admin.post(f"{dataset}/in-place/micrographs", json={"path": str(path)}), 403)

    star = job.read("simulated_data.star").replace(b"@", f"@{tmp_path}/".encode())
    (roots / "reaching.star").write_bytes(star)
    refused(admin.put("/in-place/stacks/a", json={"path": str(roots / "reaching.star")}), 422)
    refused(admin.put("/stacks/a?filename=reaching.star", content=star), 422, "simulated.mrcs")

    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        tar.add(tmp_path / "simulated_data.star", "simulated_data.star")
        link = tarfile.TarInfo("simulated.mrcs")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "simulated.mrcs")
        tar.addfile(link)
    refused(admin.put("/stacks/a?filename=job.tar", content=packed.getvalue()), 422)


def test_a_namesake_from_another_folder_replaces_no_micrograph(embedded, roots):
    files = [roots / grid / "001.mrc" for grid in ("grid1", "grid2")]
    for side, file in enumerate(files, start=8):
        file.parent.mkdir()
        file.write_bytes(mrc_bytes(np.ones((side, side))))
    client = embedded.client
    for add in (
        lambda id, file: client.upload_micrographs(id, {file.name: file}),
        lambda id, file: client.register_micrographs(id, str(file.parent)),
    ):
        id = client.create_dataset("grids", 4).id
        add(id, files[0])
        with pytest.raises(ServerError, match="another image of this name"):
            add(id, files[1])
        assert [micrograph.width for micrograph in client.micrographs(id)] == [8]

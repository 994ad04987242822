"""Processes are killed and services restarted in the middle of jobs."""

import signal
import time

import pytest

from tests.support.servers import Server, eventually, finished, ok
from tests.support.specimens import Specimen
from tests.support.uploads import contest, new_dataset

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    paths, _ = Specimen(side_px=1024).write(tmp_path_factory.mktemp("images"), 1)
    (path,) = paths.values()
    for copy in range(60):
        path.with_name(f"copy_{copy}.mrc").symlink_to(path)
    return path.parent


@pytest.fixture(scope="module")
def servers(tmp_path_factory, images):
    with (
        Server(tmp_path_factory.mktemp("embedded"), data_roots=images) as embedded,
        Server(tmp_path_factory.mktemp("lab"), "lab", data_roots=images) as lab,
    ):
        yield {"embedded": embedded, "lab": lab}


def start_picking(server, images, count):
    dataset = new_dataset(server.admin, particle_diameter_px=32)
    ok(server.admin.post(f"{dataset}/in-place/micrographs", json={"path": str(images)}))
    jobs = [ok(server.admin.post(f"{dataset}/pickings")) for _ in range(count)]
    eventually(lambda: ok(server.admin.get(f"/jobs/{jobs[0]['id']}"))["progress"] > 0)
    return dataset, jobs


def kill_worker(server):
    server.workers("long")[0].kill()


def kill_api(server):
    server.api.stop(signal.SIGKILL)
    server.api.start()
    server.until_up()


def lose_redis_and_worker(server):
    server.redis.stop(signal.SIGKILL)
    kill_worker(server)
    server.redis.start()


def restart_postgres(server):
    server.postgres.stop()
    time.sleep(3)
    server.postgres.start()


@pytest.mark.parametrize(
    ("mode", "mishap"),
    [
        ("embedded", kill_worker),
        ("embedded", kill_api),
        ("lab", kill_worker),
        ("lab", kill_api),
        ("lab", lose_redis_and_worker),
        ("lab", restart_postgres),
    ],
)
def test_every_accepted_job_ends_with_exactly_one_result(servers, images, mode, mishap):
    server = servers[mode]
    dataset, jobs = start_picking(server, images, 3)
    mishap(server)
    counts = {finished(server.admin, job)["result"]["picks"] for job in jobs}
    made = ok(server.admin.get(f"{dataset}/pick-sets"))["items"]
    assert sorted(entry["job_id"] for entry in made) == sorted(job["id"] for job in jobs)
    assert len(counts) == 1


@pytest.mark.parametrize("mode", ["embedded", "lab"])
def test_interrupted_work_restarts_within_20_s(servers, images, mode):
    server = servers[mode]
    _, (job,) = start_picking(server, images, 1)
    kill_worker(server)
    time.sleep(0.2)
    stalled = ok(server.admin.get(f"/jobs/{job['id']}"))
    assert stalled["state"] == "running"
    eventually(lambda: ok(server.admin.get(f"/jobs/{job['id']}")) != stalled, seconds=20)
    finished(server.admin, job)


@pytest.mark.parametrize("mode", ["embedded", "lab"])
def test_a_job_that_kills_its_worker_fails_and_the_queue_moves_on(tmp_path, images, mode):
    with Server(tmp_path, mode, data_roots=images, lease_s=2) as server:
        dataset, (job,) = start_picking(server, images, 1)

        def kill_whoever_has_it():
            for worker in server.workers("long"):
                if len(worker.threads()) > 2 and "cv2" in str(worker.memory_maps()):
                    worker.kill()
            return ok(server.admin.get(f"/jobs/{job['id']}"))["finished_at"]

        eventually(kill_whoever_has_it, seconds=90)
        assert "died 3 times" in finished(server.admin, job, "failed")["error"]
        finished(server.admin, server.admin.post(f"{dataset}/pickings", json={"method": "log"}))


def test_work_is_accepted_while_redis_is_down(servers):
    server = servers["lab"]
    dataset = contest(server.admin)
    server.redis.stop(signal.SIGKILL)
    job = ok(server.admin.post(f"{dataset}/comparisons"))
    assert server.admin.get("/ready").status_code == 503
    server.redis.start()
    finished(server.admin, job, seconds=30)

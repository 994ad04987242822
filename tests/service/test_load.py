"""Many clients at once, and a very large upload."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mrcfile
import numpy as np
import pytest

from tests.support.servers import Server, finished, ok
from tests.support.uploads import contest, entrant, put_set, true_picks

pytestmark = pytest.mark.slow


def test_fifty_clients_for_a_minute_get_no_5xx_and_lose_nothing(server):
    dataset, truth = contest(server.admin, visibility="lab"), true_picks()
    people = [server.person() for _ in range(50)]
    end = time.monotonic() + 60

    def work(http):
        made, jobs = {}, []
        while time.monotonic() < end:
            name, picks = f"{http.name}-{len(made)}", entrant(truth, len(made))
            made[name] = len(picks)
            entry = ok(put_set(http, dataset, name, picks))
            jobs.append(ok(http.post(f"{dataset}/comparisons", json={"sets": ["truth", name]})))
            for path in ("/datasets", "/jobs", f"{dataset}/pick-sets", f"/pick-sets/{entry['id']}"):
                ok(http.get(path))
            ok(http.get(server.url + dataset))
        return made, jobs

    with ThreadPoolExecutor(50) as pool:
        results = list(pool.map(work, people))
    stored = {e.name: e.picks for e in server.client.pick_sets(dataset.split("/")[-1])}
    for made, jobs in results:
        assert made
        assert made.items() <= stored.items()
        for job in jobs:
            finished(server.admin, job, seconds=300)


def test_a_5_gb_upload_keeps_the_api_small_and_answering(tmp_path):
    with mrcfile.new_mmap(stack := tmp_path / "large.mrcs", (19_100, 256, 256), mrc_mode=2):
        pass  # sparse, so only the server's copy takes up the disk
    with Server(tmp_path) as server:
        ended, waits = threading.Event(), []

        def browse():
            while not ended.wait(0.05):
                waits.append(server.admin.get("/datasets").elapsed.total_seconds())

        with ThreadPoolExecutor(1) as pool:
            browsing = pool.submit(browse)
            try:
                uploaded = server.client.upload_stack("large", stack)
            finally:
                ended.set()
        browsing.result()
        status = Path(f"/proc/{server.api.process.pid}/status").read_text()
        peak_kb = int(status.partition("VmHWM:")[2].split()[0])
        ok(server.admin.delete(f"/stacks/{uploaded.id}"))
    assert stack.stat().st_size > 5 * 10**9
    assert uploaded.contents.particles == 19_100
    assert peak_kb < 300_000
    assert len(waits) > 20
    print(f"peak {peak_kb / 1000:.0f} MB; waits {np.quantile(waits, [0.5, 0.99, 1]).round(3)} s")

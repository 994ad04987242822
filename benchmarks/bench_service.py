"""What the service adds to a job, and how quickly its routes and pages answer."""

import statistics
import sys
import time

import numpy as np

from benchmarks.bench_compare import write_sets
from benchmarks.harness import CRYOBAKE, measure, report
from cryobake.formats.mrc import write_mrc
from tests.support.browser import chromium, showing
from tests.support.servers import Server, ok
from tests.support.specimens import Specimen

LIBRARY = """
import sys, time, pathlib, cryobake as cb
paths = {path.name: path for path in sorted(pathlib.Path(sys.argv[1]).iterdir())}
options, pick = cb.PickOptions(diameter_px=32), cb.pick_particles
start = time.perf_counter()
pick(paths, options)
print(time.perf_counter() - start)
"""
FRAMES = """async () => {
  const stage = document.getElementById("stage"), start = performance.now();
  for (let frame = 0; frame < 120; frame++) {
    const turn = {deltaY: frame % 2 ? 9 : -9, clientX: 400, clientY: 400};
    stage.dispatchEvent(new WheelEvent("wheel", turn));
    await new Promise(requestAnimationFrame);
  }
  return 120000 / (performance.now() - start);
}"""
SHOWN = """new MutationObserver((changes) => {
  if (changes.some((c) => c.attributeName === "data-showing")) window.shownAt = performance.now();
}).observe(document, {attributes: true, subtree: true})"""


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def typical_ms(work):
    work()
    return f"{1000 * statistics.median(seconds(work) for _ in range(5)):,.0f} ms"


def linked(folder, image, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"mic_{number:05}.mrc").symlink_to(image)
    return folder


def picking_s(server, folder):
    client = server.client
    dataset = client.create_dataset("picking", 32).id
    client.register_micrographs(dataset, str(folder))
    client.wait(client.start("picking", dataset, method="log").id)  # the worker's imports
    return seconds(lambda: client.wait(client.start("picking", dataset).id))


def jobs(scratch):
    (image,) = Specimen(side_px=1024).write(scratch / "one", 1)[0].values()
    folder = linked(scratch / "many", image, 400)
    library = float(measure(sys.executable, "-c", LIBRARY, folder).stdout)
    settings = {"data_roots": scratch, "threads": 1, "part_pixels": 2 * 10**7}
    with Server(scratch / "embedded", **settings) as server:
        rest = picking_s(server, folder)
    check = f"{rest / library - 1:+.0%} on the library call's {library:.1f} s"
    report("picking 400 × 1024² through REST", f"{rest:.1f} s wall", check=check)
    with Server(scratch / "lab", "lab", **settings) as server:
        one = picking_s(server, folder)
        server.add_worker()
        two = picking_s(server, folder)
    report(
        "the same on two Celery workers", f"{two:.1f} s wall", check=f"{one / two:.2f}× one worker"
    )


def routes(server, scratch, count):
    client, http = server.client, server.admin
    write_mrc(image := scratch / "blank.mrc", np.zeros((4096, 4096), np.float32), None)
    id = client.create_dataset(f"{count} micrographs", 100, visibility="public").id
    folder, size = linked(scratch / f"links{count}", image, count), f"{count:,} micrographs"
    took = seconds(lambda: client.register_micrographs(id, str(folder)))
    report(f"registering {size}", f"{took:.2f} s wall")
    for file in write_sets(scratch, 2, count):
        took = seconds(lambda file=file: client.submit(id, file.stem, file))
    report(f"uploading {300 * count:,} picks, with the frame check", f"{took:.2f} s wall")
    truth, test = client.pick_sets(id)
    started = client.start("comparison", id, reference=truth.name)
    report("comparing two such sets", f"{seconds(lambda: client.wait(started.id)):.2f} s wall")
    micrograph, pairing = client.micrographs(id)[-1].id, f"truth={truth.id}&test={test.id}"
    paths = {
        "page of the dataset": f"{server.url}/datasets/{id}",
        "page of its micrographs": f"{server.url}/datasets/{id}/micrographs?offset={count - 24}",
        "page of the comparison": f"{server.url}/jobs/{started.id}",
        "list of every micrograph": f"/datasets/{id}/micrographs?limit=10000",
        "one micrograph's picks": f"/pick-sets/{test.id}/micrographs/{micrograph}",
        "their fates": f"/micrographs/{micrograph}/fates?{pairing}",
        "sorting by disagreement": f"/datasets/{id}/disagreement?{pairing}",
        "export as STAR": f"/pick-sets/{test.id}/export",
    }
    for work, path in paths.items():
        report(f"{work}, {size}", typical_ms(lambda path=path: http.get(path).raise_for_status()))
    return id


def pages(server, scratch, large_dataset):
    client, rng = server.client, np.random.default_rng(0)
    write_mrc(image := scratch / "k3.mrc", rng.standard_normal((8184, 11520), np.float32), 0.5)
    id = client.create_dataset("viewer", 120, visibility="public").id
    client.register_micrographs(id, str(linked(scratch / "large", image, 8)))
    rows = "".join(f"mic_00000,{x},{y}\n" for x, y in rng.integers(0, (11520, 8184), (5000, 2)))
    path = f"/datasets/{id}/pick-sets/many?filename=a.csv"
    ok(server.admin.put(path, content="micrograph,x,y\n" + rows))
    for micrograph in client.micrographs(id):
        took = seconds(
            lambda m=micrograph: ok(server.admin.get(f"/micrographs/{m.id}/tiles/0/0/0"))
        )
    report("preparing a micrograph of 11,520 × 8,184", f"{took:.2f} s wall")
    with chromium() as browser:
        page, times = browser.new_page(viewport={"width": 1440, "height": 900}), []
        page.add_init_script(SHOWN)
        for _ in range(6):
            page.goto(f"{server.url}/datasets/{id}/viewer")
            showing(page)
            times.append(page.evaluate("shownAt"))
        work = "in Chromium: from the address to that micrograph and 5,000 markers on screen"
        report(work, f"{statistics.median(times[1:]):.0f} ms")
        page.wait_for_load_state("networkidle")
        report("zooming with 5,000 markers", f"{page.evaluate(FRAMES):.0f} frames a second")
        address = f"{server.url}/datasets/{large_dataset}"
        report(
            "loading the page of a dataset of 10,000 micrographs",
            typical_ms(lambda: page.goto(address)),
        )


def run(scratch):
    report("`cryobake --help`", measure(CRYOBAKE, "--help"))
    jobs(scratch)
    with Server(scratch / "server", data_roots=scratch) as server:
        routes(server, scratch, 1000)
        pages(server, scratch, routes(server, scratch, 10_000))

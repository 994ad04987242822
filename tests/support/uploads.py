"""Small datasets and stacks, put on a server through its API."""

import io
import shutil
import tempfile
import uuid
from pathlib import Path

import numpy as np

from cryobake.formats.mrc import write_mrc
from cryobake.simulation.relion_job import write_simulated_job
from tests.support import pickers
from tests.support.class_means import simulated
from tests.support.servers import ok

WIDTH, HEIGHT, DIAMETER = 600, 400, 20


def mrc_bytes(pixels, pixel_size_angstrom=None):
    with tempfile.TemporaryDirectory() as folder:
        write_mrc(file := Path(folder, "image.mrc"), np.float32(pixels), pixel_size_angstrom)
        return file.read_bytes()


def zipped(folder):
    with tempfile.TemporaryDirectory() as scratch:
        return Path(shutil.make_archive(f"{scratch}/archive", "zip", folder)).read_bytes()


def tsv(picks):
    text = io.StringIO()
    text.write("image_name\tx_coord\ty_coord" + ("\n" if picks.score is None else "\tscore\n"))
    for row, (x, y) in enumerate(picks.xy):
        score = "" if picks.score is None else f"\t{picks.score[row]:.4f}"
        text.write(f"{picks.micrographs[picks.index[row]]}\t{x:.0f}\t{y:.0f}{score}\n")
    return text.getvalue()


def true_picks(seed=0):
    rng = np.random.default_rng(seed)
    return pickers.particles(rng, 3, 60, pickers.Shape(WIDTH, HEIGHT), DIAMETER)


def entrant(truth, seed, **quality):
    rng, shape = np.random.default_rng(seed), pickers.Shape(WIDTH, HEIGHT)
    return pickers.picker(rng, truth, jitter=2, shape=shape, separation=2, **quality)


def new_dataset(http, names=(), **fields):
    """Make a dataset with a micrograph of noise for each name, and return its path."""
    body = {"name": uuid.uuid4().hex, "particle_diameter_px": DIAMETER} | fields
    path = f"/datasets/{ok(http.post('/datasets', json=body))['id']}"
    for seed, name in enumerate(names):
        noise = np.random.default_rng(seed).normal(size=(HEIGHT, WIDTH))
        ok(http.put(f"{path}/micrographs/{name}.mrc", content=mrc_bytes(noise)))
    return path


def put_set(http, dataset, name, picks, **options):
    options = {"filename": "picks.tsv"} | options
    return http.put(f"{dataset}/pick-sets/{name}", params=options, content=tsv(picks))


def contest(http, **fields):
    """Make a dataset with the sets truth, good and poor, and return its path."""
    truth = true_picks()
    dataset = new_dataset(http, truth.micrographs, **fields)
    ok(put_set(http, dataset, "truth", truth, reference=True))
    ok(put_set(http, dataset, "good", entrant(truth, 1)))
    ok(put_set(http, dataset, "poor", entrant(truth, 2, recall=0.6, precision=0.7)))
    return dataset


def job_archive(count=120, box_px=32, views=3):
    with tempfile.TemporaryDirectory() as folder:
        made = simulated(count, box_px, views, outlier_fraction=0.2, turned=True)
        return zipped(write_simulated_job(made.particles, Path(folder, "job")).parent)


def new_stack(http, **sizes):
    """Upload a simulated 2D classification, and return the stack's path."""
    answer = http.put(f"/stacks/{uuid.uuid4().hex}?filename=job.zip", content=job_archive(**sizes))
    return f"/stacks/{ok(answer)['id']}"

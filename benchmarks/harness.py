"""Measures whole processes and prints the results as Markdown."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

CRYOBAKE = str(Path(sys.executable).with_name("cryobake"))
ONE_THREAD = dict.fromkeys(
    ("CRYOBAKE_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1"
)


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float
    stdout: str = ""

    def __add__(self, other):
        """The cost of running one process after another."""
        return Cost(
            self.cpu_s + other.cpu_s, self.wall_s + other.wall_s, max(self.peak_mb, other.peak_mb)
        )

    def __str__(self):
        return f"{self.cpu_s:.2f} s CPU, {self.wall_s:.2f} s wall, {self.peak_mb:,.0f} MB"


def measure(*command, cwd=None, threads=1):
    """Return what a command costs, its children included. A short one gets the best of three."""
    runs = [_once(command, cwd, threads)]
    if runs[0].wall_s < 10:
        runs += [_once(command, cwd, threads) for _ in range(2)]
    return min(runs, key=lambda cost: cost.wall_s)


def _once(command, cwd, threads):
    """GNU time reports the memory: a child of this process would inherit this process's peak."""
    env = os.environ | (ONE_THREAD if threads == 1 else {"CRYOBAKE_THREADS": str(threads)})
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = ["/usr/bin/time", "-o", usage.name, "-f", "%U %S %M", *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(timed, cwd=cwd, env=env, capture_output=True, text=True)
        wall_s = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{done.stderr[-2000:]}")
        user_s, system_s, peak_kb = map(float, usage.read().split())
    return Cost(user_s + system_s, wall_s, peak_kb / 1024, done.stdout)


def report(work, ours, peer_name="", peer=None, check=""):
    """Print one table row: the work, both costs, their CPU ratio and how the answers agree."""
    theirs = f"{peer_name}: {peer}" if peer else ""
    ratio = f"{peer.cpu_s / ours.cpu_s:.1f}×" if peer else ""
    print(f"| {work} | {ours} | {theirs} | {ratio} | {check} |", flush=True)

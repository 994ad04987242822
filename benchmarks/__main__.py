"""Runs each `bench_AREA.py` of this folder, whose `run(scratch)` prints its rows."""

import argparse
import importlib
import tempfile
from pathlib import Path

AREAS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*"))

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of: {', '.join(AREAS)}")
for area in parser.parse_args().areas or AREAS:
    print(f"\n## {area}\n\n| Work | Cryobake | Peer | CPU ratio | Check |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        importlib.import_module(f"benchmarks.bench_{area}").run(Path(scratch))

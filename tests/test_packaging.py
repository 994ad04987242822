"""Installs the project as users do, away from the checkout, and runs the demo."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import program
from tests.support.servers import Server, ok

REPOSITORY = Path(__file__).parents[1]


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", folder, REPOSITORY], check=True)
    return next(folder.glob("*.whl"))


def clone(folder):
    program("git")
    return f"git+file://{REPOSITORY}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, clone])
def test_an_installed_copy_runs_the_demo(tmp_path, source):
    venv, uv = tmp_path / "venv", program("uv", Path(sys.executable).parent)
    subprocess.run([uv, "venv", "--python", sys.executable, venv], check=True)
    install = [uv, "pip", "install", "--python", venv, "-c", REPOSITORY / "constraints.txt"]
    subprocess.run([*install, source(tmp_path)], check=True, cwd=tmp_path)

    with Server(tmp_path, command=[venv / "bin/cryobake", "demo"]) as server:
        public = server.http()
        jobs = {job["kind"]: job["id"] for job in ok(public.get("/jobs"))["items"]}
        verdict = ok(public.get(f"/jobs/{jobs['comparison']}"))["result"]
        assert verdict["scorecards"]["auto"]["scores"]["meets_25_10"]
        for path in ("/", f"/jobs/{jobs['comparison']}", f"/jobs/{jobs['class-means']}", "/docs"):
            assert b"static/" in ok(public.get(server.url + path))
        ok(public.get(f"{server.url}/static/viewer/main.js"))

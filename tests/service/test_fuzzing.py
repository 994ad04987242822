"""Schemathesis sends every route requests made from the OpenAPI description."""

import subprocess
import sys

import pytest

from tests.support.servers import TOKEN, Server, finished, ok
from tests.support.uploads import contest, new_stack


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["embedded", "lab"])
def test_no_request_gets_a_5xx(tmp_path, mode):
    with Server(tmp_path, mode) as server:
        http = server.admin
        dataset, stack = contest(http), new_stack(http)
        entry = ok(http.get(f"{dataset}/pick-sets"))["items"][1]["id"]
        real = {
            "dataset_id": dataset.split("/")[-1],
            "id": dataset.split("/")[-1],
            "stack": stack.split("/")[-1],
            "micrograph_id": ok(http.get(f"{dataset}/micrographs"))["items"][0]["id"],
            "job_id": finished(http, http.post(f"{stack}/class-means"))["id"],
        } | dict.fromkeys(("pick_set_id", "truth", "test"), entry)
        lines = "".join(f'{name} = "{value}"\n' for name, value in real.items())
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", "not_a_server_error"]
        command += ["--seed", "1", "--max-examples", "15", "--suppress-health-check", "all"]
        command += ["--phases", "coverage,fuzzing"]
        # First on things that exist, which must not be deleted under it, then on any ids.
        for config, more in ((lines, ["--exclude-method", "DELETE"]), ("", [])):
            (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{config}")
            run = subprocess.run([*command, *more], cwd=tmp_path, capture_output=True, text=True)
            assert run.returncode == 0, run.stdout[-6000:] + run.stderr[-2000:]

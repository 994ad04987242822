"""What an administrator relies on: backups, migrations, monitoring, a proxy, and compose."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from cryobake_app.settings import Settings
from cryobake_app.store.columns import Row
from cryobake_app.store.migrate import open_store
from tests.support.servers import CRYOBAKE, TOKEN, Daemon, Server, finished, ok
from tests.support.uploads import contest, new_stack

REPOSITORY = Path(__file__).parents[2]


def administer(server, *arguments):
    command = [*CRYOBAKE, "admin", *arguments]
    return subprocess.run(command, env=server.env, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize(("source", "target"), [("embedded", "lab"), ("lab", "embedded")])
def test_a_backup_restores_to_identical_results(request, tmp_path, source, target):
    server = request.getfixturevalue(source)
    person = server.person()
    dataset = contest(person)
    compared = finished(person, person.post(f"{dataset}/comparisons"))
    averaged = finished(person, person.post(f"{new_stack(person)}/class-means"))
    paths = [dataset, f"{dataset}/pick-sets", f"/jobs/{compared['id']}"]
    paths += [f"/jobs/{averaged['id']}", f"/jobs/{averaged['id']}/files/means.mrcs"]
    assert administer(server, "backup", tmp_path / "backup").returncode == 0

    with Server(tmp_path, target) as restored:
        assert administer(restored, "restore", tmp_path / "backup").returncode == 0
        same = restored.http(person.token)
        assert [ok(same.get(path)) for path in paths] == [ok(person.get(path)) for path in paths]
        assert finished(same, same.post(f"{dataset}/comparisons"))["result"] == compared["result"]
        assert "already holds data" in administer(restored, "restore", tmp_path / "backup").stderr


def test_the_migrations_make_the_tables_that_the_code_expects(tmp_path):
    store = open_store(Settings(data_dir=tmp_path, database_url=None, broker_url=None))
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []


def test_metrics_readiness_and_logs(server):
    finished(server.admin, server.admin.post(f"{contest(server.admin)}/comparisons"))
    ok(server.http().get(f"{server.url}/ready"))
    metrics = server.admin.get(f"{server.url}/metrics").text
    assert 'cryobake_jobs{kind="comparison",state="succeeded"}' in metrics
    log = server.api.log.read_text()
    records = [json.loads(line) for line in log.splitlines()[:-1] if line.startswith("{")]
    assert any(record.get("status") == 202 for record in records)
    assert TOKEN not in log


def test_it_works_under_a_sub_path_whether_or_not_the_proxy_strips_it(tmp_path):
    with Server(tmp_path, root_path="/lab/cryobake") as server:
        browser, dataset = server.http(), contest(server.admin)
        link = server.api.said(r"once: (\S+)")[1]
        assert link.startswith(f"{server.url}/link/")
        assert browser.get(link, follow_redirects=True).url == f"{server.url}/"
        assert browser.get(link).status_code == 401
        page = browser.get(server.url + dataset).text
        addresses = re.findall(r'(?:href|src|data-url)="(/[^"]*)"', page)
        assert len(addresses) > 10
        assert all(address.startswith("/lab/cryobake/") for address in addresses)
        ok(server.admin.get(f"http://127.0.0.1:{server.port}/api/v1{dataset}"))


def test_the_compose_file_is_safe_and_its_commands_run(tmp_path):
    text = (REPOSITORY / "docker-compose.yml").read_text()
    services = yaml.safe_load(text)["services"]
    assert {name for name, service in services.items() if "ports" in service} == {"api"}
    assert all("healthcheck" in service for service in services.values())
    assert not re.search(r"\$\{\w*(PASSWORD|TOKEN)\w*:-[^}]", text)
    assert re.search(r"^USER cryobake$", (REPOSITORY / "Dockerfile").read_text(), re.MULTILINE)
    variables = {name.removeprefix("CRYOBAKE_").lower() for name in services["api"]["environment"]}
    assert variables <= set(Settings.model_fields)

    def here(command, port=0):
        moved = [
            part.replace("0.0.0.0", "127.0.0.1").replace("8000", str(port)) for part in command
        ]
        return [*(CRYOBAKE if moved[0] == "cryobake" else [sys.executable]), *moved[1:]]

    with Server(tmp_path, "lab", here(services["api"]["command"])) as server:
        server.worker.stop()
        worker = Daemon(here(services["worker"]["command"]), tmp_path / "own.log", env=server.env)
        worker.start()
        server.callback(worker.stop)
        finished(server.admin, server.admin.post(f"{contest(server.admin)}/comparisons"))
        for name in ("api", "worker"):
            check = here(services[name]["healthcheck"]["test"][1:], server.port)
            subprocess.run(check, env=server.env, check=True)

"""Real servers on loopback: Cryobake itself, and the PostgreSQL and Redis of lab mode."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil

from cryobake_app.client import Client
from tests.support.needs import program

TOKEN = "a-token-for-the-tests-alone"
PASSWORD = "correct horse battery"
CRYOBAKE = (sys.executable, "-m", "cryobake_app")


def eventually(probe, seconds=30, what="the condition"):
    """Return the first true value of `probe`, which may fail to connect meanwhile."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if value := probe():
                return value
        time.sleep(0.05)
    raise AssertionError(f"{what} was not met in {seconds} s")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Daemon:
    """A process that the tests started, and that they alone stop."""

    def __init__(self, command, log, **popen):
        self.command, self.log, self.popen, self.process = command, log, popen, None

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.popen)

    def said(self, pattern, seconds=60):
        def probe():
            found = re.search(pattern, self.log.read_text())
            assert found or self.process.poll() is None, self.log.read_text()
            return found

        return eventually(probe, seconds, pattern)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(30)

    def children(self):
        return psutil.Process(self.process.pid).children()


class Redis(Daemon):
    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        options = ["--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        super().__init__([program("redis-server"), *options], folder / "redis.log", cwd=folder)

    def start(self):
        super().start()
        self.said("Ready to accept")


class Postgres(Daemon):
    def __init__(self, folder):
        initdb = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve()
        self.home, port = Path(tempfile.mkdtemp()), free_port()
        user = {"user": "postgres"} if os.getuid() == 0 else {}  # it refuses to run as root
        if user:
            shutil.chown(self.home, "postgres")
        make = [initdb, "-D", "data", "-U", "cryobake", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(make, check=True, capture_output=True, cwd=self.home, **user)
        self.url = f"postgresql://cryobake@127.0.0.1:{port}/postgres"
        command = [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-k", ""]
        log = folder / "postgres.log"
        super().__init__([*command, "-p", str(port)], log, cwd=self.home, **user)

    def start(self):
        super().start()
        self.said("ready to accept connections")

    def stop(self, how=signal.SIGINT):
        super().stop(how)


class Server(ExitStack):
    """`cryobake serve` in a `with` block: "embedded", or "lab" with all that it needs."""

    def __init__(self, folder, mode="embedded", command=(*CRYOBAKE, "serve"), **settings):
        super().__init__()
        self.folder, self.mode, self.command = folder, mode, command
        self.data_dir, self.port = folder / "data", free_port()
        settings = {"admin_token": TOKEN, "data_dir": self.data_dir} | settings
        self.env = {n: v for n, v in os.environ.items() if not n.startswith("CRYOBAKE_")}
        self.env |= {f"CRYOBAKE_{name.upper()}": str(value) for name, value in settings.items()}
        self.url = f"http://127.0.0.1:{self.port}{settings.get('root_path', '')}"
        self.people = 0

    def __enter__(self):
        self.folder.mkdir(exist_ok=True)
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def _start(self):
        if self.mode == "lab":
            self.postgres = Postgres(self.folder)
            self.callback(shutil.rmtree, self.postgres.home)
            self._run(self.postgres)
            self.redis = self._run(Redis(self.folder))
            self.env["CRYOBAKE_DATABASE_URL"] = self.postgres.url
            self.env["CRYOBAKE_BROKER_URL"] = self.redis.url
            self.worker = self.add_worker()
        command = [*self.command, "--port", str(self.port)]
        self.api = self._run(
            Daemon(command, self.folder / "api.log", env=self.env, cwd=self.folder)
        )
        self.admin = self.http(TOKEN)
        self.client = self.enter_context(Client(self.url, TOKEN))
        self.until_up()

    def _run(self, daemon):
        daemon.start()
        self.callback(daemon.stop)
        return daemon

    def add_worker(self):
        log = self.folder / f"worker-{time.monotonic_ns()}.log"
        return self._run(Daemon([*CRYOBAKE, "worker"], log, env=self.env))

    def until_up(self):
        self.api.said("Cryobake is running", 180)
        eventually(lambda: self.admin.get("/health").status_code == 200)

    def workers(self, lane):
        """Return the processes that run the jobs of a lane."""
        supervisor = self.worker if self.mode == "lab" else self.api
        alive = (c for c in supervisor.children() if c.status() != psutil.STATUS_ZOMBIE)
        return [child for child in alive if child.cmdline()[-1:] == [lane]]

    def http(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=120)
        return self.enter_context(client)

    def person(self):
        """Invite someone, and return an HTTP client with their token, and their name as `.name`."""
        self.people += 1
        name = f"user{self.people}"
        secret = ok(self.admin.post("/users", json={"name": name}))["secret"]
        browser = self.http()
        joined = ok(
            browser.post("/session/invitation", json={"secret": secret, "password": PASSWORD})
        )
        headers = {"X-CSRF-Token": joined["csrf_token"]}
        token = ok(browser.post("/tokens", json={"name": "tests"}, headers=headers))["token"]
        person = self.http(token)
        person.name, person.id, person.token = name, joined["user"]["id"], token
        return person

    def stored_files(self):
        """List the files in the data directory, but for the database's own and the locks."""
        files = (file for file in self.data_dir.rglob("*") if file.is_file())
        return sorted(f for f in files if f.parent != self.data_dir and f.suffix != ".lock")


def ok(answer):
    assert answer.is_success, f"{answer.status_code} {answer.text}"
    is_json = answer.content and "json" in answer.headers.get("Content-Type", "")
    return answer.json() if is_json else answer.content


def refused(answer, status, words=""):
    assert answer.status_code == status, answer.text
    assert set(answer.json()) == {"code", "message", "fields"}
    assert words in answer.json()["message"], answer.text


def finished(http, job, state="succeeded", seconds=120):
    """Wait for a job, or for the answer that started one, and check how it ended."""
    id = job["id"] if isinstance(job, dict) else ok(job)["id"]

    def ended():
        answer = http.get(f"/jobs/{id}")
        return answer.is_success and answer.json()["finished_at"] and answer.json()

    job = eventually(ended, seconds, "the job's end")
    assert job["state"] == state, job["error"]
    return job

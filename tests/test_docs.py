"""Runs the `sh` and `python` blocks of the docs, page by page. `console` blocks are only shown."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cryobake
from cryobake.limits import Limit
from cryobake_app import settings
from tests.support.needs import program
from tests.support.servers import TOKEN, Server

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("docs")) as server:
        yield server


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run(page, data, server, tmp_path):
    (tmp_path / "data").symlink_to(data)
    env = os.environ | {"CRYOBAKE_URL": server.url, "CRYOBAKE_TOKEN": TOKEN}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
    for language, code in BLOCK.findall(page.read_text()):
        if "curl" in code:
            program("curl")
        runner = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
        done = subprocess.run(
            [*runner, code], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_setting_and_limit_is_documented_with_its_default():
    text = (REPOSITORY / "docs/deployment.md").read_text()
    for name in settings.Settings.model_fields:
        assert f"`CRYOBAKE_{name.upper()}`" in text
    values = [*vars(cryobake.limits).values(), *vars(settings).values()]
    for limit in (value for value in values if isinstance(value, Limit)):
        assert f"`{limit.variable}` | {limit.default:,} |" in text

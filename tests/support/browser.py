"""Chromium, as the tests and the benchmarks drive it."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import program
from tests.support.servers import PASSWORD


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def sign_in(page, server, person):
    page.goto(f"{server.url}/sign-in")
    page.get_by_label("Name").fill(person.name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(f"{server.url}/")


def showing(page, name=None):
    """Wait until the viewer has drawn a micrograph, and has the list of the others."""
    page.wait_for_selector(f'#stage[data-showing="{name}"]' if name else "#stage[data-showing]")
    page.wait_for_selector("#micrograph option", state="attached")


def click(page, name):
    """Press the button or link that has this name."""
    roles = [page.get_by_role(role, name=name, exact=True) for role in ("button", "link")]
    roles[0].or_(roles[1]).first.click()


def choose(page, kind, path):
    """Give a drop zone some files, or a folder."""
    is_folder = not isinstance(path, list) and path.is_dir()
    picker = "input[webkitdirectory]" if is_folder else "input[multiple]"
    page.locator(f'[data-upload="{kind}"][data-ready] {picker}').set_input_files(path)

import pytest

from tests.support.browser import chromium, sign_in
from tests.support.servers import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("pages")) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visitor(browser, server):
    """A page with nobody signed in. Errors in the console, and outside requests, fail the test."""
    context = browser.new_context(viewport={"width": 1300, "height": 900})
    context.set_default_timeout(20_000)
    complaints = []

    def heard(message):
        # Chromium reports each refusal of the API, and each request made while offline.
        expected = "status of 4" in message.text and "/static/" not in message.location["url"]
        if message.type == "error" and not expected and "DISCONNECTED" not in message.text:
            complaints.append(message.text)

    def requested(request):
        if not request.url.removeprefix("blob:").startswith(server.url):
            complaints.append(request.url)

    context.on("console", heard)
    context.on("weberror", lambda error: complaints.append(error.error))
    context.on("request", requested)
    context.on("dialog", lambda dialog: dialog.accept())
    yield context.new_page()
    context.close()
    assert not complaints


@pytest.fixture
def person(server):
    """The API as the user of `page` sees it."""
    return server.person()


@pytest.fixture
def page(visitor, server, person):
    sign_in(visitor, server, person)
    return visitor

import pytest

from tests.support.servers import Server


@pytest.fixture(scope="session")
def roots(tmp_path_factory):
    """The one folder from which the shared servers may register data."""
    return tmp_path_factory.mktemp("facility")


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, roots):
    with Server(tmp_path_factory.mktemp("embedded"), data_roots=roots) as server:
        yield server


@pytest.fixture(scope="session")
def lab(tmp_path_factory, roots):
    with Server(
        tmp_path_factory.mktemp("lab"), "lab", data_roots=roots, part_pixels=10**5
    ) as server:
        yield server


@pytest.fixture(params=["embedded", "lab"])
def server(request):
    """Each mode in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def admin(embedded):
    return embedded.admin

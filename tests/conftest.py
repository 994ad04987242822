import pytest
from click.testing import CliRunner

from cryobake.parallel import use_one_blas_thread
from cryobake_app.cli.main import cli
from tests.support import needs

use_one_blas_thread()


@pytest.fixture(scope="session")
def data():
    """The folder of real, public data."""
    return needs.reference_data()


@pytest.fixture
def run():
    """Run `cryobake ARGS` in this process. It must succeed, unless `fails` is set."""

    def invoke(*args, fails=False):
        result = CliRunner().invoke(cli, [str(arg) for arg in args], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return invoke

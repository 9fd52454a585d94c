import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Rules call the console script, which sits beside the interpreter that runs the tests.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="session")
def data():
    """The folder of real third-party data."""
    if not os.environ.get("FLEETSEQ_DATA"):
        pytest.skip("FLEETSEQ_DATA does not name the folder of real data")
    return Path(os.environ["FLEETSEQ_DATA"]).resolve()


@pytest.fixture(scope="session")
def program():
    """Look up an outside program, and skip the test where it is not installed."""

    def find(name):
        return shutil.which(name) or pytest.skip(f"{name} is not installed")

    return find


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FLEETSEQ_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("FLEETSEQ_NO_SKIPS is set, and tests were skipped")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

"""Settings and fixtures for every test, doctests included."""

import os
import signal
from pathlib import Path

# Tests run side by side, so each keeps to one thread.
for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

# A shell's background job ignores Ctrl-C, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

# Importing it changes how the process handles Ctrl-C.
collect_ignore = ["ccdist/pipeline/preload.py"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public datasets named by CCDIST_TEST_DATA."""
    folder = os.environ.get("CCDIST_TEST_DATA")
    if not folder:
        pytest.skip("CCDIST_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def client():
    """A real Dask cluster of two worker processes on loopback, shared by the tests."""
    from ccdist.pipeline.cluster import local_client

    with local_client(2) as connected:
        yield connected

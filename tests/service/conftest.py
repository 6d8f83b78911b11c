import os

import pytest

from tests.service.processes import TELEMETRY_OFF, Bench
from tests.service.stores import Gate

os.environ.update(TELEMETRY_OFF)


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path) as opened:
        yield opened


@pytest.fixture
def gate(tmp_path):
    made = Gate(tmp_path)
    yield made
    made.open()

import pytest


@pytest.fixture
def bench(tmp_path, client):
    from tests.scenes import Bench

    return Bench(tmp_path, client)

import os
from functools import partial

import pytest

from ccdist import CcdistError
from ccdist.pipeline import executor
from ccdist.pipeline.executor import Executor, Step, Task
from ccdist.store.objects import Store
from tests.scenes import Diary


def crashing(names):
    return Task(
        partial(os._exit, 1),
        len(names),
        lambda: [crashing([name]) for name in names] if names[1:] else [],
        lambda: [{"name": names[0]}],
    )


def test_run__stops_early_when_every_image_crashes(tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "CRASHES_BEFORE_STOPPING", 2)
    store, blamed = Store(str(tmp_path)), []
    store.create()
    step = Step("describe", "", 1000, lambda: [crashing(range(1000))])
    with (
        Executor(store, Diary(), workers=1) as running,
        pytest.raises(CcdistError, match="All of the first 2 images crashed"),
    ):
        running.run(step, blamed.append)
    assert blamed == [{"name": 0}, {"name": 1}]

"""Killed drivers and workers, signals, races and full disks, all with real processes."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
import xarray as xr

import ccdist
from tests.service.ending import assert_ends_on, assert_only_loopback
from tests.service.processes import until
from tests.service.stores import (
    assert_same_numbers,
    assert_whole,
    count_files,
    errors_in,
    newest,
    numbers,
    times_done,
    write_frames,
)

SPECS = ["grey_world", "grey_edge:order=1,p=1+6,sigma=1", "average_illuminant"]
MOMENTS = [
    pytest.param(seed, marks=[] if seed in (7, 16) else pytest.mark.long) for seed in range(20)
]


class Night:
    """A store of 12 images whose dataset has since grown, and what an undisturbed run adds."""

    def __init__(self, folder, client):
        self.frames, self.store = write_frames(folder / "frames", 12), folder / "before.ccdist"
        ccdist.run(self.frames, store=self.store, estimators=SPECS, client=client)
        self.before = numbers(self.store)
        write_frames(self.frames, 210)
        undisturbed = self.copy_to(folder)
        ccdist.run(undisturbed, client=client)
        self.after, self.work = numbers(undisturbed), times_done(undisturbed)
        self.receipts = count_files(undisturbed / "receipts")

    def copy_to(self, folder):
        return shutil.copytree(self.store, folder / "night.ccdist")

    def assert_resumes(self, store, client):
        """Whatever was published is whole, and the next run does just the rest."""
        assert_whole(store)
        assert_same_numbers(store, self.before if newest(store).number == 1 else self.after)
        ccdist.run(store, client=client)
        assert_same_numbers(store, self.after)
        assert newest(store).number == 2
        assert times_done(store) == self.work


@pytest.fixture(scope="module")
def night(tmp_path_factory, client):
    return Night(tmp_path_factory.mktemp("night"), client)


@pytest.mark.parametrize("seed", MOMENTS)
def test_run__driver_killed(seed, night, bench, tmp_path, client):
    store = night.copy_to(tmp_path)
    first = count_files(store / "receipts")
    # Moments follow the work, not the clock, so they cover every stage on any machine.
    moment = first + 1 + (night.receipts - first) * seed // 20
    job = bench.ccdist("run", store, "--workers=1")
    job.until(lambda: count_files(store / "receipts") >= moment, "the moment", pause=0.005)
    job.family()
    time.sleep(random.Random(seed).uniform(0, 0.03))
    job.process.kill()
    until(lambda: not job.family(), "the workers to follow their driver")

    night.assert_resumes(store, client)


def test_run__worker_killed(bench, gate, tmp_path, client):
    frames = write_frames(tmp_path / "frames", 210, odd=100)
    (tmp_path / "study.toml").write_text('dataset="frames"\nestimators=["probes.gate", "pca"]')
    gate.close()
    job = bench.ccdist("run", "study.toml", "--workers=1")
    (worker,) = job.until(gate.waiting, "a task")
    assert psutil.Process(worker) in job.family()
    os.kill(worker, signal.SIGKILL)
    gate.open()
    job.finish()

    store, calm = frames.with_suffix(".ccdist"), tmp_path / "calm.ccdist"
    ccdist.run(tmp_path / "study.toml", store=calm, client=client)
    assert_same_numbers(store, numbers(calm))
    assert times_done(store) == times_done(calm)


@pytest.mark.parametrize(
    ("count", "workers"), [(5, 1), pytest.param(400, 2, marks=pytest.mark.long)]
)
def test_run__image_crashes_its_worker(count, workers, bench, gate, tmp_path):
    write_frames(tmp_path / "frames", count, odd=1)
    arguments = ("run", "frames", "-e", "probes.crash", "-e", "do_nothing", f"--workers={workers}")
    output = bench.ccdist(*arguments).finish(3)

    assert "001: probes.crash: it crashed the worker" in output
    assert errors_in(output) == []
    assert list(newest(tmp_path / "frames.ccdist").failures) == ["001"]
    status = numbers(tmp_path / "frames.ccdist").status
    assert status.sel(image="001", estimator="probes.crash") == ccdist.Status.CRASHED
    assert (status != ccdist.Status.OK).sum() == 1
    assert "Nothing to compute" in bench.ccdist(*arguments).finish(3)


def test_run__two_at_once_beside_a_reader(bench, gate, tmp_path, client):
    frames, store = write_frames(tmp_path / "frames", 6, odd=3), tmp_path / "frames.ccdist"
    ccdist.run(frames, store=store, estimators="grey_world", code_directory=tmp_path, client=client)
    reader, seen = ccdist.open_results(store), numbers(store)
    gate.close()
    labels = ["probes.gate", "probes.other_gate"]
    jobs = [bench.ccdist("run", "frames", "-e", label, "--workers=1") for label in labels]
    jobs[0].until(lambda: len(gate.waiting()) == 2, "both runs to be under way")
    gate.open()
    while any(job.process.poll() is None for job in jobs):
        xr.testing.assert_equal(reader.compute(), seen)
        assert np.isfinite(numbers(store).estimate).all()
        time.sleep(0.1)

    assert "".join(job.finish() for job in jobs).count("Another run published first") == 1
    xr.testing.assert_equal(reader.compute(), seen)
    estimate = numbers(store).estimate
    assert set(estimate.estimator.values) == {"grey_world", *labels}
    means = [np.load(path).mean(axis=(0, 1)) for path in sorted(frames.glob("*.npy"))]
    one, mirrored = (estimate.sel(estimator=each).values for each in labels)
    assert ccdist.recovery_error([one, mirrored[:, ::-1]], means).max() < 1e-3


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM], ids=lambda sign: sign.name)
def test_run__keeps_to_loopback_and_ends_on_a_signal(sign, bench, gate, tmp_path):
    write_frames(tmp_path / "frames", 3, odd=1)
    gate.close()
    job = bench.ccdist("run", "frames", "-e", "probes.gate", "--workers=1")
    job.until(gate.waiting, "a task")

    assert_only_loopback(job, bench)
    assert_ends_on(sign, job, gate)


@pytest.mark.parametrize("room", [40_000, pytest.param(500_000, marks=pytest.mark.long)])
def test_run__disk_full(room, night, bench, tmp_path, client):
    store, disk = night.copy_to(tmp_path), tmp_path / "disk"
    disk.mkdir()
    size = sum(
        -(-path.stat().st_size // 4096) * 4096 for path in store.rglob("*") if path.is_file()
    )
    # A small disk that only the job sees, and that goes with it.
    private = ("unshare", "--user", "--map-root-user", "--mount", "sh", "-c")
    mount = f"mount -t tmpfs -o size={size + room} tmpfs {disk}"
    if shutil.which("unshare") and not subprocess.run([*private, mount], check=False).returncode:
        run = "ccdist run disk/s.ccdist --workers=1; status=$?"
        script = f"{mount}; cp -r {store} disk/s.ccdist; {run}; cp -r disk/s.ccdist/. {store}"
        job, cause = bench.start(*private, f"{script}; exit $status"), "No space left"
    else:
        job, cause = bench.ccdist("run", store, "--workers=1"), "File too large"
        psutil.Process(job.process.pid).rlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (error,) = errors_in(job.finish(1))
    assert cause in error
    assert "Nothing published is lost" in error
    assert newest(store).number == 1
    night.assert_resumes(store, client)


@pytest.mark.long
@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM], ids=lambda sign: sign.name)
@pytest.mark.parametrize("delay", [0, 0.3, 0.8])
def test_run__signal_while_the_cluster_starts(delay, sign, bench, gate, tmp_path):
    write_frames(tmp_path / "frames", 3, odd=1)
    gate.close()
    job = bench.ccdist("run", "frames", "-e", "probes.gate", "--workers=2")
    job.until_it_says("Ingest")
    time.sleep(delay)
    assert_ends_on(sign, job, gate)

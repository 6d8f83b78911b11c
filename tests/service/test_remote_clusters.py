"""Schedulers and workers that ccdist did not start."""

import stat

import pytest
from distributed import Client

import ccdist
from ccdist.exceptions import CcdistError
from ccdist.launch import launch
from ccdist.pipeline.observer import Observer
from ccdist.pipeline.settings import make_request
from tests.service.processes import Bench, free_ports
from tests.service.stack import DEPLOY, Stack, require
from tests.service.stores import (
    assert_same_numbers,
    errors_in,
    newest,
    numbers,
    times_done,
    write_frames,
)


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    """A client for a scheduler with one worker, both started as on other machines."""
    with Bench(tmp_path_factory.mktemp("remote")) as bench:
        (port,) = free_ports(1)
        bench.worker(address := f"tcp://127.0.0.1:{port}")
        bench.scheduler(port)
        with Client(address, set_as_default=False, timeout=120) as connected:
            connected.wait_for_workers(1)
            yield connected


def test_run__worker_has_another_version(remote, tmp_path, monkeypatch):
    frames, theirs = write_frames(tmp_path / "frames", 2), ccdist.__version__
    monkeypatch.setattr("ccdist.pipeline.executor.VERSION", "99.0")
    with pytest.raises(CcdistError, match=rf"worker tcp://\S+ has ccdist {theirs}, and .* 99\.0"):
        ccdist.run(frames, store=tmp_path / "s.ccdist", client=remote)


def test_run__worker_cannot_see_the_store(remote, tmp_path):
    frames, store = write_frames(tmp_path / "frames", 2), tmp_path / "s.ccdist"

    class Unmounting(Observer):
        def begin(self, step, total):
            store.rename(tmp_path / "elsewhere")  # after the driver made it, before any task

    with pytest.raises(CcdistError, match=rf"worker tcp://\S+ cannot see the store {store}"):
        launch(make_request(frames, store=store), Unmounting(), remote)


def test_run__worker_cannot_import_the_estimator(remote, tmp_path, monkeypatch):
    frames, store = write_frames(tmp_path / "frames", 2), tmp_path / "s.ccdist"
    (tmp_path / "installed").mkdir()
    (tmp_path / "installed/driver_only.py").write_text("def light(image, exclude): return 1, 2, 3")
    monkeypatch.syspath_prepend(tmp_path / "installed")

    with pytest.raises(CcdistError, match=r"worker tcp://\S+ .*driver_only\.light"):
        ccdist.run(frames, store=store, estimators="driver_only.light", client=remote)
    assert not (store / "commits").exists()


def test_run__says_once_that_a_worker_compiles(remote, tmp_path, caplog):
    frames = write_frames(tmp_path / "frames", 3)
    (tmp_path / "jitted.py").write_text(
        "import numba\ndef light(image, exclude): return 1, 1, numba.njit(lambda: 1)()"
    )
    with caplog.at_level("INFO", "ccdist"):
        settings = {"estimators": "jitted.light", "code_directory": tmp_path}
        ccdist.run(frames, store=tmp_path / "s.ccdist", client=remote, **settings)
    assert caplog.text.count("Compiling kernels") == 1


def test_run__scheduler_lost(bench, gate, tmp_path, client):
    frames, (port,) = write_frames(tmp_path / "frames", 4, odd=2), free_ports(1)
    (tmp_path / "study.toml").write_text('dataset = "frames"\nestimators = ["probes.gate"]')
    gate.close()
    worker = bench.worker(address := f"tcp://127.0.0.1:{port}")
    scheduler = bench.scheduler(port)
    job = bench.ccdist("run", "study.toml", "--scheduler", address)
    job.until(gate.waiting, "a task")
    scheduler.kill()

    (error,) = errors_in(job.finish(1))
    assert "connection to the Dask scheduler was lost" in error
    store = frames.with_suffix(".ccdist")
    assert len(times_done(store)) == 4  # the ingested images are kept
    worker.kill()
    gate.open()
    ccdist.run(tmp_path / "study.toml", client=client)
    assert set(times_done(store).values()) == {1}
    assert newest(store).images == 4


def test_run__no_scheduler_there(bench, tmp_path):
    write_frames(tmp_path / "frames", 2)
    address = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    quick = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
    (error,) = errors_in(bench.ccdist("run", "frames", "--scheduler", address, env=quick).finish(2))
    assert f"Cannot connect to the Dask scheduler at {address}" in error


def test_scheduler__admits_only_workers_with_its_certificate(bench):
    stack = Stack(bench)
    scheduler, address = stack.start("scheduler"), f"tls://127.0.0.1:{stack.ports['scheduler']}"
    stack.wait_for("scheduler", scheduler)
    plain = bench.worker(address.replace("tls", "tcp"))
    scheduler.until_it_says("WRONG_VERSION_NUMBER")
    plain.kill()
    # The same authority signed the Prefect server's certificate, but not for joining a cluster.
    tls = stack.environment("worker")
    other = bench.worker(address, env={k: v.replace("/dask.", "/prefect.") for k, v in tls.items()})
    scheduler.until_it_says("CERTIFICATE_VERIFY_FAILED")
    other.kill()
    assert "Register worker" not in scheduler.output

    stack.start("worker")
    scheduler.until_it_says("Register worker")


@pytest.mark.long
def test_slurm_script__runs_with_a_stand_in_for_srun(bench, tmp_path, client):
    require("openssl")
    frames, srun = write_frames(tmp_path / "frames", 4), tmp_path / "bin/srun"
    srun.parent.mkdir()
    srun.write_text('#!/bin/sh\nexec "$@" --host=127.0.0.1\n')
    srun.chmod(stat.S_IRWXU)
    allocation = {
        "PATH": f"{srun.parent}:{bench.environment['PATH']}",
        "SLURMD_NODENAME": "127.0.0.1",
        "SLURM_JOB_ID": str(free_ports(1)[0] % 10_000),
    }
    output = bench.start(DEPLOY / "slurm.sh", "frames", "-e", "pca", env=allocation).finish()

    assert "Register worker addr: tls://" in output
    assert not list(tmp_path.glob(".ccdist-job.*"))
    ccdist.run(frames, store=tmp_path / "local.ccdist", estimators="pca", client=client)
    assert_same_numbers(tmp_path / "frames.ccdist", numbers(tmp_path / "local.ccdist"))

"""The flows, on real Prefect servers. The tests share one database, which is slow to create."""

import json
import re
import shutil
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

import ccdist
from tests.service.ending import assert_ends_promptly, assert_only_loopback
from tests.service.prefect_api import OFTEN, QUICK_POLLS, Api
from tests.service.processes import Bench, free_ports, until
from tests.service.stores import (
    assert_same_numbers,
    errors_in,
    newest,
    numbers,
    times_done,
    write_frames,
)

KEEP_SERVER = """
import time
from ccdist.flows import prefect_server
with prefect_server() as server:
    print(server.api_url)
    time.sleep(3600)
"""
ALONE = """
from ccdist.flows import evaluate, train_fusion
inputs = ["grey_world", "white_patch"]
models = train_fusion("frames", "fusion_average", inputs, "mine", {"workers": 1})
print("Models:", models, "Report:", evaluate("frames.ccdist", "report.html"))
"""


class Configured:
    """A running server, the environment that names it, and a copy of its empty database."""

    def __init__(self, bench):
        job = bench.start(sys.executable, "-c", KEEP_SERVER)
        url = job.until(lambda: re.search(r"http\S+/api\n", job.output), "its address")[0].strip()
        login = (bench.folder / "prefect/ccdist-login").read_text().strip()
        self.api, self.empty = Api(url, login), bench.folder / "empty.db"
        self.environment = {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": login}
        with closing(sqlite3.connect(bench.folder / "prefect/prefect.db")) as database:
            database.execute("VACUUM INTO ?", [str(self.empty)])

    def last_run(self):
        return self.api.runs()[-1]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Bench(tmp_path_factory.mktemp("prefect")) as bench:
        yield Configured(bench)


@pytest.fixture
def database(server, tmp_path):
    """The database of the loopback servers that the bench's jobs start."""
    (tmp_path / "prefect").mkdir()
    return shutil.copy(server.empty, tmp_path / "prefect/prefect.db")


def recorded(database, query):
    with closing(sqlite3.connect(database)) as opened:
        return [value for (value,) in opened.execute(query)]


def test_run_as_flow__own_server(database, bench, tmp_path, client):
    frames = write_frames(tmp_path / "frames", 6)
    (frames / "002.npy").write_text("not an image")
    job = bench.ccdist("run", "frames", "-e", "grey_world", "--workers=1", "--prefect")
    job.until_it_says("Ingest")
    assert len(job.family()) > 1
    output = job.finish(3)

    until(lambda: not job.family(), "its server to end")
    assert errors_in(output) == []
    assert " | " not in output  # as in Prefect's log lines
    assert output.count("002.npy") == 1
    ccdist.run(frames, store=tmp_path / "plain.ccdist", estimators="grey_world", client=client)
    assert_same_numbers(tmp_path / "frames.ccdist", numbers(tmp_path / "plain.ccdist"))
    assert recorded(database, "SELECT state_name FROM flow_run") == ["Completed"]
    tasks = recorded(database, "SELECT name FROM task_run WHERE state_name = 'Completed'")
    names = {name.split("-")[0] for name in tasks}
    assert names == {"ingest", "describe", "learn", "publish", "leaderboard"}
    progress, table = recorded(database, "SELECT data FROM artifact ORDER BY created")
    assert float(progress) == 100
    assert re.search(r"\| grey\\?_world +\| +[56] \|", json.loads(table))


@pytest.mark.parametrize(
    "sign",
    [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.long)],
    ids=lambda sign: sign.name,
)
def test_run_as_flow__ends_on_a_signal(sign, database, bench, gate, tmp_path):
    write_frames(tmp_path / "frames", 3, odd=1)
    gate.close()
    job = bench.ccdist("run", "frames", "-e", "probes.gate", "--workers=1", "--prefect")
    job.until(gate.waiting, "a task")

    assert_only_loopback(job, bench)
    assert_ends_promptly(job, sign)
    assert job.process.returncode == 128 + sign
    assert recorded(database, "SELECT state_name FROM flow_run") == ["Crashed"]


@pytest.mark.long
def test_run_as_flow__killed_leaves_no_server(database, bench, gate, tmp_path):
    write_frames(tmp_path / "frames", 3, odd=1)
    gate.close()
    job = bench.ccdist("run", "frames", "-e", "probes.gate", "--workers=1", "--prefect")
    job.until(gate.waiting, "a task")
    assert_ends_promptly(job, signal.SIGKILL)


def test_run_as_flow__bad_input_is_not_retried(server, bench, tmp_path):
    write_frames(tmp_path / "frames", 2)
    arguments = ("run", "frames", "-e", "grey_wrld")
    plain, flow = (
        bench.ccdist(*arguments, *more, env=server.environment) for more in ([], ["--prefect"])
    )

    assert flow.finish(2) == plain.finish(2)
    assert len(errors_in(flow.output)) == 1
    assert server.last_run()["state_name"] == "Failed"


@pytest.mark.long
def test_run_as_flow__wrong_login(server, bench, tmp_path):
    write_frames(tmp_path / "frames", 2)
    wrong = server.environment | {"PREFECT_API_AUTH_STRING": "ccdist:guess"}
    (error,) = errors_in(bench.ccdist("run", "frames", "--prefect", env=wrong).finish(2))

    assert "answered 401" in error
    assert server.api.status_without_login() == 401


def test_run_as_flow__retries_when_the_scheduler_is_back(server, bench, gate, tmp_path):
    write_frames(tmp_path / "frames", 4, odd=2)
    (port,) = free_ports(1)
    gate.close()
    worker = bench.worker(address := f"tcp://127.0.0.1:{port}")
    scheduler = bench.scheduler(port)
    arguments = ("run", "frames", "-e", "probes.gate", "--scheduler", address, "--prefect")
    job = bench.ccdist(*arguments, env=server.environment)
    job.until(gate.waiting, "a task")
    scheduler.kill()
    worker.kill()
    gate.open()
    bench.worker(address)
    bench.scheduler(port)

    assert "Trying again in 1 s after: The connection to the Dask scheduler" in job.finish()
    assert errors_in(job.output) == []
    assert set(times_done(tmp_path / "frames.ccdist").values()) == {1}
    assert server.last_run()["state_name"] == "Completed"


def test_train_fusion_and_evaluate__alone(server, bench, tmp_path):
    write_frames(tmp_path / "frames", 6)
    output = bench.start(sys.executable, "-c", ALONE, env=server.environment).finish()

    assert f"Models: {tmp_path}/frames.ccdist@1 Report: report.html" in output
    assert numbers(tmp_path / "frames.ccdist").estimator.values.tolist() == ["mine"]
    assert "mine" in (tmp_path / "report.html").read_text()
    (leaderboard,) = server.api.of_run("artifacts", server.last_run())
    assert "| mine " in leaderboard["data"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cron=at night"], "no cron schedule"),
        pytest.param(["--cron=0 2 * * *", "--timezone=Mars"], "no time", marks=pytest.mark.long),
        pytest.param(["--cron=0 2 * * *", "--name=a/b"], "a/b", marks=pytest.mark.long),
        pytest.param(["--cron=0 2 * * *", "--models-from=none"], "none", marks=pytest.mark.long),
    ],
)
def test_serve__bad_input(arguments, message, bench, tmp_path):
    write_frames(tmp_path / "frames", 2)
    (error,) = errors_in(bench.ccdist("serve", "frames", *arguments).finish(2))
    assert message in error


@pytest.mark.parametrize(
    "sign",
    [signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.long)],
    ids=lambda sign: sign.name,
)
def test_serve__schedule_fires(sign, database, bench, gate, tmp_path, client):
    frames, study = write_frames(tmp_path / "frames", 6), tmp_path / "study.toml"
    store, (port,) = frames.with_suffix(".ccdist"), free_ports(1)
    study.write_text('dataset = "frames"\nestimators = ["probes.gate"]\nworkers = 1\n')
    ccdist.run(study, client=client)
    before = times_done(store)
    job = bench.ccdist("serve", study, "--cron", OFTEN, f"--port={port}", env=QUICK_POLLS)

    job.until_it_says("Unchanged since commit 1")
    write_frames(frames, 7)
    job.until_it_says("Published commit 2")
    assert "Ingest 1 image" in job.output
    assert "Describe 1 image" in job.output
    assert sorted((times_done(store) - before).values()) == [1, 1]
    assert newest(store).images == 7

    gate.close()
    write_frames(frames, 8, odd=7)
    job.until(gate.waiting, "a task")
    api = Api(f"http://127.0.0.1:{port}/api", (tmp_path / "prefect/ccdist-login").read_text())
    assert len(api.runs("RUNNING")) == 1
    assert_only_loopback(job, bench)
    assert_ends_promptly(job, sign)
    assert newest(store).number == 2


@pytest.mark.long
def test_serve__survives_failed_runs(database, bench, tmp_path):
    frames, study = write_frames(tmp_path / "frames", 6), tmp_path / "study.toml"
    (frames / "005.npy").write_text("not an image")
    study.write_text('dataset = "frames"\nestimators = ["grey_world"]\nworkers = 1\n')
    options = ("--cron", OFTEN, "--keep=1", "--report=report.html")
    job = bench.ccdist("serve", study, *options, env=QUICK_POLLS)
    job.until_it_says("Unchanged since commit 1")
    assert job.output.count("Ingest") == 1
    assert job.output.count("005.npy") >= 1
    assert "Deleted 0 commits" in job.output
    assert "grey_world" in (tmp_path / "report.html").read_text()

    write_frames(frames, 2)
    job.until_it_says("has lost 4 of its 6 images")
    assert newest(tmp_path / "frames.ccdist").number == 1

    study.write_text(f"{study.read_text()}allow_removals = true\n")
    job.until_it_says("Published commit 2")
    assert newest(tmp_path / "frames.ccdist").images == 2
    assert "Traceback" not in job.output


@pytest.mark.long
def test_serve__killed_leaves_nothing_running(database, bench, gate, tmp_path):
    write_frames(tmp_path / "frames", 3, odd=1)
    (tmp_path / "study.toml").write_text('dataset = "frames"\nestimators = ["probes.gate"]')
    gate.close()
    job = bench.ccdist("serve", "study.toml", "--cron", OFTEN, "--workers=1", env=QUICK_POLLS)
    job.until(gate.waiting, "a task")
    assert len(job.family()) > 3
    job.process.kill()
    until(lambda: not job.family(), "the server, the flow run and its workers to end")

"""The flows, on real Prefect servers. The tests share one database, which is slow to create."""

import json
import re
import shutil
import signal
import socket
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest

import ccdist
from tests.service.ending import assert_ends_on, assert_only_loopback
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
from pathlib import Path
from ccdist.flows import evaluate, train_fusion
inputs = ["grey_world", "white_patch"]
models = train_fusion(Path("frames"), "fusion_average", inputs, "mine", {"workers": 1})
print("Models:", models, "Report:", evaluate("frames.ccdist", "report.html"))
"""
WITH_CREDENTIALS = """
from prefect import Flow
from prefect.deployments import run_deployment
from prefect.deployments.runner import DeploymentApplyError
from prefect.exceptions import PrefectHTTPStatusError
from ccdist.exceptions import InputError
from ccdist.flows import evaluate, refresh, reprocess, serve, train_fusion

url, address = "s3://key:hush@bucket/x", "tls://me:hush@127.0.0.1:1"
assert isinstance(reprocess, Flow)
clean = reprocess.to_deployment("clean", parameters={"source": "frames"}).apply()
for call in [
    lambda: reprocess(url),
    lambda: reprocess("frames", {"store": url}, return_state=True),
    lambda: reprocess("frames", {"aws_secret_access_key": "hush"}),
    lambda: reprocess.with_options(retries=1)(url),
    lambda: reprocess("study.toml"),
    lambda: train_fusion("frames", settings={"scheduler": address}),
    lambda: evaluate(store=url),
    lambda: refresh("frames", report=url),
    lambda: serve("frames", "0 2 * * *", scheduler=address),
    lambda: serve("study.toml", "0 2 * * *"),
    lambda: refresh.to_deployment("other", parameters={"source": url}).apply(),
    lambda: run_deployment(clean, parameters={"settings": {"models_from": url}}, timeout=0),
    lambda: run_deployment(clean, parameters={"settings": {"token": "hush"}}, timeout=0),
]:
    try:
        call()
    except InputError as error:
        print("Refused here:", error)
    except (DeploymentApplyError, PrefectHTTPStatusError) as error:
        assert "Validation failed" in str(error)
        print("Refused by the server")
"""


class Configured:
    """A running server, the environment that names it, and a copy of its empty database."""

    def __init__(self, bench):
        job = bench.start(sys.executable, "-c", KEEP_SERVER)
        url = job.until(lambda: re.search(r"http\S+/api\n", job.output), "its address")[0].strip()
        login = (bench.folder / "prefect/ccdist-login").read_text().strip()
        self.api, self.empty = Api(url, login), bench.folder / "empty.db"
        self.environment = {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": login}
        self.database = bench.folder / "prefect/prefect.db"
        with closing(sqlite3.connect(self.database)) as database:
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


@pytest.fixture
def proxy(bench):
    """A web proxy in the bench's environment, which must get no connection."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        bench.environment["HTTP_PROXY"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def recorded(database, query):
    with closing(sqlite3.connect(database)) as opened:
        return [value for (value,) in opened.execute(query)]


def test_run_as_flow__own_server(database, proxy, bench, tmp_path, client):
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
    assert_ends_on(sign, job, gate)
    assert recorded(database, "SELECT state_name FROM flow_run") == ["Crashed"]


@pytest.mark.long
def test_run_as_flow__killed_leaves_no_server(database, bench, gate, tmp_path):
    write_frames(tmp_path / "frames", 3, odd=1)
    gate.close()
    job = bench.ccdist("run", "frames", "-e", "probes.gate", "--workers=1", "--prefect")
    job.until(gate.waiting, "a task")
    assert_ends_on(signal.SIGKILL, job, gate)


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


def test_flows__credentials_are_never_recorded(server, bench, tmp_path):
    write_frames(tmp_path / "frames", 2)
    study = 'dataset = "frames"\nscheduler = "tls://me:hush@127.0.0.1:1"'
    (tmp_path / "study.toml").write_text(study)
    output = bench.start(sys.executable, "-c", WITH_CREDENTIALS, env=server.environment).finish()

    assert (output.count("Refused here:"), output.count("Refused by the server")) == (10, 3)
    with closing(sqlite3.connect(server.database)) as database:
        everything = "".join(database.iterdump())
    assert "must not hold credentials" in everything  # the log of the run on study.toml
    assert "hush" not in everything + output
    assert not list(tmp_path.glob("*.ccdist"))


@pytest.mark.long
def test_run_as_flow__login_in_the_address(server, bench, tmp_path):
    write_frames(tmp_path / "frames", 2)
    address = {"PREFECT_API_URL": server.api.url.replace("//", "//me:hush@")}
    output = bench.ccdist("run", "frames", "--prefect", env=server.environment | address).finish(2)

    assert "PREFECT_API_AUTH_STRING" in output
    assert "hush" not in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cron=at night"], "no cron schedule"),
        pytest.param(["--cron=0 2 * * *", "--timezone=Mars"], "no time", marks=pytest.mark.long),
        pytest.param(["--cron=0 2 * * *", "--report=s3://b/r"], "local", marks=pytest.mark.long),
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
def test_serve__schedule_fires(sign, database, proxy, bench, gate, tmp_path, client):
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
    assert_ends_on(sign, job, gate)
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
def test_serve__missed_run_takes_the_new_options(database, bench, tmp_path):
    write_frames(tmp_path / "frames", 3)
    serve = ("serve", "frames", "--workers=1", "--cron")
    first = bench.ccdist(*serve, OFTEN, "--report=old.html", env=QUICK_POLLS)
    waiting = "SELECT expected_start_time FROM flow_run WHERE state_type = 'SCHEDULED'"
    first.until(lambda: recorded(database, waiting), "runs to be scheduled")
    first.interrupt(signal.SIGTERM)
    first.finish(143)
    due = min(recorded(database, waiting))
    until(lambda: str(datetime.now(UTC)) > due, "a run to be missed")

    second = bench.ccdist(*serve, "0 0 1 1 *", "--report=new.html", env=QUICK_POLLS)
    reports = second.until(lambda: list(tmp_path.glob("*.html")), "a report")
    assert reports == [tmp_path / "new.html"]


@pytest.mark.long
def test_serve__study_mounted_as_by_kubernetes(database, bench, tmp_path):
    frames, mount = write_frames(tmp_path / "frames", 3), tmp_path / "mount"

    def project(version, estimator):
        (mount / version).mkdir(parents=True)
        study = f'dataset = "{frames}"\nstore = "{frames}.ccdist"\nestimators = ["{estimator}"]'
        (mount / version / "study.toml").write_text(study)
        (mount / "..new").symlink_to(version)
        (mount / "..new").replace(mount / "..data")

    project("..1", "grey_world")
    (mount / "study.toml").symlink_to("..data/study.toml")
    job = bench.ccdist("serve", "mount/study.toml", "--cron", OFTEN, "--workers=1", env=QUICK_POLLS)
    job.until_it_says("Published commit 1")
    project("..2", "do_nothing")
    shutil.rmtree(mount / "..1")
    job.until_it_says("Published commit 2")
    assert newest(f"{frames}.ccdist").settings["estimators"] == ["grey_world", "do_nothing"]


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

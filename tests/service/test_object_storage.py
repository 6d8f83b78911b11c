"""Datasets and stores on S3: SeaweedFS where it is installed, and moto where it is not."""

import gzip
import shutil
from contextlib import closing

import pytest

import ccdist
from tests.service.buckets import Line, download, open_bucket, upload
from tests.service.processes import Bench, free_ports
from tests.service.stack import Stack
from tests.service.stores import (
    assert_same_numbers,
    assert_whole,
    errors_in,
    newest,
    numbers,
    write_frames,
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its port, the environment that reaches it, and its bucket."""
    with Bench(tmp_path_factory.mktemp("s3")) as bench:
        if shutil.which("weed"):
            stack = Stack(bench)
            stack.start_objects()
            port, everything = stack.ports["objects"], stack.environment("worker")
            environment = {k: v for k, v in everything.items() if k.startswith(("AWS_", "SSL_"))}
        else:
            (port,) = free_ports(1)
            bench.start("moto_server", "--host=127.0.0.1", f"--port={port}")
            environment = {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_ALLOW_HTTP": "true",
                "AWS_ACCESS_KEY_ID": "dummy-access-key",
                "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
            }
        yield port, environment, open_bucket(environment)


@pytest.fixture
def line(server, bench):
    """Points the bench's jobs at the server."""
    port, environment, _ = server
    with closing(Line(port)) as opened:
        endpoint = environment["AWS_ENDPOINT_URL"].replace(f":{port}", f":{opened.port}")
        bench.environment |= environment | {"AWS_ENDPOINT_URL": endpoint}
        yield opened


def test_run__outage_then_same_numbers_as_on_disk(server, line, bench, gate, tmp_path, client):
    _, environment, bucket = server
    frames, store = write_frames(tmp_path / "frames", 6, odd=3), "s3://ccdist/frames.ccdist"
    upload(frames, bucket, "frames")
    specs = ["probes.gate", "average_illuminant"]
    arguments = ("run", "s3://ccdist/frames", "--store", store, "-e", specs[0], "-e", specs[1])
    gate.close()
    job = bench.ccdist(*arguments, "--workers=1")
    job.until(gate.waiting, "a task")
    line.is_cut = True
    gate.open()
    (error,) = errors_in(first := job.finish(1))
    assert "Storage failed" in error

    # A short outage is only a delay.
    line.dropped, job = 0, bench.ccdist(*arguments, "--workers=1")
    job.until(lambda: line.dropped, "a refused request", pause=0.005)
    line.is_cut = False
    assert "Ingest" not in (second := job.finish())

    copy, local = download(bucket, "frames.ccdist", tmp_path / "copy"), tmp_path / "local.ccdist"
    ccdist.run(frames, store=local, estimators=specs, code_directory=tmp_path, client=client)
    assert_same_numbers(copy, numbers(local))
    assert_whole(copy)
    assert newest(copy).failures == {}
    files = [path for path in copy.rglob("*") if path.is_file()]
    stored = b"".join(
        (gzip.open if each.suffix == ".gz" else open)(each, "rb").read() for each in files
    )
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        assert environment[name] not in first + second
        assert environment[name].encode() not in stored
    assert "are whole" in bench.ccdist("store", "verify", store).finish()


def test_run__wrong_keys(server, line, bench):
    if not shutil.which("weed"):
        pytest.skip("moto accepts any keys")
    wrong = {"AWS_ACCESS_KEY_ID": "dummy-access-key", "AWS_SECRET_ACCESS_KEY": "dummy-secret-key"}
    output = bench.ccdist("run", "s3://ccdist/frames", env=wrong).finish(2)

    (error,) = errors_in(output)
    assert "InvalidAccessKeyId" in error
    assert "dummy-secret-key" not in output


@pytest.mark.long
def test_run__two_at_once(server, line, bench, gate, tmp_path):
    write_frames(tmp_path / "frames", 4, odd=3)
    gate.close()
    labels, store = ["probes.gate", "probes.other_gate"], "--store=s3://ccdist/raced.ccdist"
    jobs = [bench.ccdist("run", "frames", store, "-e", each, "--workers=1") for each in labels]
    jobs[0].until(lambda: len(gate.waiting()) == 2, "both runs to be under way")
    gate.open()

    assert "".join(job.finish() for job in jobs).count("Another run published first") == 1
    copy = download(server[2], "raced.ccdist", tmp_path)
    assert sorted(numbers(copy).estimator.values) == labels

"""The files in deploy/: their promises, their own tools' verdicts, and the stack at work."""

import json
import re
import shutil
import signal
import ssl
import stat
import subprocess
import tomllib

import httpx
import pytest
import yaml

import ccdist
from tests.service.buckets import download, open_bucket, upload
from tests.service.ending import assert_only_loopback
from tests.service.prefect_api import OFTEN, QUICK_POLLS, Api
from tests.service.processes import free_ports, until
from tests.service.stack import DEPLOY, SERVICES, Stack, require
from tests.service.stores import assert_same_numbers, newest, numbers, write_frames


def test_make_secrets__private_random_and_never_replaced(tmp_path):
    require("openssl")
    script, folders = DEPLOY / "make-secrets.sh", [tmp_path / "one", tmp_path / "two"]
    for folder in folders:
        subprocess.run([script, folder], check=True, capture_output=True)
    one, two = ((folder / ".env").read_text() for folder in folders)

    assert set(one.split()).isdisjoint(two.split())
    for name in (".env", "secrets", "secrets/ca.key"):
        assert not (folders[0] / name).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    assert subprocess.run([script, folders[0]], capture_output=True, check=False).returncode == 1
    assert (folders[0] / ".env").read_text() == one


@pytest.mark.parametrize(
    ("host", "check"),
    [("lab1.example", "-verify_hostname"), ("192.0.2.7", "-verify_ip"), ("::1", "-verify_ip")],
)
def test_make_secrets__certifies_the_host(host, check, tmp_path):
    require("openssl")
    subprocess.run([DEPLOY / "make-secrets.sh", tmp_path, host], check=True, capture_output=True)
    verify = ["openssl", "verify", "-CAfile", "ca.pem", check, host, "prefect.pem"]
    assert subprocess.check_output(verify, cwd=tmp_path / "secrets") == b"prefect.pem: OK\n"


def test_dockerfile__copies_the_files_that_the_package_names():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]
    for name in (project["readme"], *project["license-files"]):
        assert name in (DEPLOY / "Dockerfile").read_text().split()
        assert f"!{name}" in (DEPLOY / "Dockerfile.dockerignore").read_text().split()


def test_compose__needs_secrets_and_publishes_on_loopback(tmp_path):
    require("docker-compose")
    shutil.copy(DEPLOY / "compose.yaml", tmp_path)
    command = ["docker-compose", "config", "--format=json"]
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "run make-secrets.sh" in refused.stderr

    subprocess.run([DEPLOY / "make-secrets.sh", tmp_path], check=True, capture_output=True)
    services = json.loads(subprocess.check_output(command, cwd=tmp_path))["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1", "127.0.0.1"]


def manifests():
    texts = [path.read_text() for path in sorted(DEPLOY.glob("kubernetes/*.yaml"))]
    return {(m["kind"], m["metadata"]["name"]): m for t in texts for m in yaml.safe_load_all(t)}


def test_manifests__match_compose_and_this_version():
    found = manifests()
    cluster = found["DaskCluster", "ccdist"]["spec"]
    pods = [cluster["scheduler"], cluster["worker"]]
    pods.append(found["Deployment", "ccdist-service"]["spec"]["template"])

    for (container,) in (pod["spec"]["containers"] for pod in pods):
        assert container["image"] == SERVICES["worker"]["image"] == f"ccdist:{ccdist.__version__}"
        assert {"configMapRef": {"name": "ccdist-tls"}} in container["envFrom"]
    tls = {k: v for k, v in SERVICES["service"]["environment"].items() if k.startswith("DASK")}
    assert found["ConfigMap", "ccdist-tls"]["data"] == {
        name: value.replace("/run/secrets", "/tls") for name, value in tls.items()
    }


@pytest.mark.long
def test_manifests__cluster_as_local_processes(bench, gate, tmp_path):
    stack, found, (health,) = Stack(bench), manifests(), free_ports(1)
    tls = found["ConfigMap", "ccdist-tls"]["data"]
    bench.environment |= {k: v.replace("/tls", f"{tmp_path}/secrets") for k, v in tls.items()}

    def start(role, *more):
        (container,) = found["DaskCluster", "ccdist"]["spec"][role]["spec"]["containers"]
        given = {each["name"]: each["value"].replace("ccdist-", "") for each in container["env"]}
        environment = {name: stack.localised(value) for name, value in given.items()}
        words = map(stack.localised, container["args"])
        return bench.start(*words, "--host=127.0.0.1", *more, env=environment)

    scheduler, worker = (
        start("scheduler", f"--dashboard-address=127.0.0.1:{health}"),
        start("worker"),
    )
    scheduler.until_it_says("Register worker addr: tls://")
    assert re.search(r"Memory: +2.00 GiB", worker.output)
    with httpx.Client(base_url=f"http://127.0.0.1:{health}", trust_env=False) as web:
        assert web.get("/health").status_code == 200
        assert web.get("/info/main/workers.html").status_code == 404

    # A ConfigMap's files are links into a folder of the pod's own.
    (tmp_path / "..pod").mkdir()
    study = found["ConfigMap", "ccdist-study"]["data"]["study.toml"]
    study = re.sub("s3://ccdist|/study", str(tmp_path), study)
    (tmp_path / "..pod/study.toml").write_text(study)
    (tmp_path / "study.toml").symlink_to("..pod/study.toml")
    write_frames(tmp_path / "frames", 3)
    address = f"--scheduler=tls://127.0.0.1:{stack.ports['scheduler']}"
    bench.ccdist("run", "study.toml", "-e", "probes.gate", address).finish()
    assert newest(tmp_path / "frames.ccdist").settings["functions"] == {
        "probes.gate": str(tmp_path)
    }


def test_compose__commands_as_local_processes(bench, tmp_path, client):
    stack = Stack(bench)
    stack.variables["CRON"] = OFTEN
    objects = stack.start_objects()
    stack.start_database()
    prefect, scheduler = stack.start("prefect", env=QUICK_POLLS), stack.start("scheduler")
    stack.wait_for("scheduler", scheduler)
    workers = [stack.start("worker") for _ in range(2)]
    environment, frames = stack.environment("service"), write_frames(tmp_path / "frames", 6)
    upload(frames, bucket := open_bucket(environment), "frames")
    stack.wait_for("prefect", prefect)
    scheduler.until_it_says("Register worker addr: tls://", times=2)
    service = stack.start("service", env=QUICK_POLLS)

    service.until_it_says("Published commit 1")
    upload(write_frames(frames, 7), bucket, "frames", ["006.npy", "manifest.csv"])
    service.until_it_says("Published commit 2")
    assert "Ingest 1 image" in service.output
    store = download(bucket, "frames.ccdist", tmp_path / "copy")
    specs = newest(store).settings["estimators"]
    ccdist.run(frames, store=tmp_path / "local.ccdist", estimators=specs, client=client)
    assert_same_numbers(store, numbers(tmp_path / "local.ccdist"))

    trust = ssl.create_default_context(cafile=stack.ca)
    api = Api(environment["PREFECT_API_URL"], stack.variables["PREFECT_LOGIN"], verify=trust)
    assert api.status_without_login() == 401
    run = until(lambda: api.runs("COMPLETED"))[0]
    assert run["auto_scheduled"]
    assert {each["type"] for each in api.of_run("artifacts", run)} == {"progress", "markdown"}
    (deployment,) = api.find("deployments")
    assert deployment["global_concurrency_limit"]["limit"] == 1

    jobs = [service, prefect, scheduler, objects, *workers]
    told = json.dumps([deployment, api.runs(), api.find("logs"), api.find("artifacts")])
    assert "Published commit 1" in told
    for secret in stack.variables.keys() - {"CRON"}:
        assert stack.variables[secret] not in told + "".join(
            job.output for job in jobs[:3] + workers
        )
    for job in jobs:
        assert_only_loopback(job, bench)

    service.process.send_signal(signal.SIGTERM)
    service.process.wait(240)
    assert not api.find("deployments")[0]["paused"]

"""The services of deploy/compose.yaml as local processes, from that file's own commands."""

import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.service.processes import free_ports, is_listening

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed; see deploy/install-test-tools.sh")


class Stack:
    """Only hosts, ports and paths differ from what the containers would run."""

    def __init__(self, bench):
        require("openssl")
        self.bench, folder = bench, bench.folder
        subprocess.run([DEPLOY / "make-secrets.sh", folder], check=True, capture_output=True)
        self.variables = dict(line.split("=") for line in (folder / ".env").read_text().split())
        self.ca = str(folder / "secrets/ca.pem")
        self.study = shutil.copytree(DEPLOY / "study", folder / "study")
        self.ports = dict(zip(("scheduler", "prefect", "objects"), free_ports(3), strict=True))
        # A socket's path must be short, and PostgreSQL may run as another user.
        self.database = Path(bench.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        (folder / "data").mkdir()
        self._local = {
            r"(?<=//)(scheduler|prefect|objects)(?=:\d{4}(/|$))|0\.0\.0\.0": "127.0.0.1",
            r"(?<=[:=])8786\b": self.ports["scheduler"],
            r"(?<=[:=])4200\b": self.ports["prefect"],
            r"(?<=[:=])8333\b": self.ports["objects"],
            r"(?<=:)8787\b": 0,
            "/run/secrets": folder / "secrets",
            "/var/run/postgresql": self.database,
            "^/home/ccdist/.prefect": folder / "prefect",
            "^/study": self.study,
            "(?<==)/data": folder / "data",
        }

    def localised(self, text):
        text = re.sub(
            r"\$\{(\w+):[-?]([^}]*)\}", lambda found: self.variables.get(*found.groups()), text
        )
        for pattern, local in self._local.items():
            text = re.sub(pattern, str(local), text)
        return text

    def environment(self, service):
        given = SERVICES[service]["environment"]
        return {name: self.localised(value) for name, value in given.items()}

    def start(self, service, *more, entrypoint=(), env=None):
        if service == "worker":  # in its container, a nanny listens on every interface
            more = (*more, "--host=127.0.0.1")
        command = [*entrypoint, *map(self.localised, SERVICES[service]["command"]), *more]
        return self.bench.start(*command, env=self.environment(service) | (env or {}))

    def wait_for(self, service, job):
        job.until(lambda: is_listening(self.ports[service]), f"{service} to listen")

    def start_objects(self):
        """In a container, SeaweedFS has its default ports to itself. Here it needs free ones."""
        require("weed")
        inner = [f"{role}.port" for role in ("master", "volume", "filer")]
        inner += [f"{role}.port.grpc" for role in ("master", "volume", "filer", "s3")]
        ports = (f"-{name}={port}" for name, port in zip(inner, free_ports(7), strict=True))
        sockets = (f"-{role}.localSocket={self.database}/{role}" for role in ("filer", "s3"))
        return self.start("objects", *ports, *sockets, entrypoint=["weed"])

    def start_database(self):
        """What the postgres image does with the service's variables."""
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = debian[-1] if debian else require("initdb") or Path(shutil.which("initdb"))
        given, data = self.environment("database"), self.database / "data"
        (self.database / "password").write_text(given["POSTGRES_PASSWORD"])
        options = {"env": {"PGPASSWORD": given["POSTGRES_PASSWORD"], "PGHOST": str(self.database)}}
        if os.geteuid() == 0:  # which PostgreSQL refuses to be
            options["user"] = pwd.getpwnam("nobody").pw_uid
            os.chown(self.database, options["user"], -1)
        user = f"--username={given['POSTGRES_USER']}"

        def start(program, *arguments):
            return self.bench.start(initdb.with_name(program), *arguments, **options)

        password = f"--pwfile={self.database}/password"
        start("initdb", data, user, password, given["POSTGRES_INITDB_ARGS"], "--no-sync").finish()
        server = start("postgres", "-D", data, "-k", self.database, "-h", "", "-F")
        self.bench.callback(server.process.wait)
        self.bench.callback(server.process.send_signal, 3)  # a kill would leak shared memory
        server.until_it_says("ready to accept connections")
        start("createdb", user, given["POSTGRES_USER"]).finish()

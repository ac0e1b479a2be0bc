"""The services of docker-compose.yml as processes: its commands, settings and health checks, on loopback."""

import base64
import contextlib
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from corpus_ops.cli.embedded.processes import stop_trees
from corpus_ops.cli.embedded.server import free_port
from support.airflow_api import wait_for

ROOT = Path(__file__).parents[2]
COMPOSE_FILE = ROOT / "docker-compose.yml"


def new_secrets():
    """What the user writes into .env."""
    names = ("POSTGRES_PASSWORD", "AIRFLOW_SECRET_KEY", "AIRFLOW_ADMIN_PASSWORD", "AIRFLOW_JWT_SECRET")
    fernet_key = base64.urlsafe_b64encode(os.urandom(32)).decode()
    return {name: secrets.token_hex(32) for name in names} | {"AIRFLOW_FERNET_KEY": fernet_key}


class Compose:
    """Folders below `root` stand for the containers' /airflow, /store, /corpus and /opt/dags."""

    def __init__(self, root, **variables):
        self.root, self.processes = root, []
        self.settings = {}  # environment variables on top of the file's
        self.variables = {"CORPUS_FOLDER": "unused", **new_secrets(), **variables}
        self.api_port, self.postgres_port, self.dask_port = free_port(), free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.api_port}"
        text = re.sub(r"\$\{(\w+):([?-])([^}]*)\}", self._variable, COMPOSE_FILE.read_text())
        text = re.sub(r"""(?<=[ "])/(airflow|store|corpus|opt/dags)\b""", rf"{root}/\1", text)
        text = re.sub(r"(api-server|127\.0\.0\.1):8080", f"127.0.0.1:{self.api_port}", text)
        text = re.sub(r"(?<=//)dask-scheduler|(?<=--host, )dask-scheduler|(?<=\(')dask-scheduler", "127.0.0.1", text)
        text = text.replace("postgres:5432", f"127.0.0.1:{self.postgres_port}").replace("8786", str(self.dask_port))
        self.services = yaml.safe_load(text)["services"]
        for folder in ("airflow", "corpus"):
            (root / folder).mkdir()
        shutil.copytree(ROOT / "dags", root / "opt/dags")

    def _variable(self, match):
        name, required, default = match[1], match[2] == "?", match[3]
        return self.variables[name] if required else self.variables.get(name, default)

    @contextlib.contextmanager
    def up(self):
        with self._postgres():
            try:
                self.run("init", self.services["init"]["command"])
                for name in ("api-server", "dag-processor"):
                    self.start(name)
                wait_for(lambda: self.healthy("api-server"), "the API server", pause=1)
                self.start("scheduler")
                yield self
            finally:
                stop_trees(self.processes, grace=0)

    def start(self, name, *arguments):
        with (self.root / f"{name}.log").open("w") as log:
            command = [*self.services[name]["command"], *arguments]
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log, **self._container(name)))
        return self.processes[-1]

    def run(self, name, command):
        done = subprocess.run(command, capture_output=True, text=True, **self._container(name))
        assert done.returncode == 0, done.stdout + done.stderr

    def healthy(self, name):
        _, *command = self.services[name]["healthcheck"]["test"]
        return subprocess.run(command, capture_output=True, **self._container(name)).returncode == 0

    def _container(self, name):
        settings = self.services[name].get("environment", {})
        own = {key: str(value) for key, value in settings.items() if value is not None}  # the others are passed on
        own.pop("NUMBA_CACHE_DIR", None)  # the kernels that other tests have compiled will do
        outside = {key: value for key, value in os.environ.items() if not key.startswith("AIRFLOW")}
        here = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT / "tests")])),
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(self.api_port),
            "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
        }
        return {"env": outside | own | here | self.settings, "cwd": self.root / "airflow"}

    @contextlib.contextmanager
    def _postgres(self):
        settings = self.services["postgres"]["environment"]
        name, password = settings["POSTGRES_USER"], settings["POSTGRES_PASSWORD"]
        found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
        assert found, "these tests need PostgreSQL's server programs"
        programs, port = Path(found[0]).parent, str(self.postgres_port)
        # PostgreSQL refuses to run as root, and only their owner can enter pytest's folders.
        user = "nobody" if os.geteuid() == 0 else None
        with tempfile.TemporaryDirectory() as folder:
            if user:
                shutil.chown(folder, user)
            options = {"user": user, "cwd": folder, "env": {**os.environ, "PGPASSWORD": password, "LC_ALL": "C"}}
            Path(folder, "password").write_text(password)
            initdb = ["-D", "data", "-U", name, "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync"]
            subprocess.run([programs / "initdb", *initdb], check=True, stdout=subprocess.DEVNULL, **options)
            listen = ["-h", "127.0.0.1", "-p", port]
            with subprocess.Popen([programs / "postgres", "-D", "data", "-F", "-k", "", *listen], **options) as server:
                try:
                    createdb = [programs / "createdb", *listen, "-U", name, name]
                    wait_for(lambda: not subprocess.run(createdb, **options).returncode, "PostgreSQL", seconds=60)
                    yield
                finally:
                    server.send_signal(signal.SIGQUIT)

"""A complete local Airflow: API server, scheduler, DAG processor and triggerer, on SQLite and on loopback."""

import contextlib
import fcntl
import json
import os
import secrets
import socket
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path

from corpus_ops.cli.embedded.environment import airflow_environment
from corpus_ops.cli.embedded.processes import start_module, stop_trees
from corpus_ops.errors import CorpusError

HOST = "127.0.0.1"
USER = "admin"
START_SECONDS = 300


class LocalAirflow:
    """`variables` tell the DAG its recipe. Without `scheduled`, only triggers and backfills start runs."""

    def __init__(self, home: Path, port: int, variables: Mapping[str, str], scheduled: bool) -> None:
        self.home, self.port, self.url = home, port, f"http://{HOST}:{port}"
        self._passwords, self._tasks_port = home / "passwords.json", free_port()
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._environment = dict(variables) | airflow_environment(
            home,
            api__host=HOST,
            api__port=port,
            api_auth__jwt_secret=secrets.token_hex(64),
            core__execution_api_server_url=f"http://{HOST}:{self._tasks_port}/execution/",
            core__simple_auth_manager_users=f"{USER}:admin",
            core__simple_auth_manager_passwords_file=self._passwords,
            core__dags_are_paused_at_creation=False,
            core__min_serialized_dag_update_interval=0,  # or a quick restart would keep the old recipe's DAG
            core__parallelism=2,  # each task already uses every core
            database__sql_alchemy_connect_args="corpus_ops.cli.embedded.database.CONNECT_ARGS",
            scheduler__scheduler_idle_sleep_time=0.2,
            scheduler__task_instance_heartbeat_timeout=60,  # a task that Ctrl-C cut off is retried this soon
            scheduler__use_job_schedule=scheduled,
            workers__execution_api_timeout=60,
        )
        # Tasks reach the API server directly, whatever proxy the user has.
        no_proxy = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), HOST]))
        self._environment.update(no_proxy=no_proxy, NO_PROXY=no_proxy)

    @property
    def password(self) -> str:
        return json.loads(self._passwords.read_text())[USER]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Start everything, wait until the DAG can be triggered, and stop everything on the way out."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.home / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise CorpusError(f"another `corpus-ops ui` is running in {self.home}") from None
            self._check_port()
            if not self._passwords.exists():
                self._passwords.touch(mode=0o600)
                self._passwords.write_text(json.dumps({USER: secrets.token_urlsafe(12)}))
            try:
                self._start()
                yield
            finally:
                stop_trees(self._processes.values(), grace=5)

    def watch(self) -> None:
        """Wait for as long as all services run."""
        while True:
            self._check_services()
            time.sleep(0.5)

    def _start(self) -> None:
        if self._launch("db", "db", "migrate").wait():
            self._check_services()
        del self._processes["db"]
        # The DAG is ready when this start has parsed it: the recipe may have changed since the last one.
        started = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")
        # Airflow writes its audit log on the server's event loop. If tasks used that server too, the write could wait
        # for a task's lock on SQLite, whose release waits for the loop.
        self._launch("api-server", "api-server", "--apps", "core")
        self._launch("task-api-server", "api-server", "--apps", "execution", "--port", str(self._tasks_port))
        self._launch("dag-processor", "dag-processor")
        self._await(lambda: _answers(self._tasks_port, "/execution/health"))  # its first request takes seconds
        # Only now, since it starts tasks at once. Its log server would listen on every interface.
        self._launch("scheduler", "scheduler", "--skip-serve-logs")
        # No task needs it, but Airflow's home page shows a missing one as a fault.
        self._launch("triggerer", "triggerer", "--skip-serve-logs")
        self._await(lambda: _answers(self.port, "/api/v2/version") and self._parsed_since(started))

    def _await(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            self._check_services()
            if time.monotonic() > deadline:
                raise CorpusError(f"Airflow was not ready after {START_SECONDS} s; its logs are in {self.home}")
            time.sleep(0.2)

    def _launch(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        with (self.home / f"{name}.log").open("wb") as log:
            process = start_module("airflow", *arguments, env=self._environment, stdin=subprocess.DEVNULL, stdout=log)
        self._processes[name] = process
        return process

    def _check_services(self) -> None:
        for name, process in self._processes.items():
            if process.poll() is not None:
                log = self.home / f"{name}.log"
                ending = "\n".join(log.read_text(errors="replace").splitlines()[-10:])
                raise CorpusError(f"Airflow's {name} has stopped. {log} ends with:\n{ending}")

    def _check_port(self) -> None:
        try:
            socket.create_server((HOST, self.port)).close()
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise CorpusError(f"cannot listen on port {self.port} ({cause}): choose another with --port") from None

    def _parsed_since(self, moment: str) -> bool:
        with contextlib.closing(sqlite3.connect(self.home / "airflow.db", timeout=30)) as database:
            for (trace,) in database.execute("SELECT stacktrace FROM import_error WHERE timestamp > ?", [moment]):
                raise CorpusError(f"Airflow cannot load the DAG: {trace.splitlines()[-1]}")
            return bool(database.execute("SELECT 1 FROM dag WHERE last_parsed_time > ?", [moment]).fetchall())


def free_port() -> int:
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def _answers(port: int, path: str) -> bool:
    with contextlib.closing(HTTPConnection(HOST, port, timeout=START_SECONDS)) as server:
        try:
            server.request("GET", path)
            return server.getresponse().status == HTTPStatus.OK
        except ConnectionError:
            return False

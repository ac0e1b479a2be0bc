"""A real Dask scheduler and worker processes on loopback, each with a scratch folder and a log of its own."""

import json
import os
import select
import socket
import socketserver
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

from support.http_server import serving

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_START_SECONDS = 120


class Cluster:
    def __init__(self, folder, proxy):
        self._folder, self._proxy = folder, proxy
        self.processes = {}

    def start_scheduler(self):
        """It cannot import corpus-ops, and has no use for it."""
        announcement = self._folder / "scheduler.json"
        options = "--port", "0", "--scheduler-file", announcement
        self._start("scheduler", "dask_scheduler", options, {"PYTHONPATH": without_the_package(self._folder)})
        self._await_line("scheduler", "Scheduler at:")
        self._await(lambda: announcement.exists() and announcement.read_text().endswith("}"), "scheduler")
        self.address = json.loads(announcement.read_text())["address"]

    def add_worker(self, env=None, wait=True):
        name = f"worker-{len(list(self._folder.glob('worker-*.log')))}"
        options = self.address, "--name", name, "--nthreads", "1", "--memory-limit", "2GB", "--no-nanny"
        self._start(name, "dask_worker", options, self._proxy.env(name) | (env or {}))
        if wait:
            self._await_line(name, "Registered to:")
        return name

    @property
    def workers(self):
        return [name for name in self.processes if name != "scheduler"]

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def logs(self):
        return {path.stem: path.read_text(errors="replace") for path in self._folder.glob("*.log")}

    def _start(self, name, module, options, env):
        (scratch := self._folder / name).mkdir()
        with (self._folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.{module}", *options, *_LOOPBACK],
                cwd=scratch,
                env=os.environ | {"TMPDIR": str(scratch), "DASK_LOGGING__DISTRIBUTED": "debug"} | env,
                stdout=log,
                stderr=log,
            )

    def _await_line(self, name, words):
        self._await(lambda: words in (self._folder / f"{name}.log").read_text(errors="replace"), name)

    def _await(self, condition, name):
        deadline = time.monotonic() + _START_SECONDS
        while not condition():
            assert self.processes[name].poll() is None and time.monotonic() < deadline, self.logs()[name]
            time.sleep(0.05)


@contextmanager
def dask_cluster(folder, proxy, workers):
    cluster = Cluster(folder, proxy)
    try:
        cluster.start_scheduler()
        for _ in range(workers):
            cluster.add_worker()
        yield cluster
    finally:
        for name in list(cluster.processes):
            cluster.kill(name)


def without_the_package(folder):
    """A PYTHONPATH under which corpus-ops cannot be imported."""
    (path := folder / "no-package").mkdir(exist_ok=True)
    (path / "corpus_ops.py").write_text("raise ModuleNotFoundError(\"No module named 'corpus_ops'\")\n")
    return str(path)


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as scheduler:
            other = {self.request: scheduler, scheduler: self.request}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                self.server.sizes.append(len(data))
                other[ready].sendall(data)


@contextmanager
def metered(address):
    """Another address for the scheduler, and a list that gets the size of all that passes it, either way."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server, serving(server):
        server.daemon_threads, server.target, server.sizes = True, int(address.rpartition(":")[2]), []
        yield f"tcp://127.0.0.1:{server.server_address[1]}", server.sizes

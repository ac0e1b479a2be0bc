"""`corpus-ops ui` as a user starts it."""

import contextlib
import signal
import subprocess
import sys
from pathlib import Path

from corpus_ops.cli.embedded.server import free_port
from support.airflow_api import Api

COMMAND = Path(sys.executable).with_name("corpus-ops")


@contextlib.contextmanager
def running_ui(folder, *arguments, command=COMMAND):
    """Gives the process, and the API logged in with the password that it printed."""
    port = free_port()
    line = [command, "ui", "--port", str(port), *arguments]
    with subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            password = next(line.split()[1] for line in process.stdout if line.startswith("Password"))
            yield process, Api(f"http://127.0.0.1:{port}", password)
        finally:
            process.send_signal(signal.SIGINT)

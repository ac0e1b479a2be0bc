import re
import shutil
import subprocess

import pytest
import yaml

from support.airflow_compose import COMPOSE_FILE, new_secrets

SERVICES = yaml.safe_load(COMPOSE_FILE.read_text())["services"]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)


def test_no_secret_has_a_default():
    required = set(re.findall(r"\$\{(\w+):\?", COMPOSE_FILE.read_text()))
    assert required == {*new_secrets(), "CORPUS_FOLDER"}
    for service in SERVICES.values():
        for name, value in service.get("environment", {}).items():
            assert not name.endswith(("PASSWORD", "KEY", "SECRET")) or re.fullmatch(r"\$\{\w+:\?.*\}", value)


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose, though no container engine")
def test_docker_compose_accepts_the_file_only_with_secrets(tmp_path):
    def config(variables):
        (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        options = ["--env-file", tmp_path / ".env", "-f", COMPOSE_FILE, "--profile", "cluster"]
        return subprocess.run(["docker-compose", *options, "config", "--services"], capture_output=True, text=True)

    assert set(config({"CORPUS_FOLDER": tmp_path, **new_secrets()}).stdout.split()) == set(SERVICES)
    assert "set it in .env" in config({"CORPUS_FOLDER": tmp_path}).stderr

import os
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
            if name.endswith(("PASSWORD", "KEY", "SECRET", "TOKEN")):
                assert value is None or re.fullmatch(r"\$\{\w+:\?.*\}", value)


@pytest.fixture
def config(tmp_path):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose, though no container engine")

    def config(in_file, in_shell=None):
        variables = {"CORPUS_FOLDER": tmp_path, **in_file}
        (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        options = ["--env-file", tmp_path / ".env", "-f", COMPOSE_FILE, "--profile", "cluster"]
        shell = {"PATH": os.environ["PATH"], **(in_shell or {})}
        return subprocess.run(["docker-compose", *options, "config"], capture_output=True, text=True, env=shell)

    return config


def test_docker_compose_accepts_the_file_only_with_secrets(config):
    assert set(yaml.safe_load(config(new_secrets()).stdout)["services"]) == set(SERVICES)
    assert "set it in .env" in config({}).stderr


def test_credentials_reach_the_services_and_unset_ones_stay_unset(config):
    in_file = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"}
    in_shell = {"HF_TOKEN": "token"}
    services = yaml.safe_load(config(new_secrets() | in_file, in_shell).stdout)["services"]
    for service in ("scheduler", "api-server", "dask-worker"):
        environment = services[service]["environment"]
        passed = {name: value for name, value in environment.items() if name.startswith(("AWS_", "HF_"))}
        assert {name: value for name, value in passed.items() if value is not None} == in_file | in_shell

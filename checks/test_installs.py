"""Installed outside the checkout: from a wheel, from a git URL, and under Airflow's constraints.

It needs a package index.
"""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support.airflow_corpus import output_hashes, run_command, write_drop
from support.airflow_ui import running_ui

ROOT = Path(__file__).parents[1]
UV = ROOT / ".tools/bin/uv"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OLDEST_AIRFLOW = "3.2.0"

# Airflow's constraints are the newest versions that it and all its providers allowed on the day of a release.
# The pins are the libraries that we share with them, as the published files of 3.2.1 and 3.3.1 have them.
RELEASES = {
    OLDEST_AIRFLOW: (
        "2026-04-22",
        "botocore==1.42.84 click==8.3.2 fsspec==2026.3.0 huggingface-hub==1.11.0 lxml==6.0.2 msgspec==0.21.1 "
        "numpy==2.4.4 pandas==2.3.3 pyarrow==23.0.1 rich==13.9.4 tokenizers==0.22.2 tornado==6.5.5 urllib3==2.6.3 "
        "cloudpickle==3.1.1 regex==2026.4.4 zstandard==0.25.0",
    ),
    "3.3.1": (
        "2026-08-13",
        "botocore==1.43.56 click==8.4.2 fsspec==2026.7.0 huggingface-hub==1.27.0 lxml==6.1.1 msgspec==0.21.1 "
        "numpy<=2.5.1 pandas==3.0.5 pyarrow==25.0.0 rich==14.3.4 tokenizers==0.23.1 tornado==6.5.8 urllib3==2.7.0 "
        "cloudpickle==3.1.1 regex==2026.7.19 zstandard==0.25.0",
    ),
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_init_run_and_ui_work_after_installing(origin, wheel, tmp_path):
    last_commit = f"git+{ROOT.as_uri()}"
    check_init_run_and_ui(install(tmp_path, wheel if origin == "wheel" else last_commit), tmp_path)


def test_the_oldest_airflow_that_is_tested_is_the_oldest_that_is_allowed():
    (airflow,) = [line for line in PROJECT["dependencies"] if line.startswith("apache-airflow>=")]
    assert airflow.startswith(f"apache-airflow>={OLDEST_AIRFLOW.removesuffix('.0')},")


@pytest.mark.parametrize("version", RELEASES)
def test_all_extras_install_and_work_under_airflows_constraints(version, wheel, tmp_path):
    day, pins = RELEASES[version]
    wanted = "\n".join([f"apache-airflow[postgres]=={version}", *pins.split()])
    constraints = tmp_path / "constraints.txt"
    resolve = [UV, "pip", "compile", "-", "--quiet", "--python", sys.executable, "--exclude-newer", day]
    subprocess.run([*resolve, "--output-file", constraints], input=wanted, text=True, cwd=tmp_path, check=True)
    extras = ",".join(PROJECT["optional-dependencies"])
    command = install(tmp_path, f"{wheel}[{extras}]", "--constraints", constraints)
    check_init_run_and_ui(command, tmp_path)


def install(folder, *arguments):
    """Gives the command in a new environment."""
    environment = folder / "environment"
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, environment], cwd=folder, check=True)
    pip_install = [UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", environment]
    subprocess.run([*pip_install, *arguments], cwd=folder, check=True)
    return environment / "bin/corpus-ops"


def check_init_run_and_ui(command, folder):
    work = folder / "work"
    subprocess.run([command, "init", work], check=True)
    assert (work / "dags/corpus_refresh.py").read_text() == (ROOT / "dags/corpus_refresh.py").read_text()
    write_drop(work / "drops/2024-03-01", 0)
    on_airflow = run_command("--airflow", "--recipe", "recipe.toml", "--store", "first", command=command, cwd=work)
    assert output_hashes(on_airflow) == output_hashes(run_command(work / "drops", "--store", folder / "direct"))

    with running_ui(work, "--recipe", "recipe.toml", command=command) as (_, api):
        run = api.trigger().succeed()
        assert f"{on_airflow['tokens']:,}" in run.report().raise_for_status().text

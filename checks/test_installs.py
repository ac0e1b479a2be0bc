"""Installed outside the checkout, from a wheel and from a git URL. It needs a package index."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.airflow_corpus import output_hashes, run_command, write_drop
from support.airflow_ui import running_ui

ROOT = Path(__file__).parents[1]
UV = ROOT / ".tools/bin/uv"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_init_run_and_ui_work_after_installing(origin, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"  # the last commit
    if origin == "wheel":
        subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    environment, work = tmp_path / "environment", tmp_path / "work"
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, environment], cwd=tmp_path, check=True)
    install = [UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", environment, requirement]
    subprocess.run(install, cwd=tmp_path, check=True)
    command = environment / "bin/corpus-ops"

    subprocess.run([command, "init", work], check=True)
    assert (work / "dags/corpus_refresh.py").read_text() == (ROOT / "dags/corpus_refresh.py").read_text()
    write_drop(work / "drops/2024-03-01", 0)
    on_airflow = run_command("--airflow", "--recipe", "recipe.toml", "--store", "first", command=command, cwd=work)
    assert output_hashes(on_airflow) == output_hashes(run_command(work / "drops", "--store", tmp_path / "direct"))

    with running_ui(work, "--recipe", "recipe.toml", command=command) as (_, api):
        run = api.trigger().succeed()
        assert f"{on_airflow['tokens']:,}" in run.report().raise_for_status().text

"""`corpus-ops init`, and the parsing of the DAG file that it writes."""

import re
import subprocess
import sys
import tomllib

from corpus_ops.cli.init import RECIPE_TEMPLATE
from corpus_ops.recipe import Recipe
from support.airflow_ui import COMMAND

PARSE = """
import runpy, sys
dag = runpy.run_path("dags/corpus_refresh.py")["dag"]
print(*(task.task_id for task in dag.topological_sort()))
print(dag.task_dict["publish"].store)
print(sorted({"numpy", "pandas", "numba", "pyarrow", "corpus_ops.store"} & sys.modules.keys()))
"""


def test_the_dag_finds_the_recipe_and_parses_without_heavy_imports_or_the_store(tmp_path):
    subprocess.run([COMMAND, "init", tmp_path], check=True)
    parsed = subprocess.run([sys.executable, "-c", PARSE], cwd=tmp_path, capture_output=True, text=True)
    assert parsed.stdout.splitlines()[-3:] == [
        "download curate dedup shuffle train_tokenizer tokenize publish bad_drops",
        str(tmp_path / "store"),
        "[]",
    ], parsed.stderr
    assert not (tmp_path / "store").exists()


def test_existing_files_are_kept(tmp_path):
    (tmp_path / "recipe.toml").write_text("# mine")
    subprocess.run([COMMAND, "init"], cwd=tmp_path, check=True)
    assert (tmp_path / "recipe.toml").read_text() == "# mine"
    assert (tmp_path / "dags/corpus_refresh.py").exists()


def test_every_commented_setting_is_valid():
    settings = tomllib.loads(re.sub(r"^# (?=\w+ = |\[)", "", RECIPE_TEMPLATE.read_text(), flags=re.MULTILINE))
    assert Recipe.from_dict(settings).shuffle.partitions == 16

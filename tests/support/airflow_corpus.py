"""Small drops of real text, and the command line's result to compare a DAG run with."""

import hashlib
import json
import subprocess
from pathlib import Path
from pydoc_data.topics import topics

from support.airflow_ui import COMMAND

PARAGRAPHS = sorted({part for text in topics.values() for part in text.split("\n\n") if len(part) > 200})
RECIPE = """
workers = 1
{top}
[[sources]]
name = "web"
uri = "drops"
[shuffle]
partitions = 2
[tokenizer]
{tokenizer}
"""


def write_recipe(folder, top="", tokenizer="vocab_size = 500"):
    (folder / "recipe.toml").write_text(RECIPE.format(top=top, tokenizer=tokenizer))
    return folder / "recipe.toml"


def write_drop(folder, number, *more):
    """30 documents, of which the last 10 come again in the drop with the next number."""
    folder.mkdir(parents=True)
    texts = [*PARAGRAPHS[20 * number : 20 * number + 30], *more]
    (folder / "part.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def run_command(*arguments, command=COMMAND, **options):
    """The summary that `corpus-ops run` prints."""
    done = subprocess.run([command, "run", "--json", *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def output_hashes(summary):
    paths = [summary["tokenizer"], *summary["partitions"], *summary["token_files"]]
    return [hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in paths]

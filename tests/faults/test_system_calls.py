"""What a run asks of the disk, and what it does when the disk fails, as strace sees and causes it."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from support.faults_corpus import DROPS, Command, write_drops, write_recipe

pytestmark = pytest.mark.xdist_group("faults")
TRACE = ("strace", "--follow-forks", "--seccomp-bpf", "--decode-fds=path", "--string-limit=0")


class Call(NamedTuple):
    name: str
    paths: list[Path]
    began: int  # lines of the trace
    ended: int


@pytest.fixture
def run(tmp_path):
    if not shutil.which("strace") or subprocess.run([*TRACE, "-etrace=fsync", "true"], capture_output=True).returncode:
        pytest.skip("needs strace, and the right to trace")
    recipe = write_recipe(tmp_path / "recipe.toml", write_drops(tmp_path / "drops"))

    def run(*strace_options):
        prefix = (*TRACE, "--output", tmp_path / "trace", *strace_options)
        return Command("run", "--recipe", recipe, "--date", DROPS[0], "--workers", 2, prefix=prefix)

    return run


def successful_calls(trace):
    unfinished = {}
    for number, line in enumerate(trace.read_text().splitlines()):
        thread, text = line.split(maxsplit=1)
        began, start = unfinished.pop(thread) if text.startswith("<...") else (number, text)
        if text.endswith("<unfinished ...>"):
            unfinished[thread] = number, text
        elif re.search(r"= \d+$", text):
            paths = re.findall(r'"(/[^"]+)"', start) or re.findall(r"\d<(/[^>]+)>", start)
            yield Call(re.match(r"\w+", start)[0], list(map(Path, paths)), began, number)


def test_files_reach_the_disk_before_the_manifest_or_log_entry_that_names_them(run, tmp_path):
    run("-etrace=/^(write|pwrite64|fsync|rename.*|link.*|mkdir.*)$").result()
    store, calls = tmp_path / "store", list(successful_calls(tmp_path / "trace"))
    placings = [call for call in calls if call.name.startswith(("rename", "link"))]

    def synced(path, after):
        return min((c.ended for c in calls if (c.name, c.paths) == ("fsync", [path]) and c.began > after), default=1e9)

    def placing_of(path):
        return next(call for call in placings if call.paths[1] == path)

    def safe_from(path):
        """When a power cut could no longer take the file's content, its name, or a folder above it."""
        placing = placing_of(path)
        written = max(call.ended for call in calls if "write" in call.name and call.paths == placing.paths[:1])
        assert synced(placing.paths[0], written) < placing.began, f"{path} got its name before its content was safe"
        made = [call for call in calls if call.name.startswith("mkdir") and call.paths[0] in path.parents]
        return max(synced(call.paths[-1].parent, call.ended) for call in [placing, *made])

    checked = set()
    for record in [*store.glob("*/*/manifest.json"), *store.glob("corpora/*/log/*.json")]:
        for name in re.findall(r'"([a-z]+/[^"]+)"', record.read_text()):
            named = store / name / "manifest.json" if (store / name).is_dir() else store / name
            if not name.startswith("scratch/"):  # made again if it is lost
                assert safe_from(named) < placing_of(record).began, f"{record} came before {named}"
                checked.add(named)
        assert safe_from(record) < 1e9
    assert checked >= {path for path in store.rglob("*") if path.is_file() and path.suffix not in (".json", ".html")}


@pytest.mark.parametrize("call", ["fsync:when=12+", "preadv,preadv2:when=1+"])
def test_a_failing_disk_fails_the_run_with_the_cause_and_publishes_nothing(run, tmp_path, call):
    error = run(f"-etrace={call.partition(':')[0]}", f"-einject={call}:error=EIO").error()
    assert "Input/output error" in error and str(tmp_path / "store") in error
    assert not (tmp_path / "store/snapshots").exists()

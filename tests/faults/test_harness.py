"""One case of each fault, each in another stage. checks/faults.py runs them all, many times over."""

import sys

import pytest

from support import faults_kinds as kinds
from support.faults import Case, fault_harness

pytestmark = [pytest.mark.xdist_group("faults"), pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]
CASES = [
    Case(kinds.fail_writes, "download", night=False, on_s3=True, seed="1"),
    Case(kinds.start_a_second_attempt, "dedup", night=True, on_s3=False, seed="2"),
    Case(kinds.fill_the_disk, "shuffle", night=True, on_s3=False, seed="3"),
    Case(kinds.kill_a_worker, "train_tokenizer", night=False, on_s3=False, seed="4"),
    Case(kinds.kill_the_run, "tokenize", night=True, on_s3=False, seed="5"),
    Case(kinds.fail_reads, "publish", night=False, on_s3=True, seed="6"),
]


@pytest.fixture(scope="module")
def harness():
    with fault_harness() as harness:
        yield harness


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_fault_loses_nothing_and_the_next_run_carries_on(harness, case):
    assert harness.run(case)  # it raises on whatever does not hold

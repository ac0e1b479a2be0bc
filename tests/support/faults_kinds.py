"""The faults. Each is done to a running command from outside, and returns what it did, or None if it came too late."""

import itertools
import resource
import signal
from contextlib import suppress
from typing import NamedTuple

import psutil

from support.faults_proxy import CUT_BODY, FLIPPED_BIT, HANG_UP, LOST_ANSWER, REFUSALS
from support.faults_stores import DiskStore, fill, wait_until

FINISHES = None


class Done(NamedTuple):
    what: str
    cause: str | None  # a pattern for the error, if the run may fail


def kill_the_run(trial):
    trial.command.workers()
    _send(signal.SIGKILL, [trial.command.process])
    return Done("SIGKILL", "") if trial.command.process.wait() == -signal.SIGKILL else None


def kill_a_worker(trial):
    wait_until(trial.command.workers, trial.command)
    if workers := trial.command.workers():
        _send(signal.SIGKILL, [trial.chance.choice(workers)])
        return Done("SIGKILL", FINISHES)


def fill_the_disk(trial):
    if trial.small_disk is None:
        return _limit_file_sizes(trial)
    fill(filler := trial.small_disk / "filler")
    trial.mending.callback(filler.unlink)
    return Done("tmpfs", "No space left on device") if trial.command.is_running else None


def fail_writes(trial):
    if isinstance(trial.store, DiskStore):
        return _limit_file_sizes(trial)
    return _spoil_requests(trial, lambda exchange: exchange.writes, ["500", "503", "403", HANG_UP, LOST_ANSWER])


def fail_reads(trial):
    faults = ["500", "503", "403", HANG_UP, CUT_BODY, FLIPPED_BIT]
    return _spoil_requests(trial, lambda exchange: not exchange.writes, faults)


def start_a_second_attempt(trial):
    """The first is held still while the second starts up, or it would be over before they meet."""
    first, chance = trial.command, trial.chance
    _send(signal.SIGSTOP, [first.process])
    _send(signal.SIGSTOP, workers := first.workers())
    if not first.is_running:
        return None
    ahead = [path for path in trial.scenario.written if not trial.store.has(path)]
    meeting = chance.choice(ahead[: chance.choice([1, 5, len(ahead)])] or ["its end"])
    second = trial.start()
    wait_until(lambda: trial.store.has(meeting), second, seconds=20)
    _send(signal.SIGCONT, [first.process, *workers])
    assert second.result()["snapshot_id"] == trial.scenario.summary["snapshot_id"]
    return Done(f"both go on at {meeting}", FINISHES)


def _limit_file_sizes(trial):
    limit = trial.chance.choice([0, 200, 2000])
    # The run comes first, since the workers that it starts from then on inherit the limit.
    for processes in (lambda: [trial.command.process], trial.command.workers):
        for process in processes():
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, (limit, limit))
    return Done(f"files up to {limit} bytes", "File too large") if trial.command.is_running else None


def _spoil_requests(trial, chosen, faults):
    fault, lasting, spoiled = trial.chance.choice(faults), trial.chance.random() < 0.7, itertools.count()
    has_body = fault in (CUT_BODY, FLIPPED_BIT)

    def decide(exchange):
        if chosen(exchange) and (not has_body or (exchange.method == "GET" and exchange.key)):
            return fault if next(spoiled) == 0 or lasting else None

    trial.store.proxy.decide = decide
    trial.mending.callback(setattr, trial.store.proxy, "decide", lambda exchange: None)
    trial.command.process.wait(trial.PROMPT_SECONDS)
    if not next(spoiled):
        return None
    causes = dict.fromkeys(REFUSALS, f"S3 answers {fault}") | {
        CUT_BODY: "broke off",
        FLIPPED_BIT: "is damaged|does not match|checksum|keeps vanishing",
    }
    passing = not lasting and fault not in ("403", FLIPPED_BIT)
    cause = causes.get(fault, "Connection was closed|disconnected")
    return Done(f"{fault}, {'from then on' if lasting else 'once'}", FINISHES if passing else cause)


def _send(number, processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


FAULTS = (kill_the_run, kill_a_worker, fill_the_disk, fail_writes, fail_reads, start_a_second_attempt)

"""Runs the real command, injects one fault at a random point of a stage, and checks what must hold afterwards."""

import functools
import os
import random
import re
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from corpus_ops import Snapshot
from corpus_ops.errors import SettingsError
from support import faults_kinds as kinds
from support.faults_corpus import DROPS, STAGE_FOLDERS, Command, outputs, stage_of, write_drops, write_recipe
from support.faults_proxy import s3_proxy
from support.faults_stores import DiskStore, Point, S3Store, small_disk
from support.s3_server import s3_server

STAGES = tuple(STAGE_FOLDERS)
_SHARE_ON_S3 = {kinds.fail_reads: 1, kinds.fail_writes: 0.6, kinds.fill_the_disk: 0}
_USUAL_SHARE_ON_S3 = 0.15
_TRANSFERS_IN_FLIGHT = 8
_AIMS = 8


class Case(NamedTuple):
    fault: object
    stage: str
    night: bool  # added to a published corpus, or else a first run
    on_s3: bool
    seed: str

    @classmethod
    def numbered(cls, seed, number):
        """Any 72 in a row hold each fault in each stage, of a first run and of a night."""
        rest, fault = divmod(number, len(kinds.FAULTS))
        rest, stage = divmod(rest, len(STAGES))
        share = _SHARE_ON_S3.get(kinds.FAULTS[fault], _USUAL_SHARE_ON_S3)
        on_s3 = random.Random(f"store {seed} {number}").random() < share
        return cls(kinds.FAULTS[fault], STAGES[stage], bool(rest % 2), on_s3, f"{seed} {number}")

    def __str__(self):
        run, store = "a night" if self.night else "a first run", "S3" if self.on_s3 else "disk"
        return f"{self.fault.__name__.replace('_', ' ')} in {self.stage} of {run} on {store}"


class Scenario:
    """An undisturbed run: what it makes, and when it writes each file."""

    def __init__(self, folder, arguments, before=None):
        self.arguments, self.before, self.store = arguments, before, DiskStore(folder)
        if before:
            self.store.copy_from(before.store)
        old = self.store.stamps()
        self.summary = Command(*arguments, "--store", folder, "--workers", 2).result()
        self.outputs = outputs(self.summary, self.store.read)
        self.documents = list(Snapshot.open(folder).documents())
        new = {path: stamp for path, stamp in self.store.stamps().items() if path not in old and "/runs/" not in path}
        self.written = sorted(new, key=new.get)
        self._seconds = [new[path][0] / 1e9 for path in self.written]
        self._stages = []
        for path in self.written:  # the log and the listings belong to the stage of the file before them
            self._stages.append(stage_of(path) or (self._stages or STAGES[:1])[-1])

    def point(self, stage, chance, earlier):
        """Between two writes, one of which is the stage's own. `earlier` steps back after a fault that came late."""
        steps = [step for step in range(len(self.written)) if stage in self._stages[step : step + 2]]
        step = max(0, chance.choice(steps) - earlier)
        gap = self._seconds[step + 1] - self._seconds[step] if step + 1 < len(self.written) else 0
        return Point(self.written[step], chance.uniform(0, gap), chance.randrange(4))


class Harness:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        self._run = "run", "--recipe", write_recipe(folder / "recipe.toml", write_drops(folder / "drops"))
        self._scenario = functools.cache(self._make_scenario)

    def run(self, case):
        """Raises AssertionError, or returns what happened."""
        # A night leaves train_tokenizer nothing to do, unless it retrains.
        night = "retraining" if case.stage == "train_tokenizer" else "night"
        scenario = self._scenario(night if case.night else "first")
        for aim in range(_AIMS):
            chance = random.Random(f"{case.seed} {aim}")
            with ExitStack() as stack:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self._folder)))
                disk = stack.enter_context(small_disk(folder)) if case.fault is kinds.fill_the_disk else None
                store = S3Store(stack.enter_context(s3_proxy(self._s3))) if case.on_s3 else None
                trial = Trial(scenario, store or DiskStore((disk or folder) / "store"), disk, chance, stack)
                if story := trial.run(case.fault, scenario.point(case.stage, chance, aim // 2)):
                    return story
        raise AssertionError(f"the run was over before the fault, {_AIMS} times")

    @functools.cached_property
    def _s3(self):
        return self._stack.enter_context(s3_server())

    def _make_scenario(self, name):
        if name == "first":
            return Scenario(self._folder / name, (*self._run, "--date", DROPS[0]))
        # The first tokenizer has learned from every drop, so only other settings give a new one.
        options = ("--set", "tokenizer.vocab_size=610") if name == "retraining" else ()
        return Scenario(self._folder / name, (*self._run, *options), self._scenario("first"))


@contextmanager
def fault_harness():
    with ExitStack() as stack:
        yield Harness(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="faults-"))), stack)


class Trial:
    PROMPT_SECONDS = 90  # a hang is what it must catch, on a machine that may be busy

    def __init__(self, scenario, store, small_disk, chance, stack):
        self.scenario, self.store, self.small_disk, self.chance = scenario, store, small_disk, chance
        self._stack, self._workers = stack, chance.choice([1, 2])
        self.mending = stack.enter_context(ExitStack())
        stack.enter_context(mock.patch.dict(os.environ, store.env))  # for the commands, and for our own reader

    def start(self, workers=None):
        options = "--store", self.store.root, "--workers", workers or self.chance.choice([1, 2])
        command = Command(*self.scenario.arguments, *options)
        self._stack.callback(command.end)
        return command

    def run(self, fault, point):
        if self.scenario.before:
            self.store.copy_from(self.scenario.before.store)
        at_first = self.store.stamps()
        self.command = self.start(self._workers)
        self.store.wait_for(point, self.command)
        done = fault(self)
        self.command.wait(self.PROMPT_SECONDS)
        self.mending.close()
        if done is None:
            self.command.result()
            return None
        story = f"{done.what} after {point.after}"
        try:
            ending, seen, repeated = self._check_ending(done), self._check_reader(), self._check_next_run(at_first)
        except AssertionError as error:
            raise AssertionError(f"{story}, {self._workers} worker(s): {error}") from error
        return f"{story}; {ending}; the tag held {seen}; {repeated} job(s) repeated"

    def _check_ending(self, done):
        if self.command.status == 0 or done.cause is kinds.FINISHES:
            assert self.command.result()["snapshot_id"] == self.scenario.summary["snapshot_id"], "another snapshot"
            return "finished"
        if not done.cause:
            return "died"
        assert re.search(done.cause, error := self.command.error()), f"the error lacks its cause: {error}"
        return "failed with the cause"

    def _check_reader(self):
        old, new = self.scenario.before, self.scenario
        try:
            snapshot = Snapshot.open(self.store.root)
        except SettingsError as error:
            assert old is None and self.command.status != 0, f"the tag is lost: {error}"
            assert re.search("published nothing yet|no corpus yet", str(error)), error
            return "nothing"
        expected = new if snapshot.id == new.summary["snapshot_id"] or self.command.status == 0 else old
        assert expected and snapshot.id == expected.summary["snapshot_id"], f"the tag holds {snapshot.id}"
        assert outputs(snapshot.summary, self.store.read) == expected.outputs, "the tag's files differ"
        assert list(snapshot.documents()) == expected.documents, "the tag's documents differ"
        assert Command("verify", "--store", self.store.root).result()["ok"]
        return "the new snapshot" if expected is new else "the old snapshot"

    def _check_next_run(self, at_first):
        """Returns how many jobs wrote a file again."""
        before = self.store.stamps()
        finished = self._finished_files(before)
        summary = (command := self.start()).result()
        assert summary["snapshot_id"] == self.scenario.summary["snapshot_id"], "the next run makes another snapshot"
        assert summary["documents"] == self.scenario.summary["documents"], "the next run counts otherwise"
        assert outputs(summary, self.store.read) == self.scenario.outputs, "the next run gives other bytes"

        after = self.store.stamps()
        rewritten = {path for path, stamp in (before | at_first).items() if stage_of(path) and after.get(path) != stamp}
        assert not rewritten & finished, f"finished files were written again: {sorted(rewritten & finished)}"
        jobs = {_job_of(path) for path in rewritten if not path.endswith(".json") or path.endswith("tokenizer.json")}
        in_flight = _TRANSFERS_IN_FLIGHT if all(job.startswith("raw/") for job in jobs) else self._workers
        assert len(jobs) <= in_flight, f"more jobs were repeated than were in flight: {sorted(jobs)}"
        if all(path in before for path in self.scenario.written if path.startswith("scans/")):
            before_the_sample = command.stderr.partition("Sampling all drops")[0]
            assert "Reading" not in before_the_sample, "the sources were read again"
        left = [path for path in after if path.startswith(("scratch/drafts/", "scratch/spills/"))]
        assert not left, f"copies of the text are left behind: {left}"
        return len(jobs)

    def _finished_files(self, stamps):
        """The manifests of artifacts, and all files that a manifest or a receipt names."""
        records = [path for path in stamps if re.search(r"/(manifest|receipts/\d+)\.json$", path)]
        named = re.findall(r'"(?:path|blob)":"([^"]+)"', "".join(self.store.read(path).decode() for path in records))
        return {*named, *(path for path in records if path.endswith("/manifest.json"))}


def _job_of(path):
    """A name that the files of one job share. The corpus has three training partitions, and the holdout follows."""
    kind, artifact, *rest = path.split("/")
    if kind in ("raw", "scans", "tokenizers"):
        return f"{kind}/{artifact}"
    number = int(re.search(r"\d+", rest[-1])[0]) + 3 * (rest[0] == "holdout")
    return f"{kind}/{artifact}/{f'order {number >= 3}' if path.endswith('.keys') else number}"

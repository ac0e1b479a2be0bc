"""What every stage works with, and the manifest that passes from one to the next."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct, field

from corpus_ops.basics.progress import Display
from corpus_ops.engine import Context, Engine, Job, open_engine
from corpus_ops.errors import ScratchLost, SettingsError, TransientError
from corpus_ops.recipe import Recipe
from corpus_ops.stages.request import Request
from corpus_ops.stages.startup import check_store
from corpus_ops.store import layout, leases
from corpus_ops.store.log import Log
from corpus_ops.store.manifests import PartitionSet
from corpus_ops.store.snapshots import Drop, SnapshotManifest
from corpus_ops.store.store import Store

T = TypeVar("T")
_MOST_SCRATCH_LOSSES = 10
_SMALLEST_WINDOW_BYTES = 16 << 20
_LARGEST_WINDOW_BYTES = 1 << 30
_WINDOWS = 128


class RunManifest(Struct, kw_only=True):
    """Each stage fills in its part. It names artifacts, and holds no data."""

    corpus: str
    tag: str
    stage: str = ""
    listed: float = 0.0
    arrivals: dict[str, str] = field(default_factory=dict)  # by drop, a listing of its new and changed files
    drops: list[Drop] = field(default_factory=list)
    blocklist: str | None = None
    partitions: list[str] = field(default_factory=list)
    tokenizer: str | None = None
    tokens: list[str] = field(default_factory=list)
    snapshot: str | None = None
    up_to_date: bool = False
    scratch: set[str] = field(default_factory=set)  # to remove after publishing
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    passed_over: list[tuple[str, str]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)


class Resumable(NamedTuple):
    """A job that leaves a receipt in its artifact."""

    artifact: str
    number: int
    job: Job[Any]
    size: float = 1


@dataclass(frozen=True)
class Run:
    request: Request
    store: Store
    log: Log
    engine: Engine
    activity: str
    keeps_workers: bool  # for the stages that follow

    @property
    def recipe(self) -> Recipe:
        return self.request.recipe

    def resume(self, activity: str, tasks: list[Resumable], kind: type[T]) -> list[T]:
        """The result of each task. Only those without a receipt run."""
        receipts = {artifact: self.store.receipts(artifact, kind) for artifact in {task.artifact for task in tasks}}
        left = [task for task in tasks if task.number not in receipts[task.artifact]]
        jobs = [
            partial(_with_receipt, self.store, layout.receipt(task.artifact, task.number), task.job) for task in left
        ]
        for task, result in zip(left, self.engine.map(activity, jobs, [task.size for task in left]), strict=True):
            receipts[task.artifact][task.number] = result
        return [receipts[task.artifact][task.number] for task in tasks]

    def window_bytes(self, text_bytes: int) -> int:
        """How much text a job sorts or gathers at once.

        Each window reads from each run. Small ones stay in the CPU's cache; large ones make fewer requests.
        """
        wanted = text_bytes // _WINDOWS if self.store.backend.is_local else _LARGEST_WINDOW_BYTES
        return min(max(wanted, _SMALLEST_WINDOW_BYTES), _LARGEST_WINDOW_BYTES, self.engine.job_memory // 5)

    def remaking_scratch(self, step: Callable[[], None]) -> None:
        """A run that publishes beside this one removes its scratch, and a power cut can tear it."""
        losses = Counter[str]()
        while True:
            try:
                return step()
            except ScratchLost as lost:
                losses[artifact := layout.artifact_of(lost.path)] += 1
                if losses[artifact] > _MOST_SCRATCH_LOSSES:
                    raise
                self.store.discard(artifact)

    def remove_scratch(self, manifest: RunManifest) -> None:
        """Once the tag holds the manifest's snapshot. Also the spills that a killed run left of it."""
        assert manifest.snapshot
        # The receipts of a bad drop spare the next night its download.
        done = {each for each in manifest.scratch if not (manifest.problems and each.startswith(layout.Kind.DOWNLOAD))}
        if present := {f"{layout.Kind.SPILL}/{name}" for name in self.store.backend.children(layout.Kind.SPILL)}:
            for sorted_run in self.store.load(manifest.snapshot, SnapshotManifest).runs:
                done |= present.intersection(self.store.load(sorted_run.partitions, PartitionSet).spills)
        self.store.discard(*done)
        manifest.scratch = set()


@contextmanager
def open_run(request: Request, store: Store, display: Display, keeps_workers: bool) -> Iterator[Run]:
    if not request.recipe.sources:
        raise SettingsError("there is nothing to read: name a source, or add [[sources]] to the recipe")
    store.prepare()
    activity = f"the run {request.run_id} of {request.recipe.name}"
    with leases.holding(store, request.run_id, activity) as lease:
        if any(other.activity == leases.GC and other.is_live for other in leases.read_leases(store).values()):
            raise TransientError(f"gc is at work in {store.backend.root}: run again when it has finished")
        store.backend.sweep_drafts()
        try:
            with closing(open_engine(request.recipe, display, partial(check_store, store, lease))) as engine:
                yield Run(request, store, Log(store, request.recipe.name, request.tag), engine, activity, keeps_workers)
        except BaseException:
            with suppress(OSError):
                store.backend.sweep_drafts()  # gives a full disk its room back
            raise


def _with_receipt(store: Store, path: str, job: Job[T], context: Context) -> T:
    result = job(context)
    store.write(path, result)
    return result

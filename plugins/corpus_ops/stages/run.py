"""What every stage works with."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct, field

from corpus_ops.basics.progress import Display, log
from corpus_ops.engine import Context, Engine, Job, open_engine
from corpus_ops.errors import SettingsError, TransientError
from corpus_ops.recipe import Recipe
from corpus_ops.stages.request import Request
from corpus_ops.store import layout, leases
from corpus_ops.store.log import Log
from corpus_ops.store.store import Store

T = TypeVar("T")
_SMALLEST_WINDOW_BYTES = 16 << 20
_LARGEST_WINDOW_BYTES = 1 << 30
_WINDOWS = 128


class Notes(Struct, kw_only=True):
    """What a run has to tell, beside its result. No stage decides anything from them."""

    problems: list[str] = field(default_factory=list)  # they fail the run, once it has published the rest
    notices: list[str] = field(default_factory=list)
    passed_over: list[tuple[str, str]] = field(default_factory=list)
    taken_drops: list[str] = field(default_factory=list)  # those of which this run took in new or changed files
    seconds: dict[str, float] = field(default_factory=dict)  # by stage
    scratch: set[str] = field(default_factory=set)  # to remove after publishing

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)
            log.info("%s", text, extra={"notice": True})

    def add_seconds(self, stage: str, seconds: float) -> None:
        self.seconds[stage] = round(self.seconds.get(stage, 0) + seconds, 3)


class Resumable(NamedTuple):
    """A job that leaves a receipt in its artifact, so that a later attempt need not repeat it."""

    artifact: str
    number: int
    job: Job[Any]
    size: float = 1


@dataclass(frozen=True, kw_only=True)
class Run:
    request: Request
    store: Store
    log: Log
    engine: Engine
    notes: Notes
    keeps_workers: bool  # for the stages that follow

    @property
    def recipe(self) -> Recipe:
        return self.request.recipe

    def resume(self, activity: str, work: list[Resumable], kind: type[T]) -> list[T]:
        """The result of each job. Only those without a receipt run."""
        receipts = {artifact: self.store.receipts(artifact, kind) for artifact in {each.artifact for each in work}}
        left = [each for each in work if each.number not in receipts[each.artifact]]
        jobs = [partial(_with_receipt, self.store, each) for each in left]
        for each, result in zip(left, self.engine.map(activity, jobs, [each.size for each in left]), strict=True):
            receipts[each.artifact][each.number] = result
        return [receipts[each.artifact][each.number] for each in work]

    def window_bytes(self, text_bytes: int) -> int:
        """How much text a job sorts or gathers at once.

        Each window reads from each spill file. Small ones stay in the CPU's cache; large ones make fewer requests.
        """
        wanted = text_bytes // _WINDOWS if self.store.is_local else _LARGEST_WINDOW_BYTES
        return min(max(wanted, _SMALLEST_WINDOW_BYTES), _LARGEST_WINDOW_BYTES, self.engine.job_memory // 5)


@contextmanager
def open_run(request: Request, store: Store, notes: Notes, display: Display, *, keeps_workers: bool) -> Iterator[Run]:
    if not request.recipe.sources:
        raise SettingsError("there is nothing to read: name a source, or add [[sources]] to the recipe")
    store.prepare()
    with leases.holding(store, request.activity) as lease:
        if leases.GC in leases.live_activities(store, but=lease):
            raise TransientError(f"gc is at work in {store.root}: run again when it has finished")
        store.sweep_drafts()
        try:
            with closing(open_engine(request.recipe, display, partial(_check_store, store, lease))) as engine:
                corpus_log = Log(store, request.recipe.name, request.tag)
                yield Run(
                    request=request,
                    store=store,
                    log=corpus_log,
                    engine=engine,
                    notes=notes,
                    keeps_workers=keeps_workers,
                )
        except BaseException:
            with suppress(OSError):
                store.sweep_drafts()  # gives a full disk its room back
            raise


def _with_receipt(store: Store, work: Resumable, context: Context) -> Any:
    result = work.job(context)
    store.write(layout.receipt(work.artifact, work.number), result)
    return result


def _check_store(store: Store, path: str, context: Context) -> None:
    """`path` was written by this run, so only the very same store has it."""
    if not store.has(path):
        raise SettingsError(f"it does not see the files of {store.root}; use S3 or a shared file system")

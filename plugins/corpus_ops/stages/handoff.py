"""What passes from one Airflow task to the next. XCom carries its URI."""

from msgspec import Struct

from corpus_ops.errors import DamagedFile
from corpus_ops.stages.basis import settings_key
from corpus_ops.stages.results import Downloaded, Published, Result
from corpus_ops.stages.run import Notes, Run
from corpus_ops.store import layout
from corpus_ops.store.store import Store


class Handoff(Struct, frozen=True, kw_only=True):
    corpus: str
    tag: str
    settings: str  # a key of the settings that the result was built with
    result: Result
    notes: Notes

    @property
    def up_to_date(self) -> bool:
        return isinstance(self.result, Downloaded | Published) and self.result.up_to_date

    @property
    def snapshot(self) -> str | None:
        return self.result.snapshot if isinstance(self.result, Downloaded | Published) else None


def write_handoff(run: Run, result: Result) -> tuple[str, Handoff]:
    handoff = Handoff(
        corpus=run.recipe.name, tag=run.request.tag, settings=settings_key(run.recipe), result=result, notes=run.notes
    )
    path = layout.handoff(handoff.corpus, result.stage, (run.request.run_id, handoff))
    run.store.write(path, handoff)
    return run.store.url(path), handoff


def read_handoff(store: Store, uri: str | None) -> Handoff | None:
    """None if this store has no such handoff, as after gc, an upgrade or a change of the store."""
    if not uri or not uri.startswith(store.url("")):
        return None
    try:
        return store.read(uri.removeprefix(store.url("")), Handoff)
    except DamagedFile:
        return None

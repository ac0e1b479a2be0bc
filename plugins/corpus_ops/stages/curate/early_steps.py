"""The steps that run before extraction: those at the head of a source's list that need no text."""

import itertools
from contextlib import ExitStack

import numpy as np

from corpus_ops.stages.curate.scan_settings import PlannedStep
from corpus_ops.stages.curate.step_runner import prepare
from corpus_ops.stages.curate.stored_batches import HELD_BACK, StoredBatch
from corpus_ops.steps.applying import NO_RULE, Application
from corpus_ops.steps.candidates import Candidates
from corpus_ops.store.keys import key_of
from corpus_ops.store.store import Store
from corpus_ops.texts import Texts


class EarlySteps:
    """Light to pickle. The steps are loaded when they are first asked."""

    def __init__(self, store: Store, run_id: str, steps: list[PlannedStep]) -> None:
        self._store = store
        self._run_id = run_id
        self._steps = list(itertools.takewhile(lambda planned: not planned.step.reads_text, steps))
        self.key = key_of([planned.key for planned in self._steps])

    def removed(self, metas: Texts) -> list[int]:
        if not self._steps:
            return []
        with ExitStack() as stack:
            steps = [prepare(self._store, self._run_id, planned, None, stack) for planned in self._steps]
            applied = Application(steps, Texts.of([b""] * len(metas)), metas)
        return np.flatnonzero(applied.rules != NO_RULE).tolist()

    def lacking(self, batch: StoredBatch) -> int:
        """How many of the pages that were held back these steps let pass."""
        metas = [meta for meta, outcome in zip(batch.metas, batch.outcomes, strict=True) if outcome == HELD_BACK]
        return len(metas) - len(self.removed(Texts.of(metas))) if metas else 0

    def stand_ins(self, batch: StoredBatch) -> dict[int, bytes]:
        """A page that they remove goes to the steps with its address for a text, whether it was ever extracted or not.

        So a scan does not depend on which steps came before, and the report's samples show what was removed.
        """
        if batch.html_bytes is None or not self._steps:
            return {}
        metas = Texts.of(batch.metas)
        places = self.removed(metas)
        urls = urls_in(metas.take(np.array(places, np.intp)))
        return {place: url or batch.metas[place] for place, url in zip(places, urls, strict=True)}


def urls_in(metas: Texts) -> list[bytes]:
    """Empty for metadata that has none."""
    urls = Candidates(metas, metas).values_of("url")
    return [url.encode(errors="replace") if isinstance(url, str) else b"" for url in urls]

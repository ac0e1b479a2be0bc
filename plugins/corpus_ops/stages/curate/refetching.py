"""Finds a file at its source again, when its raw bytes were not kept."""

from collections import defaultdict

from msgspec import structs

from corpus_ops.errors import InputError
from corpus_ops.sources.files import SourceFile
from corpus_ops.sources.listing import list_source
from corpus_ops.stages.curate.groups import ScanPlan
from corpus_ops.stages.run import Run
from corpus_ops.store.manifests import RawFile


class AtSource:
    """The log has no secrets, so a file is found again by listing its source."""

    def __init__(self, run: Run, plans: list[ScanPlan]) -> None:
        self._files: dict[tuple[str, str], SourceFile] = {}
        self._faults: dict[tuple[str, str], str] = {}
        drops = defaultdict(set)
        for plan in plans:
            drops[plan.source].add(plan.drop)
        for source, own in drops.items():
            dates = structs.replace(run.request.dates, also=frozenset(own))
            try:
                listing = list_source(source, run.request.credentials_for(source.conn_id), dates, run.store.root)
            except InputError as error:
                self._faults |= {(source.name, drop): str(error) for drop in own}
                continue
            self._files |= {(source.name, file.address): file for file in listing.files}
            self._faults |= {(source.name, drop): why for drop, why in listing.broken.items()}

    def find(self, plan: ScanPlan, file: RawFile) -> SourceFile | str:
        name = plan.source.name
        unlisted = self._faults.get((name, plan.drop), "no open address of its source lists it")
        return "" if file.blob else self._files.get((name, file.address), unlisted)

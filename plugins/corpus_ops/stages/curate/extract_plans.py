"""Has the text of web pages extracted before they are scanned, unless the store has it."""

import itertools
from functools import partial

from corpus_ops.basics.phrases import some_of
from corpus_ops.errors import InputError
from corpus_ops.stages.curate.early_steps import EarlySteps
from corpus_ops.stages.curate.extract_jobs import Extracted, ExtractJob, Needed, extract_files
from corpus_ops.stages.curate.extract_keys import extract_key, may_need_extract, needs_extract
from corpus_ops.stages.curate.extracting import Extraction
from corpus_ops.stages.curate.groups import ScanPlan
from corpus_ops.stages.curate.refetching import AtSource
from corpus_ops.stages.curate.spreading import map_large_first
from corpus_ops.stages.run import Run
from corpus_ops.store.extracts import Extract, ExtractFinder, StoredText
from corpus_ops.store.manifests import Scan


class Extracts:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._finder = ExtractFinder(run.store)

    def of(self, plan: ScanPlan) -> dict[int, StoredText]:
        """By the file's number."""
        return _stored_texts(plan, self._finder)

    def of_finished(self, plans: list[ScanPlan]) -> list[dict[int, StoredText]]:
        """Those that the plans' scans were made from, since a spill must have the documents of its scan."""
        store = self._run.store
        own = []
        for plan in plans:
            artifacts = store.load(plan.artifact, Scan).extracts
            for artifact in artifacts:
                store.load(artifact, Extract)  # names one that is damaged
            own.append(_stored_texts(plan, ExtractFinder(store, artifacts)))
        # A scan may have been made from a copy of a file that is now held without one.
        lacks = [
            [number for number, file in enumerate(plan.files) if not file.blob and number not in stored]
            for plan, stored in zip(plans, own, strict=True)
        ]
        if faults := self.make(list(itertools.compress(plans, lacks))):
            raise InputError("; ".join(faults.values()))
        for plan, stored, numbers in zip(plans, own, lacks, strict=True):
            others = self.of(plan) if numbers else {}
            stored |= {number: others[number] for number in numbers}
        return own

    def make(self, plans: list[ScanPlan], *, of_doubtful_files: bool = False) -> dict[str, str]:
        """Return, by scan, what is wrong with the files that cannot be read."""
        run = self._run
        is_wanted = may_need_extract if of_doubtful_files else needs_extract
        needs = []
        for plan in plans:
            early_steps = EarlySteps(run.store, run.request.run_id, plan.steps)
            stored = self.of(plan)
            files = [
                Needed(file, stored.get(number))
                for number, file in enumerate(plan.files)
                if (_may_lack(stored[number], early_steps) if number in stored else is_wanted(file, plan.settings.read))
            ]
            if files:
                needs.append((plan, Extraction(plan.settings.read, early_steps), files))
        sources = AtSource(run, [plan for plan, _, files in needs if not all(each.file.blob for each in files)])
        jobs = [
            ExtractJob(
                source=plan.source,
                credentials=run.request.credentials_for(plan.source.conn_id),
                extraction=extraction,
                files=[each._replace(at_source=sources.find(plan, each.file)) for each in files],
            )
            for plan, extraction, files in needs
        ]
        sizes = [sum(each.file.size for each in job.files) for job in jobs]
        calls = [partial(extract_files, run.store, job) for job in jobs]
        results: list[Extracted] = map_large_first(run, "Extracting", calls, sizes)
        for stored_text in (each for result in results for each in result.made):
            self._finder.by_key[stored_text.file.key] = stored_text
        faults = {plan.artifact: result.faults for (plan, _, _), result in zip(needs, results, strict=True)}
        return {scan: some_of(whys, "; ") for scan, whys in faults.items() if whys}


def _stored_texts(plan: ScanPlan, finder: ExtractFinder) -> dict[int, StoredText]:
    settings = plan.settings.read
    keys = {
        number: extract_key(file, settings)
        for number, file in enumerate(plan.files)
        if may_need_extract(file, settings)
    }
    return {number: finder.by_key[key] for number, key in keys.items() if key in finder.by_key}


def _may_lack(stored: StoredText, early_steps: EarlySteps) -> bool:
    return bool(stored.file.held_back) and stored.file.held_back_by != early_steps.key

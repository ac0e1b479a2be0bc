"""Adds up a snapshot's counts, and refuses those that do not balance."""

from collections import Counter
from itertools import groupby

from corpus_ops.basics.phrases import drop_label
from corpus_ops.errors import DamagedError
from corpus_ops.stages.basis import public_settings
from corpus_ops.stages.curate.scan_jobs import seed_of
from corpus_ops.stages.outside import blocklist_of
from corpus_ops.stages.publish.step_totals import rule_counts, step_totals
from corpus_ops.stages.publish.tokenizer_extras import write_extras
from corpus_ops.stages.results import Tokenized
from corpus_ops.stages.run import Run
from corpus_ops.store.entries import now
from corpus_ops.store.manifests import GroupVerdicts, Reason, Scan, Verdicts, text_checksum
from corpus_ops.store.outputs import PartitionSet, TokenizerManifest, TokenSet
from corpus_ops.store.snapshots import SnapshotManifest, SourceCounts, reasons_in_order

_EXCERPTS = 6
_LISTED_FILES = 1000
_LENGTH_BYTES = 4

Sets = list[tuple[PartitionSet, TokenSet]]
_Tokens = Counter[tuple[str, str, bool]]  # by drop, source and whether they are held out


def tally(run: Run, tokenized: Tokenized, snapshot_id: str) -> SnapshotManifest:
    store = run.store
    deduplicated = tokenized.trained.shuffled.deduplicated
    tokenizer = store.load(tokenized.trained.tokenizer, TokenizerManifest)
    groups = [judged for drop in deduplicated.drops for judged in store.load(drop.verdicts, Verdicts).groups]
    sets = [
        (store.load(each.partitions, PartitionSet), store.load(each.tokens, TokenSet)) for each in tokenized.outputs
    ]
    store.prefetch((judged.group.scan for judged in groups), Scan)
    scans = [store.load(judged.group.scan, Scan) for judged in groups]
    blocklist = blocklist_of(run.recipe, deduplicated.lookups)
    tokens = _count_tokens(sets)
    by_source = groupby(groups, lambda judged: (judged.group.drop, judged.group.source))
    counts = [_add_up(run, list(of_source), tokens) for _, of_source in by_source]
    if faults := imbalances(counts, sets, tokenizer):
        raise DamagedError(f"nothing is published, because the counts do not balance: {'; '.join(faults)}")

    learned = [each for each in counts if each.drop in tokenizer.sample_drops]
    learned_tokens = sum(each.tokens - each.copies for each in learned)
    excerpts = [excerpt for _, token_set in reversed(sets) for file in token_set.files for excerpt in file.excerpts]
    return SnapshotManifest(
        id=snapshot_id,
        corpus=run.recipe.name,
        created=now(),
        scope=run.recipe.shuffle.scope,
        seed=seed_of(run),
        token_format=run.recipe.tokens.format,
        settings=public_settings(run.recipe),
        drops=deduplicated.drops,
        outputs=tokenized.outputs,
        blocklist=blocklist,
        step_inputs=sorted({each for each in deduplicated.lookups.values() if each and each != blocklist}),
        steps=step_totals(run, scans, blocklist),
        formats=dict(sum((Counter(scan.formats) for scan in scans), Counter[str]())),
        blocked_texts=deduplicated.blocked_texts,
        tokenizer_artifact=tokenized.trained.tokenizer,
        tokenizer=tokenizer,
        tokenizer_extras=write_extras(store, tokenizer),
        text_checksum=text_checksum(groups),
        sample_bytes_per_token=sum(each.train_bytes for each in learned) / learned_tokens if learned_tokens else None,
        partition_count=sum(not each.holdout for partition_set, _ in sets for each in partition_set.partitions),
        counts=counts,
        length_histogram=[sum(column) for column in zip(*(each.length_histogram for each in groups), strict=True)],
        excerpts=excerpts[:_EXCERPTS],
        rejected_files=[each.rejected_file for each in groups if each.rejected_file],
        seconds=dict(run.notes.seconds),
        passed_over=run.notes.passed_over[:_LISTED_FILES],
    )


def imbalances(counts: list[SourceCounts], sets: Sets, tokenizer: TokenizerManifest) -> list[str]:
    faults = [
        f"{drop_label(each.drop)}, source {each.source}: {each.read:,} rows were read, and {judged:,} judged"
        for each in counts
        if (judged := each.kept + sum(each.dropped.values())) != each.read
    ]
    expected = sum(each.copies + each.holdout for each in counts)
    written = sum(partition.rows for partition_set, _ in sets for partition in partition_set.partitions)
    files = [file for _, token_set in sets for file in token_set.files]
    encoded = sum(file.lengths.size for file in files) // _LENGTH_BYTES
    if not expected == written == encoded:
        faults.append(f"{expected:,} rows are kept, {written:,} in partitions and {encoded:,} in token files")
    faults += [
        f"{file.file.path} has another tokenizer" for file in files if file.tokenizer_sha256 != tokenizer.file.sha256
    ]
    return faults


def _count_tokens(sets: Sets) -> _Tokens:
    tokens: _Tokens = Counter()
    for partition_set, token_set in sets:
        for file in token_set.files:
            for number, count in file.tokens_by_group:
                group = partition_set.groups[number]
                tokens[group.drop, group.source, file.holdout] += count
    return tokens


def _add_up(run: Run, groups: list[GroupVerdicts], tokens: _Tokens) -> SourceCounts:
    first = groups[0].group
    by_reason = Counter[str]()
    for judged in groups:
        by_reason.update(judged.by_reason)
    by_rule = rule_counts(run, [run.store.load(judged.group.scan, Scan) for judged in groups])
    for _, step, _, count in by_rule:
        by_reason[step] += count
    reasons = reasons_in_order(step.reason for step in run.recipe.steps)
    summed = ("files", "read", "repaired", "copies", "train_bytes", "holdout_bytes")
    return SourceCounts(
        drop=first.drop,
        source=first.source,
        weight=first.weight,
        kept=by_reason[Reason.KEPT.word] + by_reason[Reason.HOLDOUT.word],
        holdout=by_reason[Reason.HOLDOUT.word],
        dropped={reason: by_reason[reason] for reason in reasons if by_reason[reason]},
        by_rule=by_rule,
        tokens=tokens[first.drop, first.source, False],
        holdout_tokens=tokens[first.drop, first.source, True],
        **{name: sum(getattr(judged, name) for judged in groups) for name in summed},
    )

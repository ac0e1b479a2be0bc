"""Adds up a snapshot's counts, and refuses those that do not balance."""

from collections import Counter
from itertools import groupby

from corpus_ops.basics.phrases import drop_label
from corpus_ops.errors import DamagedError
from corpus_ops.stages.curate.groups import seed_of
from corpus_ops.stages.plan import public_settings
from corpus_ops.stages.run import Run, RunManifest
from corpus_ops.store.log import now
from corpus_ops.store.manifests import (
    DROPPED,
    GroupVerdicts,
    PartitionSet,
    Reason,
    TokenizerManifest,
    TokenSet,
    Verdicts,
)
from corpus_ops.store.snapshots import Output, SnapshotManifest, SourceCounts

_SAMPLES = 6
_LISTED_FILES = 1000
_LENGTH_BYTES = 4


def tally(run: Run, manifest: RunManifest, snapshot_id: str) -> SnapshotManifest:
    store = run.store
    assert manifest.tokenizer
    tokenizer = store.load(manifest.tokenizer, TokenizerManifest)
    units = [unit for drop in manifest.drops for unit in store.load(drop.verdicts, Verdicts).units]
    runs = [
        (store.load(tokenized.partitions, PartitionSet), tokenized)
        for tokenized in (store.load(tokens, TokenSet) for tokens in manifest.tokens)
    ]
    tokens = Counter[tuple[str, str, bool]]()
    for shuffled, tokenized in runs:
        for file in tokenized.files:
            for number, count in file.tokens_by_unit:
                tokens[shuffled.units[number].drop, shuffled.units[number].source, file.holdout] += count
    shares = [
        _share(list(group), tokens) for _, group in groupby(units, lambda each: (each.unit.drop, each.unit.source))
    ]
    _require_balance(shares, runs, tokenizer)

    learned = [share for share in shares if share.drop in tokenizer.sample_drops]
    learned_tokens = sum(share.tokens - share.copies for share in learned)
    samples = [sample for _, tokenized in reversed(runs) for file in tokenized.files for sample in file.samples]
    return SnapshotManifest(
        id=snapshot_id,
        corpus=manifest.corpus,
        created=now(),
        scope=run.recipe.shuffle.scope,
        seed=seed_of(run),
        token_format=run.recipe.tokens.format,
        settings=public_settings(run.recipe),
        drops=manifest.drops,
        runs=[Output(*pair) for pair in zip(manifest.partitions, manifest.tokens, strict=True)],
        blocklist=manifest.blocklist,
        tokenizer_artifact=manifest.tokenizer,
        tokenizer=tokenizer,
        sample_bytes_per_token=sum(share.train_bytes for share in learned) / learned_tokens if learned_tokens else None,
        partition_count=sum(not partition.holdout for shuffled, _ in runs for partition in shuffled.partitions),
        shares=shares,
        length_histogram=[sum(counts) for counts in zip(*(unit.length_histogram for unit in units), strict=True)],
        samples=samples[:_SAMPLES],
        rejected_files=[unit.rejected_file for unit in units if unit.rejected_file],
        seconds=dict(manifest.seconds),
        notices=[*(f"Left out: {problem}" for problem in manifest.problems), *manifest.notices],
        passed_over=manifest.passed_over[:_LISTED_FILES],
    )


def _share(units: list[GroupVerdicts], tokens: Counter[tuple[str, str, bool]]) -> SourceCounts:
    first, by_reason = units[0].unit, Counter[str]()
    for unit in units:
        by_reason.update(unit.by_reason)
    summed = ("files", "read", "repaired", "copies", "train_bytes", "holdout_bytes")
    return SourceCounts(
        drop=first.drop,
        source=first.source,
        weight=first.weight,
        kept=by_reason[Reason.KEPT.word] + by_reason[Reason.HOLDOUT.word],
        holdout=by_reason[Reason.HOLDOUT.word],
        dropped={reason.word: by_reason[reason.word] for reason in DROPPED if by_reason[reason.word]},
        tokens=tokens[first.drop, first.source, False],
        holdout_tokens=tokens[first.drop, first.source, True],
        **{name: sum(getattr(unit, name) for unit in units) for name in summed},
    )


def _require_balance(
    shares: list[SourceCounts], runs: list[tuple[PartitionSet, TokenSet]], tokenizer: TokenizerManifest
) -> None:
    if faults := imbalances(shares, runs, tokenizer):
        raise DamagedError(f"nothing is published, because the counts do not balance: {'; '.join(faults)}")


def imbalances(
    shares: list[SourceCounts], runs: list[tuple[PartitionSet, TokenSet]], tokenizer: TokenizerManifest
) -> list[str]:
    faults = [
        f"{drop_label(share.drop)}, source {share.source}: {share.read:,} rows were read, and {judged:,} judged"
        for share in shares
        if (judged := share.kept + sum(share.dropped.values())) != share.read
    ]
    expected = sum(share.copies + share.holdout for share in shares)
    written = sum(partition.rows for shuffled, _ in runs for partition in shuffled.partitions)
    files = [file for _, tokenized in runs for file in tokenized.files]
    encoded = sum(file.lengths.size for file in files) // _LENGTH_BYTES
    if not expected == written == encoded:
        faults.append(f"{expected:,} rows are kept, {written:,} in partitions and {encoded:,} in token files")
    faults += [
        f"{file.file.path} has another tokenizer" for file in files if file.tokenizer_sha256 != tokenizer.file.sha256
    ]
    return faults

"""Whether a tag already holds the snapshot that a run would make."""

import hashlib
import io
from typing import Any

import msgspec

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.redaction import redact
from corpus_ops.basics.sizes import parse_size
from corpus_ops.recipe import Recipe, Source
from corpus_ops.stages.run import Run
from corpus_ops.store import layout
from corpus_ops.store.manifests import PartitionSet, TokenSet
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store


def plan_of(run: Run) -> str | None:
    """A hash of all that decides the snapshot, or None if that cannot be told without planning the work."""
    if callable(run.recipe.shuffle.filename):
        return None
    log, pin = run.log, run.log.pin(pin_settings(run.recipe))
    blocklist = hashlib.sha256(read_blocklist(run.recipe)).hexdigest()
    state = log.listings, sorted(log.forgotten), log.seed, pin and pin.tokenizer, log.repairs
    return layout.fingerprint(public_settings(run.recipe), blocklist, state)


def pin_settings(recipe: Recipe) -> str:
    """A corpus pins one tokenizer for each value of this."""
    settings = recipe.tokenizer
    if settings.pretrained:
        return layout.fingerprint(redact(settings.pretrained), settings.end_token)
    sample = parse_size("tokenizer.sample", settings.sample)
    return layout.fingerprint(msgspec.structs.replace(settings, sample=sample), recipe.shuffle.holdout)


def wants_retraining(run: Run) -> bool:
    return run.request.retrain and not run.log.has_pinned(pin_settings(run.recipe), run.request.run_id)


def public_settings(recipe: Recipe) -> dict[str, Any]:
    """The settings that shape the corpus, without secrets."""
    sections = {name: getattr(recipe, name) for name in ("sources", "clean", "dedup", "shuffle", "tokenizer", "tokens")}
    settings: dict[str, Any] = msgspec.to_builtins(sections, enc_hook=lambda function: "a Python function")
    for table, key in [*((source, "uri") for source in settings["sources"]), (settings["dedup"], "blocklist")]:
        if table[key] and is_url(table[key]):
            table[key] = redact(table[key])
    return settings


def read_blocklist(recipe: Recipe) -> bytes:
    if not (uri := recipe.dedup.blocklist):
        return b""
    from corpus_ops.sources.fetching import fetch
    from corpus_ops.sources.listing import SourceFile

    content = io.BytesIO()
    fetch(SourceFile("", "blocklist", uri), Source(name="blocklist", uri=uri), None, content)
    return content.getvalue()


def require_files(store: Store, snapshot: SnapshotManifest) -> None:
    """A look at sizes, so that no tag is set to, or left at, a snapshot with a hole. `verify` checks the contents."""
    files = [snapshot.tokenizer.file]
    store.prefetch((each.partitions for each in snapshot.runs), PartitionSet)
    store.prefetch((each.tokens for each in snapshot.runs), TokenSet)
    for sorted_run in snapshot.runs:
        for partition in store.load(sorted_run.partitions, PartitionSet).partitions:
            files += [partition.file, partition.keys]
        for tokens in store.load(sorted_run.tokens, TokenSet).files:
            files += [tokens.file, tokens.lengths, *tokens.sidecars]
    for file, size in zip(files, store.backend.sizes([file.path for file in files]), strict=True):
        if size != file.size:
            raise store.damage(file.path, "is missing" if size is None else f"has {size:,} bytes, not {file.size:,}")

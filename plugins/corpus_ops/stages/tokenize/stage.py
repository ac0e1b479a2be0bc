"""Writes a token file for each partition."""

import re
from functools import partial

import numpy as np

from corpus_ops.basics.compression import COMPRESSION_BY_SUFFIX
from corpus_ops.errors import SettingsError
from corpus_ops.formats.token_files import LAYOUTS
from corpus_ops.stages.run import Resumable, Run, RunManifest
from corpus_ops.stages.shuffle.stage import spill_source
from corpus_ops.stages.tokenize.encoding import Encoding, write_tokens
from corpus_ops.store import layout
from corpus_ops.store.manifests import Partition, PartitionSet, TokenFile, TokenizerManifest, TokenSet

_PARTITION_SUFFIXES = rf"(?<=.)(\.jsonl?|\.ndjson)?({'|'.join(map(re.escape, COMPRESSION_BY_SUFFIX))})?$"


def tokenize(run: Run, manifest: RunManifest) -> None:
    if manifest.tokenizer is None:
        raise SettingsError("tokenize needs the manifest that train_tokenizer returned")
    store, token_format = run.store, run.recipe.tokens.format
    tokenizer = store.load(manifest.tokenizer, TokenizerManifest)
    manifest.tokens, pending, tasks = [], {}, []
    for partitions in manifest.partitions:
        shuffled = store.load(partitions, PartitionSet)
        inputs = partitions, tokenizer.file.sha256, tokenizer.end_id, token_format
        artifact = layout.artifact(layout.Kind.TOKENS, inputs, label=shuffled.label)
        manifest.tokens.append(artifact)
        if store.find(artifact, TokenSet) is None:
            pending[artifact] = partitions, len(shuffled.partitions)
            tasks += _tasks(run, artifact, shuffled, tokenizer)
    results = iter(run.resume("Tokenizing", tasks, TokenFile))
    dtype = LAYOUTS[token_format].dtype(tokenizer.vocab_size).str
    for artifact, (partitions, count) in pending.items():
        files = [next(results) for _ in range(count)]
        store.commit(artifact, TokenSet(partitions, tokenizer.file.sha256, token_format, dtype, files))


def _tasks(run: Run, artifact: str, shuffled: PartitionSet, tokenizer: TokenizerManifest) -> list[Resumable]:
    form, stems = LAYOUTS[run.recipe.tokens.format], _stems(artifact, shuffled.partitions)
    suffixes = [form.suffix, *form.sidecars(np.empty(0, np.uint32), tokenizer.vocab_size, "")]
    run.store.write(layout.claim(artifact), [stem + suffix for stem in stems for suffix in suffixes])
    tasks, source = [], spill_source(run, shuffled)
    for number, (stem, partition) in enumerate(zip(stems, shuffled.partitions, strict=True)):
        lengths = layout.index_file(artifact, number, "lengths")
        sampled = shuffled.units if number == 0 and not partition.holdout else None
        encoding = Encoding(stem, lengths, run.recipe.tokens.format, tokenizer, sampled)
        tasks.append(
            Resumable(
                artifact, number, partial(write_tokens, run.store, encoding, source, partition), partition.text_bytes
            )
        )
    return tasks


def _stems(artifact: str, partitions: list[Partition]) -> list[str]:
    """A partition's name without the suffixes of its format, unless those alone tell two partitions apart."""
    paths = [layout.output_file(artifact, each.holdout, each.file.path.rpartition("/")[2]) for each in partitions]
    stems = [re.sub(_PARTITION_SUFFIXES, "", path, count=1, flags=re.IGNORECASE) for path in paths]
    return stems if len({stem.casefold() for stem in stems}) == len(stems) else paths

"""Plans a token file for each partition that has rows."""

import re
from functools import partial

import numpy as np

from corpus_ops.basics.compression import COMPRESSION_BY_SUFFIX
from corpus_ops.basics.libraries import versions_of
from corpus_ops.formats.token_files import LAYOUTS
from corpus_ops.stages.results import Tokenized, Trained
from corpus_ops.stages.run import Resumable, Run
from corpus_ops.stages.shuffle.stage import spill_source
from corpus_ops.stages.tokenize.encoding import Encoding, write_tokens
from corpus_ops.store import layout
from corpus_ops.store.claims import Claim, claim_all
from corpus_ops.store.outputs import PartitionSet, TokenFile, TokenizerManifest, TokenSet
from corpus_ops.store.snapshots import Output

_PARTITION_SUFFIXES = rf"(?<=.)(\.jsonl?|\.ndjson)?({'|'.join(map(re.escape, COMPRESSION_BY_SUFFIX))})?$"


def tokenize(run: Run, trained: Trained) -> Tokenized:
    store = run.store
    token_format = run.recipe.tokens.format
    tokenizer = store.load(trained.tokenizer, TokenizerManifest)
    store.prefetch(trained.shuffled.partitions, PartitionSet)
    sets = {artifact: store.load(artifact, PartitionSet) for artifact in trained.shuffled.partitions}
    claimants = {}
    for partitions, partition_set in sets.items():
        inputs = partitions, tokenizer.file.sha256, tokenizer.end_id, token_format
        artifact = TokenSet.artifact(inputs, label=partition_set.label)
        claimants[artifact] = partial(_claim, partition_set, tokenizer, token_format)
    outputs = [Output(*pair) for pair in zip(sets, claim_all(store, claimants).values(), strict=True)]

    pending = [output for output in outputs if store.find(output.tokens, TokenSet) is None]
    work = [each for output in pending for each in _work(run, output.tokens, sets[output.partitions], tokenizer)]
    results = iter(run.resume("Tokenizing", work, TokenFile))
    for output in pending:
        token_set = TokenSet(
            partitions=output.partitions,
            tokenizer_sha256=tokenizer.file.sha256,
            format=token_format,
            dtype=LAYOUTS[token_format].dtype(tokenizer.vocab_size).str,
            by_partition=[next(results) if each.rows else None for each in sets[output.partitions].partitions],
            libraries=_libraries(tokenizer),
        )
        store.commit(output.tokens, token_set)
    return Tokenized(trained=trained, outputs=outputs)


def _libraries(tokenizer: TokenizerManifest) -> dict[str, str]:
    """A given tokenizer may run on the library."""
    return versions_of("tokenizers") if tokenizer.pretrained else {}


def _claim(partition_set: PartitionSet, tokenizer: TokenizerManifest, token_format: str, artifact: str) -> Claim:
    form = LAYOUTS[token_format]
    suffixes = [form.suffix, *form.sidecars(np.empty(0, np.uint32), tokenizer.vocab_size, "")]
    outputs = [stem + suffix for stem in _stems(artifact, partition_set) for suffix in suffixes]
    return Claim(libraries=_libraries(tokenizer), outputs=outputs)


def _work(run: Run, artifact: str, partition_set: PartitionSet, tokenizer: TokenizerManifest) -> list[Resumable]:
    spilled = spill_source(run, partition_set)
    work = []
    for number, (stem, partition) in enumerate(
        zip(_stems(artifact, partition_set), partition_set.partitions, strict=True)
    ):
        encoding = Encoding(
            stem=stem,
            lengths_path=layout.index_file(artifact, number, "lengths"),
            format=run.recipe.tokens.format,
            tokenizer=tokenizer,
            excerpt_groups=partition_set.groups if number == 0 and not partition.holdout else None,
        )
        if partition.rows:  # trainers cannot open an empty token file
            job = partial(write_tokens, run.store, encoding, spilled, partition)
            work.append(Resumable(artifact, number, job, partition.text_bytes))
    return work


def _stems(artifact: str, partition_set: PartitionSet) -> list[str]:
    """A partition's name without the suffixes of its format, unless those alone tell two partitions apart."""
    names = [layout.output_name(each.holdout, each.file.path.rpartition("/")[2]) for each in partition_set.partitions]
    paths = [f"{artifact}/{name}" for name in names]
    stems = [re.sub(_PARTITION_SUFFIXES, "", path, count=1, flags=re.IGNORECASE) for path in paths]
    return stems if len({stem.casefold() for stem in stems}) == len(stems) else paths

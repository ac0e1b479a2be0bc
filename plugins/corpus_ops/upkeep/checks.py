"""The jobs of `verify`. Each returns what is damaged, by path."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from corpus_ops.engine import Context
from corpus_ops.errors import DamagedFile
from corpus_ops.formats.token_files import LAYOUTS
from corpus_ops.store.blobs import open_raw_files
from corpus_ops.store.global_order import Frame
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.outputs import Partition, TokenFile, TokenizerManifest
from corpus_ops.store.pages import PageReader
from corpus_ops.store.store import Store

Damage = dict[str, str]


@contextmanager
def noting(damage: Damage) -> Iterator[None]:
    try:
        yield
    except DamagedFile as error:
        damage[error.path] = error.what


def check_files(store: Store, files: list[File], context: Context) -> Damage:
    damage: Damage = {}
    for file in files:
        with noting(damage), store.open_file(file):
            pass
    return damage


def check_blob(store: Store, files: list[RawFile], context: Context) -> Damage:
    damage: Damage = {}
    with noting(damage):
        for _ in open_raw_files(store, files):
            pass
    return damage


def check_partition(
    store: Store,
    partition: Partition,
    tokens: TokenFile,
    token_format: str,
    tokenizer: TokenizerManifest,
    context: Context,
) -> Damage:
    """The hashes; then that the keys, the rows, the lengths, the tokens and the trainer's index agree."""
    files = [partition.file, partition.keys, tokens.file, tokens.lengths, *tokens.sidecars]
    if damage := check_files(store, files, context):
        return damage
    form = LAYOUTS[token_format]
    last_key = np.uint64(0)
    rows = 0
    ids_reader, lengths_reader = PageReader(store, tokens.file), PageReader(store, tokens.lengths)
    for page in range(len(lengths_reader)):
        frame = Frame(store, partition, page)
        keys = frame.keys["key"]
        lengths = lengths_reader.read(page, page + 1).view("<u4")
        ids = ids_reader.read(page + 1, page + 2).view(form.dtype(tokenizer.vocab_size))
        ends = np.cumsum(lengths, dtype=np.int64)
        if keys[0] < last_key or (keys[1:] < keys[:-1]).any():
            damage[partition.keys.path] = "is out of order"
        if frame.read_lines().count(b"\n") != len(keys):
            damage[partition.file.path] = "has other rows than its index"
        if len(lengths) != len(keys) or ends[-1] != len(ids):
            damage[tokens.lengths.path] = "does not fit its token file"
        elif (ids[ends - (lengths if form.end_token_first else 1)] != tokenizer.end_id).any():
            damage[tokens.file.path] = "lacks an end token"
        last_key = keys[-1]
        rows += len(keys)
    lengths = lengths_reader.read().view("<u4")
    if (rows, int(lengths.sum(dtype=np.int64))) != (partition.rows, tokens.tokens):
        damage[tokens.lengths.path] = "does not add up to its manifest's counts"
    expected = form.sidecars(lengths, tokenizer.vocab_size, tokenizer.label).values()
    for sidecar, chunks in zip(tokens.sidecars, expected, strict=True):
        sha256 = hashlib.sha256()
        for chunk in chunks:
            sha256.update(chunk)
        if sha256.hexdigest() != sidecar.sha256:
            damage[sidecar.path] = "does not fit its token file"
    return damage

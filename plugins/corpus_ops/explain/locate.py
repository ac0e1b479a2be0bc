"""From a token back to its document."""

from bisect import bisect_right
from typing import Any

import msgspec
import numpy as np

from corpus_ops.basics.addresses import names_file
from corpus_ops.basics.phrases import some_of
from corpus_ops.errors import SettingsError
from corpus_ops.explain.origins import Origins
from corpus_ops.explain.overview import published_snapshots
from corpus_ops.store.global_order import Frame
from corpus_ops.store.index_rows import KEY
from corpus_ops.store.log import Log, corpus_names
from corpus_ops.store.outputs import PartitionSet, TokenSet
from corpus_ops.store.pages import PageReader
from corpus_ops.store.store import Store
from corpus_ops.texts import offsets_of


class _Row(msgspec.Struct):
    text: str


def locate(origins: Origins, token_file: str, offset: int) -> dict[str, Any]:
    """`offset` counts tokens from 0, after any header. The answer's "meta" is JSON as it was written."""
    store = origins.store
    matches = [
        (output, token_set, number)
        for output in origins.snapshot.outputs
        for token_set in [store.load(output.tokens, TokenSet)]
        for number, file in enumerate(token_set.by_partition)
        if file and names_file(token_file, store.url(file.file.path))
    ]
    if len(matches) != 1:
        paths = some_of([token_set.file_of(number).file.path for _, token_set, number in matches])
        why = f"{token_file} could be {paths}: give more of its path"
        raise SettingsError(why if matches else f"the snapshot {origins.snapshot.id} has no token file {token_file}")
    output, token_set, number = matches[0]
    partition_set = store.load(output.partitions, PartitionSet)
    tokens = token_set.file_of(number)
    if not 0 <= offset < tokens.tokens:
        raise SettingsError(f"{store.url(tokens.file.path)} has {tokens.tokens:,} tokens, so no offset {offset:,}")

    ids = PageReader(store, tokens.file)
    width = np.dtype(token_set.dtype).itemsize
    frame_starts = [(ids.offset(page) - ids.offset(1)) // width for page in range(1, len(ids))]
    page = bisect_right(frame_starts, offset) - 1
    starts = frame_starts[page] + offsets_of(PageReader(store, tokens.lengths).read(page, page + 1).view("<u4"))
    index = int(starts.searchsorted(offset, "right")) - 1
    frame = Frame(store, partition_set.partitions[number], page)
    key = frame.keys[index]
    line = frame.read_lines().split(b"\n")[index]
    group = origins.first_group_of(partition_set.groups[0].drop) + int(key["group"])
    meta_start = len(line) - 1 - int(key["meta_size"])
    return {
        "snapshot": origins.snapshot.id,
        "token_file": store.url(tokens.file.path),
        "offset": offset,
        "document_offset": int(starts[index]),
        "document_tokens": int(starts[index + 1] - starts[index]),
        "partition": store.url(frame.partition.file.path),
        "partition_line": PageReader(store, frame.partition.keys).offset(page) // KEY.itemsize + index + 1,
        **origins.describe(group, origins.row(group, int(key["row"]))),
        "text": msgspec.json.decode(line[:meta_start] + b"0}", type=_Row).text,
        "meta": msgspec.Raw(line[meta_start:-1]),
    }


def snapshot_with(store: Store, tokens: str) -> str | None:
    """The id of the newest snapshot, of any corpus, that has the artifact `tokens`."""
    for corpus in corpus_names(store):
        for snapshot in published_snapshots(store, Log(store, corpus)):
            if any(output.tokens == tokens for output in snapshot.outputs):
                return snapshot.id
    return None

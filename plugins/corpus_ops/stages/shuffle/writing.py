"""Writes one partition file."""

from functools import partial

from corpus_ops.basics.compression import compression_of
from corpus_ops.engine import Context
from corpus_ops.formats.documents import Documents
from corpus_ops.stages.shuffle.gathering import Spilled, all_pages, spilled_frames
from corpus_ops.store.outputs import Partition, PartitionKeys
from corpus_ops.store.pages import writing
from corpus_ops.store.store import Store


def write_partition(
    store: Store, path: str, holdout: bool, ordered: PartitionKeys, spilled: Spilled, context: Context
) -> Partition:
    from corpus_ops.formats.frames import compress_frame
    from corpus_ops.formats.partitions import encode_rows

    compression = compression_of(path)
    pages = all_pages(store, ordered.keys)

    def compress(documents: Documents) -> bytes:
        return compress_frame(encode_rows(documents), compression)

    frames = spilled_frames(store, spilled, ordered.keys, pages)
    with writing(store, path) as writer:
        for frame in context.in_order(partial(compress, documents) for _, documents in frames):
            writer.page(frame)
            context.advance(1 / len(pages))
        if not pages:
            writer.write(compress_frame(b"", compression))
        return Partition(holdout, ordered.keys, writer.commit(), ordered.rows, ordered.text_bytes)

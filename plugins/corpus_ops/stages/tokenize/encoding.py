"""Writes the token file of one partition."""

import codecs
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.engine import Context
from corpus_ops.formats.documents import Documents
from corpus_ops.formats.token_files import LAYOUTS
from corpus_ops.stages.shuffle.gathering import Spilled, all_pages, partition_frames
from corpus_ops.store.index_rows import Table
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import Group
from corpus_ops.store.outputs import Excerpt, Partition, TokenFile, TokenizerManifest
from corpus_ops.store.pages import PageWriter, writing
from corpus_ops.store.store import Store

if TYPE_CHECKING:
    from corpus_ops.tokenization.base import Tokenizer

_EXCERPT_DOCUMENTS = 4
_EXCERPT_TOKENS = 160
_LARGEST_CACHE_BYTES = 512 << 20

# A worker keeps the last tokenizer, and with it the words that it has already encoded.
_loaded: dict[str, "Tokenizer"] = {}


@dataclass(frozen=True, kw_only=True)
class Encoding:
    stem: str  # the token file's path without its suffix
    lengths_path: str
    format: str
    tokenizer: TokenizerManifest
    excerpt_groups: list[Group] | None  # given to the one job that draws the report's excerpts


def write_tokens(
    store: Store, encoding: Encoding, spilled: Spilled, partition: Partition, context: Context
) -> TokenFile:
    form = LAYOUTS[encoding.format]
    pinned = encoding.tokenizer
    tokenizer = _tokenizer(store, pinned.file)
    # A sixth, since the cache doubles as it grows, beside two windows of text.
    tokenizer.cache_bytes = min(_LARGEST_CACHE_BYTES, context.memory // context.threads // 6)
    dtype = form.dtype(pinned.vocab_size)
    pages = all_pages(store, partition.keys)
    all_lengths = np.empty(partition.rows, np.uint32)
    by_group = Counter[int]()
    excerpts: list[Excerpt] = []

    def encode(keys: Table, load: Callable[[], Documents]) -> tuple[Table, NDArray[Any], NDArray[np.int64]]:
        return keys, *tokenizer.encode_texts(load().text, pinned.end_id, dtype.type)

    def frames(lengths_writer: PageWriter) -> Iterator[NDArray[Any]]:
        done = 0
        calls = (partial(encode, *frame) for frame in partition_frames(store, spilled, partition, pages))
        for keys, ids, lengths in context.in_order(calls):
            if encoding.excerpt_groups and not done:
                excerpts.extend(_excerpts(tokenizer, encoding.excerpt_groups, keys, ids, lengths))
            all_lengths[done : done + len(lengths)] = lengths
            lengths_writer.page(all_lengths[done : done + len(lengths)])
            done += len(lengths)
            tokens = np.bincount(keys["group"], lengths)
            by_group.update({group: int(tokens[group]) for group in np.flatnonzero(tokens).tolist()})
            context.advance(1 / len(pages))
            # The last end token moves to the front, and each other one then leads the next document.
            yield np.roll(ids, 1) if form.end_token_first else ids

    with writing(store, encoding.lengths_path) as lengths_writer, writing(store, encoding.stem + form.suffix) as writer:
        body: Iterable[Any] = frames(lengths_writer)
        if form.header_bytes:
            body = _spooled(body)
        writer.page(form.header(by_group.total(), pinned.vocab_size))
        for frame in body:
            writer.page(frame)
        file, lengths_file = writer.commit(), lengths_writer.commit()
    sidecars = [
        _write_sidecar(store, encoding.stem + suffix, chunks)
        for suffix, chunks in form.sidecars(all_lengths, pinned.vocab_size, pinned.label).items()
    ]
    return TokenFile(
        holdout=partition.holdout,
        tokenizer_sha256=pinned.file.sha256,
        file=file,
        lengths=lengths_file,
        sidecars=sidecars,
        tokens=by_group.total(),
        tokens_by_group=sorted(by_group.items()),
        excerpts=excerpts,
    )


def _tokenizer(store: Store, file: File) -> "Tokenizer":
    from corpus_ops.tokenization import load_tokenizer

    if (tokenizer := _loaded.get(file.sha256)) is None:
        _loaded.clear()
        tokenizer = _loaded[file.sha256] = load_tokenizer(store.read_file(file), store.url(file.path))
    return tokenizer


def _spooled(frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
    """Make all frames now and give them later, for a header that holds their count."""
    spool = tempfile.TemporaryFile()  # noqa: SIM115 - closed by the generator below
    sizes = [spool.write(frame.data) for frame in frames]
    spool.seek(0)

    def replay() -> Iterator[bytes]:
        with spool:
            yield from map(spool.read, sizes)

    return replay()


def _write_sidecar(store: Store, path: str, chunks: Iterable[bytes]) -> File:
    with writing(store, path) as writer:
        for chunk in chunks:
            writer.write(chunk)
        return writer.commit()


def _excerpts(
    tokenizer: "Tokenizer", groups: list[Group], keys: Table, ids: NDArray[Any], lengths: NDArray[np.int64]
) -> Iterator[Excerpt]:
    start = 0
    for group, length in zip(keys["group"][:_EXCERPT_DOCUMENTS].tolist(), lengths.tolist(), strict=False):
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        shown = ids[start : start + min(length - 1, _EXCERPT_TOKENS)].tolist()
        pieces = [piece for token in shown if (piece := decoder.decode(tokenizer.token_bytes(token)))]
        yield Excerpt(groups[group].drop, groups[group].source, pieces, length - 1)
        start += length

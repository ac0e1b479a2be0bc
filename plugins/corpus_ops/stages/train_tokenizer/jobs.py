"""Draws the tokenizer's sample, counts its words and learns from them."""

import os
import queue
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import Struct

from corpus_ops.basics.sizes import format_size
from corpus_ops.engine import Context
from corpus_ops.errors import SettingsError
from corpus_ops.formats.documents import Documents
from corpus_ops.recipe import TokenizerSettings
from corpus_ops.stages.shuffle.gathering import Spilled, partition_frames
from corpus_ops.store import layout
from corpus_ops.store.global_order import merged
from corpus_ops.store.index_rows import Table, take
from corpus_ops.store.manifests import File, Partition, PartitionSet, TokenizerManifest
from corpus_ops.store.pages import LAST_KEY, PageReader, writing
from corpus_ops.store.store import Store
from corpus_ops.texts import Texts

if TYPE_CHECKING:
    from corpus_ops.tokenization.base import Tokenizer
    from corpus_ops.tokenization.splitting.counting import WordCounter


class Span(NamedTuple):
    """Some frames of a partition."""

    spilled: Spilled
    partition: Partition
    pages: range


class Counted(Struct, frozen=True):
    files: list[File]  # each of three pages: the words, their offsets and their counts
    documents: int
    text_bytes: int


@dataclass(frozen=True)
class Counting:
    artifact: str
    split: str
    last_key: int  # of the sample
    vocab_size: int
    training_memory: int


def find_last_key(store: Store, runs: list[str], sample_bytes: int, context: Context) -> int:
    """Where the first `sample_bytes` of text end in the shuffle order."""
    seen = 0
    for stretch in merged(store, [store.load(run, PartitionSet) for run in runs], holdout=False):
        keys = take(stretch.keys, stretch.order)
        ends = seen + np.cumsum(keys["text_size"] * (keys["copy"] == 0), dtype=np.int64)
        if ends[-1] >= sample_bytes:
            return int(keys["key"][ends.searchsorted(sample_bytes)])
        context.advance((int(ends[-1]) - seen) / sample_bytes)
        seen = int(ends[-1])
    return LAST_KEY


def count_words(store: Store, counting: Counting, spans: list[Span], context: Context) -> Counted:
    from corpus_ops.tokenization.splitting.counting import WordCounter

    idle: queue.SimpleQueue[WordCounter] = queue.SimpleQueue()
    files: list[File] = []

    def count(keys: Table, load: Callable[[], Documents]) -> tuple[int, int]:
        texts, chosen = load().text, np.flatnonzero((keys["copy"] == 0) & (keys["key"] <= np.uint64(counting.last_key)))
        if len(chosen) < len(texts):
            texts = Texts.of([texts[number] for number in chosen.tolist()])
        counter = idle.get()
        try:
            counter.add(texts)
            # A third, since the counter doubles as it grows.
            if counter.nbytes > context.memory // context.threads // 3:
                files.append(_write_counts(store, counting, counter))
                counter = WordCounter(counting.split)
        finally:
            idle.put(counter)
        return len(texts), texts.nbytes

    for _ in range(context.threads):
        idle.put(WordCounter(counting.split))
    frames = (frame for span in spans for frame in partition_frames(store, *span))
    documents = text_bytes = 0
    for frame_documents, frame_bytes in context.in_order(partial(count, *frame) for frame in frames):
        documents, text_bytes = documents + frame_documents, text_bytes + frame_bytes
        context.advance(1 / sum(len(span.pages) for span in spans))
    files += [_write_counts(store, counting, idle.get()) for _ in range(context.threads)]
    return Counted(files, documents, text_bytes)


def train(
    store: Store,
    artifact: str,
    settings: TokenizerSettings,
    counting: Counting,
    counted: list[Counted],
    drops: list[str],
    context: Context,
) -> None:
    from corpus_ops import tokenization
    from corpus_ops.tokenization.splitting.counting import WordCounter

    counter = WordCounter(counting.split)
    for file in (file for share in counted for file in share.files):
        reader = PageReader(store, file)
        counter.add_counts(Texts(reader.read(0, 1), reader.read(1, 2).view(np.int64)), reader.read(2, 3).view(np.int64))
        _require_room(len(counter), 0, counting)
    words, counts = counter.result()
    del counter
    _require_room(len(words), words.nbytes, counting)

    reported = [0.0]

    def on_progress(done: int, total: int) -> None:
        context.advance(done / max(total, 1) - reported[0])
        reported[0] = done / max(total, 1)

    learn = (
        partial(tokenization.BPETokenizer.from_counts, split=settings.split)
        if settings.kind == "bpe"
        else tokenization.WordBPETokenizer.from_counts
    )
    tokenizer = learn(
        words, counts, vocab_size=settings.vocab_size, special_tokens=settings.special_tokens, on_progress=on_progress
    )
    sample = sum(share.documents for share in counted), sum(share.text_bytes for share in counted), drops
    _commit(store, artifact, settings, tokenizer, tokenizer.to_json(), settings.evident_end_token or "", sample)


def adopt(
    store: Store, artifact: str, settings: TokenizerSettings, pretrained: tuple[bytes, str] | None, context: Context
) -> None:
    """Store a tokenizer that has nothing to learn: the given file with its end token, or else the bytes."""
    from corpus_ops import tokenization

    tokenizer: Tokenizer
    if pretrained:
        content, end_token = pretrained
        tokenizer = tokenization.load_tokenizer(content, settings.pretrained or "")
    else:
        tokenizer = tokenization.BytesTokenizer(settings.special_tokens)
        content, end_token = tokenizer.to_json(), settings.evident_end_token or ""
    _commit(store, artifact, settings, tokenizer, content, end_token, (0, 0, []))


def _commit(
    store: Store,
    artifact: str,
    settings: TokenizerSettings,
    tokenizer: "Tokenizer",
    content: bytes,
    end_token: str,
    sample: tuple[int, int, list[str]],
) -> None:
    end_id = tokenizer.token_id(end_token)
    if end_id is None:
        raise SettingsError(f"tokenizer.end_token {end_token!r} is not a token of {settings.pretrained}")
    file = store.write_file(layout.tokenizer_file(artifact), content)
    spare = store.write_file(layout.index_file(artifact, 0, "spare"), content)
    kind = "pretrained" if settings.pretrained else settings.kind
    manifest = TokenizerManifest(
        file, spare, kind, settings.pretrained, tokenizer.vocab_size, end_token, end_id, *sample
    )
    store.commit(artifact, manifest)


def _write_counts(store: Store, counting: Counting, counter: "WordCounter") -> File:
    words, counts = counter.result()
    _require_room(len(words), words.nbytes, counting)
    with writing(store, layout.index_file(counting.artifact, os.urandom(8).hex(), "words")) as writer:
        for page in (words.data, words.offsets, counts):
            writer.page(page)
        return writer.commit()


def _require_room(words: int, word_bytes: int, counting: Counting) -> None:
    from corpus_ops.tokenization.bpe.training import training_bytes

    if (needed := training_bytes(words, word_bytes, counting.vocab_size)) > (memory := counting.training_memory):
        raise SettingsError(
            f"the tokenizer's sample has at least {words:,} distinct words; training on them needs "
            f"{format_size(needed)} and `memory` leaves {format_size(memory)}: lower tokenizer.sample, or raise memory"
        )

"""Draws the tokenizer's sample, counts its words and learns from them."""

import os
import queue
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import Struct, structs

from corpus_ops.basics.sizes import format_size
from corpus_ops.engine import Context
from corpus_ops.errors import SettingsError
from corpus_ops.formats.documents import Documents
from corpus_ops.stages.shuffle.gathering import Spilled, partition_frames
from corpus_ops.stages.train_tokenizer.storing import Training, write_tokenizer
from corpus_ops.store import layout
from corpus_ops.store.global_order import merged
from corpus_ops.store.index_rows import Table, take
from corpus_ops.store.kinds import File
from corpus_ops.store.outputs import Partition, PartitionSet
from corpus_ops.store.pages import LAST_KEY, PageReader, writing
from corpus_ops.store.store import Store
from corpus_ops.texts import Texts

if TYPE_CHECKING:
    from corpus_ops.tokenization.splitting.counting import WordCounter


class FrameRange(NamedTuple):
    """Some frames of a partition."""

    spilled: Spilled
    partition: Partition
    pages: range


class Counted(Struct, frozen=True):
    files: list[File]  # each of three pages: the words, their offsets and their counts
    documents: int
    text_bytes: int


@dataclass(frozen=True, kw_only=True)
class Counting:
    artifact: str
    split: str
    last_key: int  # of the sample
    vocab_size: int
    training_memory: int


def find_last_key(store: Store, sets: list[str], sample_bytes: int, context: Context) -> int:
    """Where the first `sample_bytes` of text end in the shuffle order."""
    seen = 0
    for rows in merged(store, [store.load(each, PartitionSet) for each in sets], holdout=False):
        keys = take(rows.keys, rows.order)
        ends = seen + np.cumsum(keys["text_size"] * (keys["copy"] == 0), dtype=np.int64)
        if ends[-1] >= sample_bytes:
            return int(keys["key"][ends.searchsorted(sample_bytes)])
        context.advance((int(ends[-1]) - seen) / sample_bytes)
        seen = int(ends[-1])
    return LAST_KEY


def count_words(store: Store, counting: Counting, ranges: list[FrameRange], context: Context) -> Counted:
    from corpus_ops.tokenization.splitting.counting import WordCounter

    idle: queue.SimpleQueue[WordCounter] = queue.SimpleQueue()
    files: list[File] = []

    def count(keys: Table, load: Callable[[], Documents]) -> tuple[int, int]:
        texts = load().text
        chosen = np.flatnonzero((keys["copy"] == 0) & (keys["key"] <= np.uint64(counting.last_key)))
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
    frames = (frame for each in ranges for frame in partition_frames(store, *each))
    documents = 0
    text_bytes = 0
    for frame_documents, frame_bytes in context.in_order(partial(count, *frame) for frame in frames):
        documents += frame_documents
        text_bytes += frame_bytes
        context.advance(1 / sum(len(each.pages) for each in ranges))
    files += [_write_counts(store, counting, idle.get()) for _ in range(context.threads)]
    return Counted(files, documents, text_bytes)


def train(store: Store, training: Training, counting: Counting, counted: list[Counted], context: Context) -> None:
    from corpus_ops import tokenization
    from corpus_ops.tokenization.splitting.counting import WordCounter

    counter = WordCounter(counting.split)
    for file in (file for each in counted for file in each.files):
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

    settings = training.settings
    learn = (
        partial(tokenization.BPETokenizer.from_counts, split=settings.split)
        if settings.kind == "bpe"
        else tokenization.WordBPETokenizer.from_counts
    )
    tokenizer = learn(
        words, counts, vocab_size=settings.vocab_size, special_tokens=settings.special_tokens, on_progress=on_progress
    )
    end_token = settings.evident_end_token or ""
    manifest = structs.replace(
        write_tokenizer(
            store, training.artifact, settings, tokenizer, content=tokenizer.to_json(), end_token=end_token
        ),
        sample_documents=sum(each.documents for each in counted),
        sample_bytes=sum(each.text_bytes for each in counted),
        sample_drops=training.drops,
        text_checksum=training.text_checksum,
        provisional=tokenizer.ran_out_of_pairs and training.could_learn_more,
    )
    store.commit(training.artifact, manifest)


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

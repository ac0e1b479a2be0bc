"""Remembers what costly steps measured, so that no change of a limit has a document measured again."""

import functools
import os
import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack

import msgspec
import numpy as np

from corpus_ops.basics.digests import Words
from corpus_ops.formats.frames import compress_frame, decompress_frame
from corpus_ops.steps.candidates import Candidates, DocumentFailure
from corpus_ops.steps.contract import Measure, Measures
from corpus_ops.store import layout
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.pages import PageReader, PageWriter, writing
from corpus_ops.store.step_results import Memo
from corpus_ops.store.store import Store
from corpus_ops.texts import Texts

_KEY = np.dtype("S16")
_HASH_DIGITS = 16
_PAGES_HELD = 4


class _Page(msgspec.Struct, array_like=True):
    """The measures of one batch. Texts and metadata are there only for the documents in which they changed."""

    values: list[list[float]]
    details: list[str] | None
    texts: dict[int, bytes]
    metas: dict[int, bytes]


class MemoFinder:
    """Finds the memos that are likely to know some files' documents: those of the same step, drop and files."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def find(self, label: str, files: list[RawFile]) -> list[str]:
        by_file = self._by_file(label)
        return sorted({memo for file in files for key in _marks(file) for memo in by_file.get(key, ())})

    @functools.cached_property
    def _by_label(self) -> dict[str, list[str]]:
        by_label = defaultdict(list)
        for artifact in self._store.artifacts_in(Memo.folder):
            by_label[artifact.removeprefix(f"{Memo.folder}/").rpartition("-")[0]].append(artifact)
        return by_label

    @functools.cache  # noqa: B019 - a finder lives for one stage
    def _by_file(self, label: str) -> dict[str, list[str]]:
        artifacts = self._by_label.get(label, [])
        self._store.prefetch(artifacts, Memo)
        by_file = defaultdict(list)
        for artifact in artifacts:
            if memo := self._store.find(artifact, Memo):
                for key in (*memo.names, *memo.sha256s):
                    by_file[key].append(artifact)
        return by_file


class Memory:
    """One step's measures during one job: those of earlier memos, and new ones, which become a memo of their own."""

    def __init__(self, store: Store, label: str, memos: list[str], stack: ExitStack) -> None:
        self._store = store
        self._stack = stack
        self._memos = memos
        # Which documents are new depends on what was asked before, so no inputs could name this memo.
        self._artifact = Memo.artifact(os.urandom(16).hex(), label=label)
        self._writers: list[PageWriter] = []
        self._lock = threading.Lock()
        self._pages: list[tuple[PageReader, int]] = []
        self._load_page = functools.lru_cache(_PAGES_HELD)(self._read_page)
        keys = [np.empty(0, _KEY)]
        starts = [0]
        for memo in (store.load(each, Memo) for each in memos):
            reader = PageReader(store, memo.keys)
            keys.append(reader.read().view(_KEY))
            starts += [starts[-1] + reader.offset(page + 1) // _KEY.itemsize for page in range(len(reader))]
            self._pages += [(PageReader(store, memo.measures), page) for page in range(len(reader))]
        self._keys = np.concatenate(keys)
        self._order = np.argsort(self._keys, kind="stable")
        self._keys = self._keys[self._order]
        self._page_starts = np.array(starts)

    def __call__(self, measure: Measure, documents: Candidates, words: Words) -> Measures:
        keys = np.ascontiguousarray(words).view(_KEY).ravel()
        places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        is_known = self._keys[places] == keys if len(self._keys) else np.zeros(len(keys), bool)
        new = np.flatnonzero(~is_known)
        found: dict[int, tuple[_Page, int]] = {}
        if len(new):
            unseen = documents.take(new)
            try:
                measures = measure(unseen)
            except DocumentFailure as failure:
                raise DocumentFailure(int(new[failure.row]), failure.cause) from None
            page = self._write(keys[new], unseen, measures)
            if len(new) == len(keys):
                return measures
            found = {row: (page, index) for index, row in enumerate(new.tolist())}
        known = np.flatnonzero(is_known)
        numbers = self._order[places[known]]
        pages = self._page_starts.searchsorted(numbers, "right") - 1
        indexes = numbers - self._page_starts[pages]
        for number, row, index in sorted(zip(pages.tolist(), known.tolist(), indexes.tolist(), strict=True)):
            found[row] = self._load_page(number), index
        return _gathered(documents, [found[row] for row in range(len(keys))])

    def commit(self, files: list[RawFile]) -> list[str]:
        """All the memos that the job has used or made."""
        if not self._writers:
            return self._memos
        keys, measures = (writer.commit() for writer in self._writers)
        names, sha256s = zip(*map(_marks, files), strict=True)
        self._store.commit(self._artifact, Memo(list(names), list(sha256s), keys, measures))
        return [*self._memos, self._artifact]

    def _write(self, keys: Words, documents: Candidates, measures: Measures) -> _Page:
        texts = {}
        if measures.text is not None and measures.text is not documents.text:
            texts = {
                row: measures.text[row] for row in np.flatnonzero(documents.text.differs_from(measures.text)).tolist()
            }
        page = _Page(measures.values.astype(float).tolist(), measures.details, texts, measures.meta or {})
        content = compress_frame(msgspec.msgpack.encode(page), "zstd")
        with self._lock:
            if not self._writers:
                paths = [layout.index_file(self._artifact, 0, suffix) for suffix in ("keys", "measures")]
                self._writers = [self._stack.enter_context(writing(self._store, path)) for path in paths]
            self._writers[0].page(keys)
            self._writers[1].page(content)
        return page

    def _read_page(self, number: int) -> _Page:
        reader, page = self._pages[number]
        return msgspec.msgpack.decode(decompress_frame(reader.read(page, page + 1).data, "zstd"), type=_Page)


def _gathered(documents: Candidates, found: list[tuple[_Page, int]]) -> Measures:
    texts = {row: page.texts[index] for row, (page, index) in enumerate(found) if index in page.texts}
    return Measures(
        values=np.array([page.values[index] for page, index in found], float),
        details=[page.details[index] for page, index in found if page.details] or None,
        text=documents.text.with_replaced(np.array(list(texts), np.intp), Texts.of(list(texts.values()))),
        meta={row: page.metas[index] for row, (page, index) in enumerate(found) if index in page.metas},
    )


def _marks(file: RawFile) -> Iterable[str]:
    """A renamed file keeps its hash, and an edited one its name and most of its documents."""
    return file.name, file.sha256[:_HASH_DIGITS]

"""Finds the blocked texts in a corpus, so that their near duplicates can be blocked with them."""

from functools import partial

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from corpus_ops.engine import Context
from corpus_ops.stages.results import CuratedDrop
from corpus_ops.stages.run import Run
from corpus_ops.store.index_rows import ORIGINAL, Table, digest_strings, is_among, read_signatures, rows_in_order
from corpus_ops.store.manifests import BlockedText, BlockedTexts, Blocklist, Scan, Segment
from corpus_ops.store.pages import PageReader
from corpus_ops.store.store import Store


def blocked_texts(run: Run, drops: list[CuratedDrop], blocklist: str | None) -> tuple[list[str], list[BlockedText]]:
    """The artifact of each drop, and each blocked text at its first position in the corpus."""
    if not blocklist or not run.recipe.dedup.near:
        return [], []
    scans = [[group.scan for group in drop.groups] for drop in drops]
    artifacts = [BlockedTexts.artifact(of_drop, blocklist) for of_drop in scans]
    run.store.prefetch(artifacts, BlockedTexts)
    jobs = {
        artifact: partial(_find_blocked, run.store, artifact, of_drop, blocklist)
        for artifact, of_drop in zip(artifacts, scans, strict=True)
        if run.store.find(artifact, BlockedTexts) is None
    }
    run.engine.map("Finding blocked texts", list(jobs.values()))
    first: dict[bytes, BlockedText] = {}
    position = 0
    for artifact, of_drop in zip(artifacts, scans, strict=True):
        for text in run.store.load(artifact, BlockedTexts).texts:
            first.setdefault(text.digest, replace(text, position=position + text.position))
        position += sum(run.store.load(scan, Scan).rows for scan in of_drop)
    return artifacts, list(first.values())


def blocked_digests(store: Store, blocklist: str | None) -> NDArray[np.bytes_]:
    return np.frombuffer(store.read_file(store.load(blocklist, Blocklist).digests) if blocklist else b"", "S32")


def is_blocked(store: Store, segment: Segment, rows: Table, blocked: NDArray[np.bytes_]) -> NDArray[np.bool_]:
    """For a segment's rows in their order. A text that a step has rewritten is also blocked by what it was before."""
    mask = is_among(digest_strings(rows["digest"]), blocked)
    if segment.originals:
        originals = PageReader(store, segment.originals).read().view(ORIGINAL)
        hits = originals["row"][is_among(digest_strings(originals["digest"]), blocked)]
        mask[hits.astype(np.int64) - segment.first_row] = True
    return mask


def _find_blocked(store: Store, artifact: str, scans: list[str], blocklist: str, context: Context) -> None:
    blocked = blocked_digests(store, blocklist)
    first: dict[bytes, BlockedText] = {}
    position = 0
    for scan in (store.load(each, Scan) for each in scans):
        for segment in scan.segments:
            rows, signatures = read_signatures(store, segment)
            table = rows_in_order(store, segment)
            digests = table["digest"][rows - segment.first_row]
            for hit in np.flatnonzero(is_blocked(store, segment, table, blocked)[rows - segment.first_row]).tolist():
                text = BlockedText(digests[hit].tobytes(), position + int(rows[hit]), signatures[hit].tobytes())
                first.setdefault(text.digest, text)
        position += scan.rows
    store.commit(artifact, BlockedTexts(list(first.values())))

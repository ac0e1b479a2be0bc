"""Snapshot manifests of any size, with counts that balance."""

import datetime
import random
import re

from msgspec.structs import replace

from corpus_ops.store.kinds import File
from corpus_ops.store.outputs import Excerpt, TokenizerManifest
from corpus_ops.store.snapshots import Drop, SnapshotManifest, SourceCounts

TOKENIZER_FILE = File("tokenizer.json", 1, "ab12" * 16)
TOKENIZER = TokenizerManifest(TOKENIZER_FILE, TOKENIZER_FILE, "bpe", None, 32768, "<|endoftext|>", 0, 900, 10**6, [])


def share(drop, source, kept, bytes_per_token=4.0, weight=1.0, **dropped):
    copies = int(kept * weight)
    return SourceCounts(
        drop=drop,
        source=source,
        weight=weight,
        files=2,
        read=kept + sum(dropped.values()),
        kept=kept,
        holdout=0,
        dropped=dropped,
        repaired=0,
        copies=copies,
        train_bytes=copies * 2000,
        holdout_bytes=0,
        tokens=int(copies * 2000 / bytes_per_token) + copies,
        holdout_tokens=0,
    )


def nights(count):
    draw = random.Random(count)
    dates = [str(datetime.date(2026, 1, 1) + datetime.timedelta(night)) for night in range(count)]
    return [
        share(date, source, draw.randrange(size, 2 * size), draw.gauss(4, 0.2), weight, duplicate=size // 5, rejected=3)
        for date in dates
        for source, size, weight in (("books", 2000, 2.5), ("web", 30_000, 1.0))
    ]


def manifest(shares, **changes):
    dates = sorted({share.drop for share in shares})
    pieces = re.findall(r" ?\w{1,5}|\W", "A corpus is a pure function of its files,\nits recipe and its tokenizer.")
    snapshot = SnapshotManifest(
        id="0123456789abcdef",
        corpus="nightly",
        created="2026-01-04T00:03:12+00:00",
        scope="drop",
        seed=42,
        token_format="megatron",
        settings={"sources": [{"name": "web", "conn_id": None}], "shuffle": {"seed": 42}},
        drops=[Drop(date, "listing", "verdicts") for date in dates],
        outputs=[],
        blocklist=None,
        tokenizer_artifact="tokenizer",
        tokenizer=replace(TOKENIZER, sample_drops=dates[:2]),
        sample_bytes_per_token=4.1,
        partition_count=len(dates),
        counts=shares,
        length_histogram=[0, 0, 0, 1, 30, 200, 900, 4000, 9000, 20_000, 26_000, 15_000, 6000, 900, 70, 0, 2, 0],
        excerpts=[Excerpt(share.drop, share.source, pieces, 500) for share in shares[:2]],
        rejected_files=[],
        seconds={"download": 0.4, "dedup": 2.1, "shuffle": 3.3, "train_tokenizer": 75.0, "tokenize": 12.5},
        passed_over=[],
    )
    return replace(snapshot, **changes)

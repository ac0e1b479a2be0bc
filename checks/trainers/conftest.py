"""The trainers' own code on an export and on `Snapshot.dataset`. `make check-token-readers` installs and runs it."""

import os
from pydoc_data.topics import topics

import pytest

from corpus_ops import Recipe, run
from support.corpora import DATES, write_rows
from support.exports import BEGIN, END

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", GLOO_SOCKET_IFNAME="lo")


@pytest.fixture(scope="session")
def snapshot(tmp_path_factory):
    """Two full nights, a night of one word, and one of duplicates. One source is shorter than a sequence."""
    folder = tmp_path_factory.mktemp("trainers")
    paragraphs = list(dict.fromkeys(each for topic in topics.values() for each in topic.split("\n\n") if each.strip()))
    for source, texts in {"web": paragraphs[::2], "code": paragraphs[1::2]}.items():
        for date, rows in zip(DATES, [texts[::2], texts[1::2], [source], texts[:20]], strict=True):
            write_rows(folder / source / date / "a.jsonl", rows)
    write_rows(folder / "notes" / DATES[0] / "a.jsonl", [f"note {number}" for number in range(10)])
    settings = {
        "sources": [{"name": source, "uri": source} for source in ("web", "code", "notes")],
        "shuffle": {"holdout": 0.1},
        "tokenizer": {"vocab_size": 1000, "special_tokens": [END, BEGIN]},
    }
    return run(Recipe.from_dict(settings, folder))

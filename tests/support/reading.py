"""Reads bytes as an input file, into plain values."""

import io
import json
from dataclasses import dataclass, field

from corpus_ops.formats.reader import read_batches
from corpus_ops.recipe.reading import ReadSettings


@dataclass
class Read:
    texts: list = field(default_factory=list)
    metas: list = field(default_factory=list)
    lines: list = field(default_factory=list)
    rejected: list = field(default_factory=list)
    empty_lines: list = field(default_factory=list)
    repaired: int = 0
    batches: int = field(default=0, compare=False)


def read(content, name="rows.jsonl", memory=1 << 30, **settings):
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    # Parsing comes last and backwards: a batch may depend on neither the file nor the other batches.
    parsers = list(read_batches(file, name, ReadSettings(**settings), memory))
    result = Read(batches=len(parsers))
    for batch in reversed([parse() for parse in reversed(parsers)]):
        documents = batch.documents
        result.texts += [documents.text[row].decode() for row in range(len(documents))]
        result.metas += [documents.meta[row].decode() for row in range(len(documents))]
        result.lines += batch.lines.tolist()
        result.rejected += batch.rejected
        result.empty_lines += batch.empty_lines.tolist()
        result.repaired += batch.repaired
    return result


def json_lines(rows, **options):
    return "".join(json.dumps(row, **options) + "\n" for row in rows).encode()

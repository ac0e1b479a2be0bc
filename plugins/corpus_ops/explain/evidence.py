"""What was measured of a row, for `why`."""

from typing import Any

import msgspec
import numpy as np

from corpus_ops.explain.origins import Origins
from corpus_ops.similarity.signature import estimated_similarity
from corpus_ops.store.index_rows import ORIGINAL, RULE_SHIFT, read_signatures
from corpus_ops.store.manifests import Segment
from corpus_ops.store.pages import PageReader
from corpus_ops.store.step_results import Removals, found_text

_FIRST_FORMAT_SIMILARITY = 0.8


def removal_of(origins: Origins, group: int, row: np.void) -> dict[str, Any]:
    """The step and the rule that removed the row. The step's name is its verdict, as in the counts."""
    rules = [(step, rule) for step in origins.scan(group).steps for rule in step.rules]
    step, rule = rules[int(row["reason"]) >> RULE_SHIFT]
    file = _segment(origins, group, row).removals
    assert file
    removals = msgspec.msgpack.decode(origins.store.read_file(file), type=Removals)
    found = removals.found[removals.rows.index(row["row"])]
    return {
        "verdict": step.name,
        "rule": rule.name,
        "value": found,
        "limit": rule.limit,
        "reason": f"{rule.name}: the {rule.measures} is {found_text(found)}, and must be {rule.limit}",
    }


def similarity_of(origins: Origins, one: tuple[int, np.void], other: tuple[int, np.void]) -> dict[str, Any]:
    signatures = []
    for group, row in (one, other):
        rows, of_rows = read_signatures(origins.store, _segment(origins, group, row))
        signatures.append(of_rows[rows.searchsorted(row["row"])])
    similarity = round(estimated_similarity(*signatures), 3)
    limit = origins.snapshot.settings["dedup"].get("similarity", _FIRST_FORMAT_SIMILARITY)
    return {
        "similarity": similarity,
        "reason": f"their similarity is {similarity:g}, and dedup.similarity is {limit:g}",
    }


def original_digest(origins: Origins, group: int, row: np.void) -> str | None:
    """The digest that the document came in with, if a step has rewritten it."""
    if (file := _segment(origins, group, row).originals) is None:
        return None
    originals = PageReader(origins.store, file).read().view(ORIGINAL)
    return next((digest.tobytes().hex() for digest in originals["digest"][originals["row"] == row["row"]]), None)


def _segment(origins: Origins, group: int, row: np.void) -> Segment:
    return origins.scan(group).segments[origins.segment_of(group, int(row["row"]))]

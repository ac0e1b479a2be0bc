"""Arrow rows as documents, by the same rules as JSON rows."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from corpus_ops.formats.arrow_json import as_texts, is_list, joined_paragraphs, objects, plain, to_json
from corpus_ops.formats.json_strings import Numbers
from corpus_ops.formats.row_limits import BLOCK_BYTES
from corpus_ops.texts import Texts

Path = tuple[int, ...]


def field_paths(
    fields: Iterable[pa.Field], prefix: str = "", path: Path = ()
) -> Iterator[tuple[str, Path, pa.DataType]]:
    """Each field's dotted name, place and type. Of those with one name, the last counts: so inner ones come first."""
    numbered = list(enumerate(fields))
    for index, field in numbered:
        if pa.types.is_struct(field.type):
            yield from field_paths(field.type, f"{prefix}{field.name}.", (*path, index))
    for index, field in numbered:
        yield prefix + field.name, (*path, index), field.type


def rows_per_batch(names: Iterable[str]) -> int:
    """Each row's metadata repeats the names, so a wide table takes far more room than it did in its file."""
    return max(1, BLOCK_BYTES // sum(len(name) + len('"":"",') for name in names))


def column_at(columns: Sequence[pa.Array], path: Path) -> pa.Array:
    column = columns[path[0]]
    return plain(column) if len(path) == 1 else column_at(column.flatten(), path[1:])


def split_table(names: Sequence[str], columns: Sequence[pa.Array], path: Path) -> tuple[Texts, Texts, Numbers]:
    """The text at `path`, the rest of each row as JSON, and the rows whose text is null."""
    text, names, columns = _take(list(names), list(columns), path)
    is_own_meta = len(path) == 1 and names == ["meta"]
    meta = to_json(columns[0]) if is_own_meta else objects(names, columns, len(text))
    nulls = np.flatnonzero(text.is_null().to_pylist() if text.null_count else [])
    if len(nulls) == len(text):
        return Texts.of([b""] * len(text)), as_texts(meta), nulls
    return as_texts(joined_paragraphs(text) if is_list(text.type) else text), as_texts(meta), nulls


def _take(names: list[str], columns: list[pa.Array], path: Path) -> tuple[pa.Array, list[str], list[pa.Array]]:
    index = path[0]
    column = columns[index]
    if len(path) == 1:
        del names[index], columns[index]
        return plain(column), names, columns
    text, inner_names, inner = _take([field.name for field in column.type], column.flatten(), path[1:])
    kind = pa.struct([(name, child.type) for name, child in zip(inner_names, inner, strict=True)])
    columns[index] = pa.Array.from_buffers(kind, len(text), [None], children=inner)
    return text, names, columns

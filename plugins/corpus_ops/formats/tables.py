"""Arrow rows as documents, by the same rules as JSON rows."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from corpus_ops.formats.arrow_json import as_texts, objects, plain, to_json
from corpus_ops.formats.json_strings import Bytes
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


def split_table(names: Sequence[str], columns: Sequence[pa.Array], path: Path) -> tuple[Texts, Texts, Bytes]:
    """The text at `path`, the rest of each row as JSON, and 1 for each row whose text is null."""
    text, names, columns = _take(list(names), list(columns), path)
    is_own_meta = len(path) == 1 and names == ["meta"]
    meta = to_json(columns[0]) if is_own_meta else objects(names, columns, len(text))
    nulls = np.array(text.is_null().to_pylist() if text.null_count else np.zeros(len(text)), np.uint8)
    return as_texts(text), as_texts(meta), nulls


def _take(names: list[str], columns: list[pa.Array], path: Path) -> tuple[pa.Array, list[str], list[pa.Array]]:
    index, column = path[0], columns[path[0]]
    if len(path) == 1:
        del names[index], columns[index]
        return plain(column), names, columns
    text, inner_names, inner = _take([field.name for field in column.type], column.flatten(), path[1:])
    kind = pa.struct([(name, child.type) for name, child in zip(inner_names, inner, strict=True)])
    columns[index] = pa.Array.from_buffers(kind, len(text), [None], children=inner)
    return text, names, columns

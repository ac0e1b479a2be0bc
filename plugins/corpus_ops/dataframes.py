"""The pipeline's shuffle for a pandas DataFrame."""

import secrets
from collections.abc import Callable

import numpy as np
import pandas as pd

from corpus_ops.basics.digests import (
    Partitioner,
    default_partitions,
    digests_of,
    shuffle_keys,
    shuffled_order,
    tie_breakers,
)
from corpus_ops.errors import InputError
from corpus_ops.recipe import Recipe
from corpus_ops.recipe.partition_names import DEFAULT_FILENAME, file_names
from corpus_ops.store.index_rows import digest_strings


def shuffle(
    frame: pd.DataFrame,
    seed: int | None = None,
    partitions: int | None = None,
    filename: str | Callable[[int], str] = DEFAULT_FILENAME,
) -> pd.DataFrame:
    """All rows of `frame`, with their index labels, in the order that the pipeline gives their `text`.

    A `filename` column is rewritten with the name of each row's partition. Without a seed one is drawn; either way the
    result's `attrs["seed"]` holds it.
    """
    seed, partitions = (value.item() if isinstance(value, np.integer) else value for value in (seed, partitions))
    seed = secrets.randbits(32) if seed is None else seed
    Recipe.from_dict({"shuffle": {"seed": seed, "partitions": partitions}})
    file_names(filename, partitions or 1)
    if list(frame.columns).count("text") != 1:
        raise InputError(f"the DataFrame needs one column named text, and has {list(frame.columns)}")

    sizes = np.empty(len(frame), np.int64)

    def encoded(row: int, text: object) -> bytes:
        if not isinstance(text, str):
            raise InputError(f"the text of row {frame.index[row]!r} is {text!r}, not a string")
        sizes[row] = len(data := text.encode(errors="replace"))
        return data

    digests = digests_of(encoded(row, text) for row, text in enumerate(frame["text"]))
    groups = np.unique(digest_strings(digests), return_inverse=True)[1]
    occurrences = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    order = shuffled_order(shuffle_keys(seed, digests, occurrences), tie_breakers(digests))
    shuffled = frame.take(order)
    if "filename" in frame.columns:
        totals = len(frame), int(sizes.sum())
        names = np.array(file_names(filename, partitions or default_partitions(*totals)), object)
        shuffled = shuffled.assign(filename=names[Partitioner(len(names), *totals).assign(sizes[order])])
    shuffled.attrs = {**frame.attrs, "seed": seed}
    return shuffled

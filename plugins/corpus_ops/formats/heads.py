"""Reads the documents at the start of a file, to sample it without fetching all of it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from corpus_ops.formats.documents import Documents
from corpus_ops.formats.reader import read_batches
from corpus_ops.formats.sampling import Sample, SampleComplete
from corpus_ops.recipe.reading import ReadSettings


def read_head(
    file: IO[bytes], size: int, name: str, settings: ReadSettings, memory: int, share: float
) -> Iterator[Documents]:
    """The whole documents in about the first `share` of a file of `size` bytes, and at least one if it has any.

    Little more than that share of the file is read. A share of 1 gives all that `read_batches` gives.
    """
    sample = Sample(size, share) if share < 1 else None
    with suppress(SampleComplete):
        for parse in read_batches(sample.counted(file) if sample else file, name, settings, memory, sample):
            if documents := parse().documents:
                if sample:
                    sample.has_documents = True
                yield documents

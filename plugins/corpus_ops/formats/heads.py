"""Reads the documents at the start of a file, to sample it without fetching all of it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from corpus_ops.formats.detection import ARCHIVES, format_of
from corpus_ops.formats.documents import Documents
from corpus_ops.formats.input_file import InputFile
from corpus_ops.formats.reader import read_input
from corpus_ops.formats.sampling import Sample, SampleComplete
from corpus_ops.recipe.reading import ReadSettings


def read_head(
    file: IO[bytes], size: int, name: str, settings: ReadSettings, memory: int, share: float
) -> Iterator[Documents]:
    """The whole documents in about the first `share` of a file of `size` bytes, and at least one if it has any.

    Little more than that share of the file is read.
    """
    # Listing a tar archive means reading it all, so at first its doubtful members are left out.
    for may_list_members in (False, True):
        sample = Sample(size, share, may_list_members)
        with suppress(SampleComplete):
            for parse in read_input(InputFile(sample.counted(file), name, settings, memory, sample)):
                if documents := parse().documents:
                    sample.has_documents = True
                    yield documents
        if sample.has_documents or format_of(name) not in ARCHIVES:
            return
        file.seek(0)

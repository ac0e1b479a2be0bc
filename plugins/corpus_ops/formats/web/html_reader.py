"""An HTML file is one page."""

import codecs
from collections.abc import Iterator
from functools import partial

from corpus_ops.formats.documents import Batch, Parser
from corpus_ops.formats.input_file import ChunkFile, InputFile
from corpus_ops.formats.text_reader import file_meta
from corpus_ops.formats.web import reasons
from corpus_ops.formats.web.bodies import is_binary, plain_body
from corpus_ops.formats.web.charsets import page_as_utf8
from corpus_ops.formats.web.outcomes import Outcome, batch_of


def read_html(source: InputFile) -> Iterator[Parser]:
    page = ChunkFile(source.chunks()).read(reasons.LARGEST_PAGE + 1)
    yield partial(_as_batch, page, source.name, codecs.lookup(source.settings.encoding).name)


def decoded_page(page: bytes, charset: str | None) -> Outcome:
    if len(page) > reasons.LARGEST_PAGE:
        return reasons.TOO_LARGE
    page = page_as_utf8(page, charset)
    return reasons.NOT_HTML if is_binary(page) else page


def _as_batch(page: bytes, name: str, charset: str) -> Batch:
    # Tools that mirror a site save a page as it was sent, packed too.
    outcome = decoded_page(plain_body(page, reasons.LARGEST_PAGE), charset)
    return batch_of([(1, outcome, file_meta(name, 1)[0])], is_html=True)

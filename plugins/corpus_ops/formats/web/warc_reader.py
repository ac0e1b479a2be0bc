"""WARC and WET files: a row for each response or capture. Its line is the number of its record."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import msgspec
from fastwarc.warc import WarcRecord, WarcRecordType

from corpus_ops.formats.documents import Batch, Parser
from corpus_ops.formats.input_file import InputFile
from corpus_ops.formats.web import reasons
from corpus_ops.formats.web.bodies import is_markup, plain_body
from corpus_ops.formats.web.charsets import charset_in
from corpus_ops.formats.web.html_reader import decoded_page
from corpus_ops.formats.web.outcomes import Outcome, batch_of
from corpus_ops.formats.web.warc_records import LONGEST_HEADERS, map_records

_BATCH_BYTES = 1 << 20
_READ_BYTES = 16 << 10  # each record is a gzip member, whose end copies the rest of what was read
_RECORD_BYTES = 256  # what a record costs, however small
_CAPTURES = (WarcRecordType.response, WarcRecordType.resource, WarcRecordType.conversion)
_HTML_TYPES = ("text/html", "application/xhtml+xml")


class _Capture(NamedTuple):
    number: int
    meta: bytes
    content: Outcome
    charset: str | None = None
    is_text: bool = False  # as in a WET file


def read_warc(source: InputFile) -> Iterator[Parser]:
    sample = source.sample
    captures: list[_Capture] = []
    size = 0
    for capture in filter(None, map_records(source.chunks(_READ_BYTES), _capture)):
        if captures and (size >= _BATCH_BYTES or capture.is_text != captures[-1].is_text):
            yield partial(_as_batch, captures)
            captures = []
            size = 0
        captures.append(capture)
        size += len(capture.content) + _RECORD_BYTES
        if sample and sample.bytes_read > sample.mark:
            yield partial(_as_batch, captures)
            captures = []
            sample.stop_if_complete()
    if captures:
        yield partial(_as_batch, captures)


def _capture(number: int, record: WarcRecord) -> _Capture | None:
    if record.record_type not in _CAPTURES:
        return None
    headers = record.headers
    fields = {
        "url": (headers.get("WARC-Target-URI") or "").strip("<>"),  # wget writes the brackets
        "date": headers.get("WARC-Date"),
        "record_id": headers.get("WARC-Record-ID"),
    }
    capture = partial(_Capture, number, msgspec.json.encode(fields))
    content_type = (headers.get("Content-Type") or "").lower()
    is_text = record.record_type == WarcRecordType.conversion and not content_type.startswith(_HTML_TYPES)
    if is_text and not content_type.startswith("text/") and content_type:
        return capture(reasons.NOT_HTML)
    if record.record_type == WarcRecordType.response and (record.is_http or not content_type):
        if _status(record) != 200:
            return capture(reasons.BAD_STATUS)
        content_type = (record.http_headers.get("Content-Type") or "").lower()
    identified = (headers.get("WARC-Identified-Payload-Type") or "").lower()
    is_labelled = is_text or content_type.startswith(_HTML_TYPES) or identified.startswith(_HTML_TYPES)
    if content_type and not is_labelled:
        return capture(reasons.NOT_HTML)
    if record.content_length > reasons.LARGEST_PAGE:
        return capture(reasons.TOO_LARGE, is_text=is_text)
    body = record.reader.read()
    if not is_text:
        body = plain_body(body, reasons.LARGEST_PAGE)
    if not is_labelled and not is_markup(body):
        return capture(reasons.NOT_HTML)
    return capture(body, charset_in(content_type), is_text)


def _status(record: WarcRecord) -> int | None:
    """A fault of the file itself comes up again with the next record."""
    record.is_http = True
    try:
        record.parse_http(auto_decode="none", max_header_len=LONGEST_HEADERS, quirks_mode=True)
    except OSError:
        return None
    return record.http_headers.status_code


def _as_batch(captures: list[_Capture]) -> Batch:
    rows = [(capture.number, _outcome(capture), capture.meta) for capture in captures]
    return batch_of(rows, is_html=not captures[0].is_text)


def _outcome(capture: _Capture) -> Outcome:
    if isinstance(capture.content, str):
        return capture.content
    if not capture.is_text:
        return decoded_page(capture.content, capture.charset)
    text = capture.content.decode(capture.charset or "utf-8", "replace")
    return text.encode() if text.strip() else reasons.NO_MAIN_TEXT

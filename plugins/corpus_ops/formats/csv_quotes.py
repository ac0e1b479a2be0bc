"""What to make of quotes that do not work out: where such a row ends, and whether a TSV file is quoted at all."""

import re
from functools import cached_property

import numpy as np

from corpus_ops.errors import InputError
from corpus_ops.formats.cutting import Rows
from corpus_ops.formats.json_strings import Numbers

_LOOKAHEAD = 1 << 20  # how far past a bad row its missing closing quote is looked for
_LOOKAHEAD_LINES = 100  # that hold a quote
_PROOF = 100  # cells over several lines, after which a TSV file is taken to be quoted
_LINE_END = re.compile(rb"[\r\n]")
_ESCAPE = re.compile(rb'\\[\\"]|""')


class Quotes:
    """The patterns of quoted cells, for one separator."""

    def __init__(self, separator: str) -> None:
        self._separator = re.escape(separator.encode())

    def end_of_bad_row(self, block: bytearray, start: int, fault: int, is_last: bool) -> int | None:
        """The line end that closes a row whose parsing failed at `fault`; None if `block` is too short to tell.

        Any line that may be part of the row is taken, so that none of it is read as a row of its own.
        """
        line_start = _line_start(block, start, fault)
        if line_start > start and self._opens_cell(block, fault - 1):
            # The row was cut off, and the quote that seemed to close it belongs to a later one.
            return line_start - (2 if block[line_start - 2 : line_start] == b"\r\n" else 1)
        end = at = line_end(block, fault)
        is_open = _unpaired_quotes(block, start, end)
        lines_past_end = 0
        while (quote := block.find(b'"', at, end + _LOOKAHEAD)) >= 0:
            lines_past_end += 1
            line_start = _line_start(block, at, quote)
            at = line_end(block, quote)
            if at >= len(block) - 1 and not is_last:
                return None
            opener = self._opener.search(block, line_start - 1, at)
            starts_a_row = opener and (not is_open or self._opens_cell(block, opener.end() - 1))
            if starts_a_row or lines_past_end > _LOOKAHEAD_LINES:
                return end
            if self._closer.search(block, line_start, at + 1) and (is_open or _unpaired_quotes(block, line_start, at)):
                end = at
                is_open = False
                lines_past_end = 0
        return end if is_last or end + _LOOKAHEAD < len(block) else None

    def seems_backslashed(self, raw: bytes) -> bool:
        return b'\\"' in raw and bool(self._first_quote_escaped.search(raw))

    def with_doubled_quotes(self, record: bytes) -> bytes:
        """Spark's record as RFC 4180 has it. A backslash escapes only a quote or itself, and only inside quotes."""
        return self._backslashed_cell.sub(lambda cell: b'"%s"' % _ESCAPE.sub(_unescaped, cell[1]), record)

    def _opens_cell(self, block: bytearray, quote: int) -> bool:
        return bool(self._whole_cell.match(block, quote - 1, quote + _LOOKAHEAD))

    @cached_property
    def _opener(self) -> re.Pattern[bytes]:
        return re.compile(rb'[%s\r\n]"' % self._separator)

    @cached_property
    def _closer(self) -> re.Pattern[bytes]:
        return re.compile(rb'"[%s\r\n]' % self._separator)

    @cached_property
    def _whole_cell(self) -> re.Pattern[bytes]:
        return re.compile(rb'[%s\r\n]"(?:[^"]++|"")*+"[%s\r\n]' % (self._separator, self._separator))

    @cached_property
    def _first_quote_escaped(self) -> re.Pattern[bytes]:
        return re.compile(rb'(?<![^%s])"[^"]*+(?<=\\)"' % self._separator)

    @cached_property
    def _backslashed_cell(self) -> re.Pattern[bytes]:
        edge = rb"[^%s\r\n]" % self._separator
        return re.compile(rb'(?<!%s)"((?:[^"\\]++|\\.|"")*+)"(?!%s)' % (edge, edge), re.DOTALL)


def _unpaired_quotes(block: bytes | bytearray, start: int, end: int) -> bool:
    text = block[start:end].replace(b"\\\\", b"")
    return (text.count(b'"') - text.count(b'\\"')) % 2 == 1


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return b"\\" if escape[0] == b"\\\\" else b'""'


def _line_start(block: bytearray, first: int, at: int) -> int:
    return max(first, block.rfind(b"\n", first, at) + 1, block.rfind(b"\r", first, at) + 1)


def line_end(block: bytearray, at: int) -> int:
    found = _LINE_END.search(block, at)
    return found.start() if found else len(block)


class SwallowedRows:
    """Watches a TSV file for quoted cells that span lines which would be whole rows without the quotes.

    They are let pass only while the file shows, by more cells that make sense no other way, that it is quoted.
    """

    def __init__(self, columns: int) -> None:
        self._quotes = Quotes("\t")
        self._tabs = columns - 1
        self._sure = 0
        self._doubtful = 0
        self._first_doubt = 0
        self._has_bare_quotes = False

    def check(self, rows: Rows, breaks: Numbers, strays: Numbers) -> None:
        """`breaks` counts the line ends inside each row, and `strays` are the rows whose quotes do not work out."""
        self._has_bare_quotes |= len(strays) > 0
        for row in strays.tolist():
            raw = rows.raw(row)
            if self._quotes.seems_backslashed(raw) and _unpaired_quotes(raw, 0, len(raw)):
                raise InputError(
                    f"line {rows.lines[row]} opens a cell in which a backslash escapes quotes, as Spark writes it:"
                    ' set `quoting = "backslash"`, or `quoting = "none"` if quotes are part of the text'
                )
        for row in np.flatnonzero(breaks).tolist():
            if self._sure - self._doubtful >= _PROOF or (self._doubtful and not self._tabs):
                break
            if self._reads_as_rows(rows.raw(row)):
                self._doubtful += 1
                self._first_doubt = self._first_doubt or int(rows.lines[row])
            else:
                self._sure += 1
        # With one column any line is a whole row, so there the lines prove nothing.
        if self._doubtful and (self._has_bare_quotes or (self._tabs and self._doubtful > self._sure)):
            raise InputError(
                f"a quote at line {self._first_doubt} opens a cell that spans lines which also read as rows:"
                ' set `quoting = "none"` if quotes are part of the text, or `quoting = "double"` if they enclose cells'
            )

    def _reads_as_rows(self, raw: bytes) -> bool:
        if raw.count(b"\t") < 2 * self._tabs:
            return False
        lines = [line for line in raw.splitlines() if line]
        whole = sum(line.count(b"\t") == self._tabs for line in lines)
        return whole >= 2 and 2 * whole >= len(lines)

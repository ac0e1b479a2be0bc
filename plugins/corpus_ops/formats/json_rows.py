"""Kernels that part each JSON row into its text and its metadata.

They check the text's string in full, and of the rest only that quotes and brackets pair up. What they leave
unchecked they copy to the *residue*, a JSON array of the rows with their texts emptied, for a parser to judge.
"""

from dataclasses import dataclass

import numpy as np

from corpus_ops.formats.json_strings import FAILED, QUOTE, SLACK, Bytes, Numbers, unescape
from corpus_ops.formats.json_values import (
    CLOSE_OBJECT,
    COLON,
    COMMA,
    DOT,
    NESTED_TOO_DEEP,
    NULL,
    OPEN_ARRAY,
    OPEN_OBJECT,
    end_of_value,
    is_null,
    paragraphs,
    peek,
    spells,
)
from corpus_ops.formats.screening import BROKEN, GOOD, NO_TEXT, NOT_A_STRING, REPAIRED, TOO_DEEP
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, memcpy, store
from corpus_ops.texts import Texts

_META = np.frombuffer(b"meta", np.uint8)


@dataclass(slots=True)
class SplitRows:
    """An entry per row. A row that is neither GOOD nor REPAIRED has no text, metadata or residue."""

    states: Bytes
    text: Texts
    meta: Texts
    residue: Texts  # each entry ends in a comma, and one free byte precedes the first


def split_rows(data: Bytes, starts: Numbers, ends: Numbers, text_field: str, max_depth: int) -> SplitRows:
    count = len(starts)
    room = int(ends[-1] - starts[0]) + count + SLACK if count else SLACK
    field = np.frombuffer(bytearray(text_field.encode()), np.uint8)
    text, meta, residue = (Texts(np.empty(room, np.uint8), np.empty(count + 1, np.int64)) for _ in range(3))
    states = np.empty(count, np.uint8)
    targets = text.data, text.offsets, meta.data, meta.offsets, residue.data, residue.offsets
    _split_rows(data, starts, ends, field, max_depth, states, *targets)
    return SplitRows(states, text, meta, residue)


@helper
def _search_object(
    data: Bytes, at: int, end: int, field: Bytes, field_at: int, max_depth: int, text: Bytes, text_start: int
) -> tuple[int, int, int, tuple[int, int], tuple[int, int], tuple[int, int], tuple[int, int]]:
    """Look in the object at `at` for the member that `field[field_at:]` names, and unescape it into `text`.

    Returns the state, the object's end and the text's end, then four pairs: the span inside the text's value; the span
    to cut to be rid of its member; the span of `meta`, if that is the only other member; and the place of an object
    that the field's name leads into, with the place in that name. Of equal keys, the last counts.
    """
    state = NO_TEXT
    text_end = text_start
    members = 0
    inside = cut = meta = inner = (0, 0)
    previous_end = at + 1
    byte = COMMA
    while byte == COMMA:
        byte, key = peek(data, at + 1, end)
        if byte != QUOTE:
            break
        at, key_end, _ = unescape(data, key + 1, end, text, text_end)  # the room after the text is free
        if at == FAILED:
            break
        byte, at = peek(data, at, end)
        if byte != COLON:
            break
        byte, value = peek(data, at + 1, end)
        key_size = key_end - text_end
        on_path = spells(text, text_end, key_size, field, field_at)
        is_text = on_path and field_at + key_size == len(field)
        is_meta = not is_text and key_size == len(_META) and spells(text, text_end, key_size, _META, 0)
        if is_text and byte == QUOTE:
            value_end, text_end, repaired = unescape(data, value + 1, end, text, text_start)
            state = REPAIRED if repaired else GOOD
            inside = value + 1, value_end - 1
        else:
            value_end = end_of_value(data, value, end, max_depth - 1)
            leads_on = on_path and not is_text and load(field, field_at + key_size) == DOT
            if leads_on and byte == OPEN_OBJECT:
                inner = value, field_at + key_size + 1
            elif is_text or (leads_on and state == NO_TEXT):
                if value_end == value + len(NULL) and is_null(data, value, end):
                    state = GOOD
                    text_end = text_start
                    is_text = True
                    inside = value, value
                elif is_text and byte == OPEN_ARRAY:
                    state, text_end = paragraphs(data, value, end, text, text_start)
                    inside = value + 1, value_end - 1
                elif is_text:
                    state = NOT_A_STRING
        if value_end < 0:
            return TOO_DEEP if value_end == NESTED_TOO_DEEP else BROKEN, at, text_end, inside, cut, meta, inner
        byte, at = peek(data, value_end, end)
        if is_text:
            cut = (key, peek(data, at + 1, end)[1]) if byte == COMMA else (previous_end, at)
        elif is_meta:
            meta = value, value_end
        previous_end = value_end
        members += 1
        if byte == CLOSE_OBJECT:
            return state, at + 1, text_end, inside, cut, meta if members == 2 else (0, 0), inner
    return BROKEN, at, text_end, inside, cut, meta, inner


@helper
def _append_without(target: Bytes, to: int, data: Bytes, start: int, end: int, gap: tuple[int, int]) -> int:
    memcpy(target, to, data, start, gap[0] - start)
    to += gap[0] - start
    memcpy(target, to, data, gap[1], end - gap[1])
    return to + end - gap[1]


@kernel
def _split_rows(
    data: Bytes,
    starts: Numbers,
    ends: Numbers,
    field: Bytes,
    max_depth: int,
    states: Bytes,
    text: Bytes,
    text_offsets: Numbers,
    meta: Bytes,
    meta_offsets: Numbers,
    residue: Bytes,
    residue_offsets: Numbers,
) -> None:
    text_at = meta_at = row = 0
    residue_at = 1
    while True:
        store(text_offsets, row, text_at)
        store(meta_offsets, row, meta_at)
        store(residue_offsets, row, residue_at)
        if row == len(starts):
            return
        byte, start = peek(data, load(starts, row), load(ends, row))
        state = BROKEN
        at = row_end = start
        field_at = 0
        while byte == OPEN_OBJECT:
            state, end, text_end, inside, cut, own_meta, inner = _search_object(
                data, at, load(ends, row), field, field_at, max_depth, text, text_at
            )
            if at == start:
                row_end = end
                if state != TOO_DEEP and state != BROKEN and peek(data, end, load(ends, row))[1] < load(ends, row):
                    state = BROKEN
            if state <= REPAIRED:
                if at == start and own_meta[1]:
                    memcpy(meta, meta_at, data, own_meta[0], own_meta[1] - own_meta[0])
                    meta_at += own_meta[1] - own_meta[0]
                else:
                    meta_at = _append_without(meta, meta_at, data, start, row_end, cut)
                residue_at = _append_without(residue, residue_at, data, start, row_end, inside)
                store(residue, residue_at, COMMA)
                text_at = text_end
                residue_at += 1
            if state != NO_TEXT or not inner[0]:
                break
            at, field_at = inner
        store(states, row, state)
        row += 1

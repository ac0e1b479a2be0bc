"""Reads the members of an archive as the files of a folder."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, cast

import numpy as np

from corpus_ops.errors import InputError
from corpus_ops.formats.archive_members import Member, tar_members, zip_members
from corpus_ops.formats.decoding import refuse_other_content
from corpus_ops.formats.documents import Batch, Documents, Parser
from corpus_ops.formats.input_file import ChunkFile, InputFile, first_bytes, spooled
from corpus_ops.formats.member_choice import MemberChoice, refuse_table
from corpus_ops.formats.row_limits import MAX_NESTED_ARCHIVES, UnpackLimit
from corpus_ops.texts import Texts

_PASSED_OVER_PER_BATCH = 4096
_HEAD_BYTES = 48  # enough to tell compressed data, which `tar -z` writes under any name

ReadFile = Callable[[InputFile], Iterator[Parser]]


def read_archive(source: InputFile, kind: str, read_file: ReadFile) -> Iterator[Parser]:
    if source.depth == MAX_NESTED_ARCHIVES:
        raise InputError(f"archives are nested more than {MAX_NESTED_ARCHIVES} deep: unpack the outer one first")
    limit = source.unpack_limit
    if limit is None:
        limit = UnpackLimit(source.file.seek(0, io.SEEK_END))
        source.file.seek(0)
        source = replace(source, unpack_limit=limit)
    if kind == "zip" and (source.depth or source.compression):
        with spooled(source.chunks()) as copy:
            yield from _read_zip(replace(source, file=copy), limit, read_file)
    elif kind == "zip":
        yield from _read_zip(source, limit, read_file)
    elif source.depth:
        with spooled(iter(partial(source.file.read, source.read_size), b"")) as copy:
            yield from _read_tar(replace(source, file=copy), limit, read_file)
    else:
        yield from _read_tar(source, limit, read_file)


def _read_zip(source: InputFile, limit: UnpackLimit, read_file: ReadFile) -> Iterator[Parser]:
    members = zip_members(source.file, source.read_size, limit)
    paths = [member.path for member in members]
    for path in paths:
        refuse_table(path)
    if source.sample and not source.depth:
        source.sample.leave_out_what_was_read()
    choice = MemberChoice(paths.copy, source.settings)
    return _read_members(source, "zip", members, choice, read_file)


def _read_tar(source: InputFile, limit: UnpackLimit, read_file: ReadFile) -> Iterator[Parser]:
    def all_paths() -> list[str]:
        position = source.file.tell()
        source.file.seek(0)
        own_limit = UnpackLimit(limit.archive_size)
        paths = [member.path for member in tar_members(replace(source, unpack_limit=own_limit), own_limit)]
        source.file.seek(position)
        return paths

    if not source.compression:
        refuse_other_content(first_bytes(source.file, _HEAD_BYTES))
    may_list = source.sample is None or source.sample.may_list_members
    choice = MemberChoice(all_paths if may_list else None, source.settings)
    return _read_members(source, "tar", tar_members(source, limit), choice, read_file)


def _read_members(
    source: InputFile, kind: str, members: Iterable[Member], choice: MemberChoice, read_file: ReadFile
) -> Iterator[Parser]:
    passed_over: list[tuple[str, str]] = []
    for member in members:
        refuse_table(member.path)
        if reason := choice.reason_to_pass_over(member.path) if member.is_file else "a link or a device":
            passed_over.append((member.path, reason))
        else:
            yield from _read_member(source, member, read_file)
        if len(passed_over) == _PASSED_OVER_PER_BATCH:
            yield partial(_without_rows, kind, passed_over)
            passed_over = []
        if source.sample:
            source.sample.stop_if_complete()
    if passed_over:
        yield partial(_without_rows, kind, passed_over)


def _read_member(archive: InputFile, member: Member, read_file: ReadFile) -> Iterator[Parser]:
    file = cast(IO[bytes], ChunkFile(member.chunks()))
    source = replace(archive, file=file, name=f"{archive.name}/{member.path}", depth=archive.depth + 1)
    try:
        for parse in read_file(source):
            yield partial(_inside, member.path, parse)
    except InputError as error:
        raise InputError(f"in {member.path}: {error}") from None


def _inside(path: str, parse: Parser) -> Batch:
    batch = parse()
    passed_over = [(f"{path}/{inner}", reason) for inner, reason in batch.passed_over]
    return replace(batch, member=f"{path}/{batch.member}" if batch.member else path, passed_over=passed_over)


def _without_rows(kind: str, passed_over: list[tuple[str, str]]) -> Batch:
    no_lines = np.zeros(0, np.int64)
    documents = Documents(Texts.of([]), Texts.of([]))
    return Batch(documents, no_lines, rejected=[], empty_lines=no_lines, format=kind, passed_over=passed_over)

"""Explains the fate of a text, of a web page, or of a row of a source file."""

import hashlib
import unicodedata
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
import numpy as np

from corpus_ops.basics.addresses import names_file
from corpus_ops.basics.digests import copies_of, shuffle_keys
from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.errors import SettingsError
from corpus_ops.explain.evidence import original_digest, removal_of, similarity_of
from corpus_ops.explain.origins import Origins
from corpus_ops.store.index_rows import KEY, ORIGINAL, ROW, VERDICT, Table
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import Reason
from corpus_ops.store.outputs import PartitionSet, TokenSet
from corpus_ops.store.pages import PageReader

_MOST_EXPLAINED = 20


def digest_of_text(origins: Origins, text: str) -> str:
    text = text.encode(errors="replace").decode()
    if origins.snapshot.settings["clean"]["nfc"]:
        text = unicodedata.normalize("NFC", text)
    return hashlib.sha256(text.encode()).hexdigest()


def why_digest(origins: Origins, digest: str) -> dict[str, Any]:
    """The first occurrences of the text, as it is in the corpus or as it came in, the first copy first."""
    matching = partial(_matching, origins, bytes.fromhex(digest))
    found: list[tuple[int, np.void]] = []
    count = 0
    for group in range(len(origins.groups)):
        for segment in origins.scan(group).segments:
            rows = matching(segment.table, ROW)
            rewritten = matching(segment.originals, ORIGINAL)["row"].tolist() if segment.originals else []
            count += len(rows) + len(rewritten)
            found += [(group, row) for row in rows[: _MOST_EXPLAINED - len(found)]]
            found += [(group, origins.row(group, row)) for row in rewritten[: _MOST_EXPLAINED - len(found)]]
    return _answer(origins, digest.lower(), count, found)


def why_url(origins: Origins, url: str) -> dict[str, Any]:
    """The first captures of the page at exactly this address."""
    digest = hashlib.sha256(url.encode(errors="replace")).digest()
    places = [
        (group, row)
        for group in range(len(origins.groups))
        for segment in origins.scan(group).segments
        if segment.urls
        for row in sorted(_matching(origins, digest, segment.urls, ORIGINAL)["row"].tolist())
    ]
    found = [(group, origins.row(group, row)) for group, row in places[:_MOST_EXPLAINED]]
    first_digest = origins.describe(*found[0])["digest"] if found else None
    return _answer(origins, first_digest, len(places), found) | {"url": url}


def why_line(origins: Origins, file: str, line: int, drop: str | None = None) -> dict[str, Any]:
    matches = [
        (group, part, address)
        for group, judged in enumerate(origins.groups)
        if drop in (None, judged.group.drop)
        for part, address in enumerate(_part_addresses(origins, group))
        if names_file(file, address) or names_file(file, address.partition("#")[0])
    ]
    if not matches:
        raise SettingsError(f"the snapshot {origins.snapshot.id} has no source file {file}")
    if len(matches) > 1:
        places = [f"{address} in {drop_label(origins.groups[group].group.drop)}" for group, _, address in matches]
        raise SettingsError(f"{file} could be {some_of(places)}: give more of its path, or --date")
    group, part, address = matches[0]
    for segment in origins.scan(group).segments:
        rows = PageReader(origins.store, segment.table).read().view(ROW)
        if len(rows := rows[(rows["file"] == part) & (rows["line"] == line)]):
            rows = rows[np.argsort(rows["row"])]
            digest = origins.describe(group, rows[0])["digest"]
            return _answer(origins, digest, len(rows), [(group, row) for row in rows[:_MOST_EXPLAINED]])
    raise SettingsError(f"no row starts on line {line} of {address}: it is blank, or past the end")


def _matching(origins: Origins, digest: bytes, file: File, dtype: np.dtype[Any]) -> Table:
    words = np.frombuffer(digest, "<u8")
    rows = PageReader(origins.store, file).read_rows(dtype, "prefix", words[0], words[0])
    return rows[(rows["digest"] == words).all(axis=1)]


def _part_addresses(origins: Origins, group: int) -> list[str]:
    files = origins.files(group)
    members = [f"{files[number].uri}/{member}" for number, member in origins.scan(group).members]
    return [*(file.address for file in files), *members]


def _answer(origins: Origins, digest: str | None, count: int, found: list[tuple[int, np.void]]) -> dict[str, Any]:
    occurrences = [_explain(origins, group, row) for group, row in found]
    kept = any(occurrence["kept"] for occurrence in occurrences)
    return {"snapshot": origins.snapshot.id, "digest": digest, "kept": kept, "count": count, "occurrences": occurrences}


def _explain(origins: Origins, group: int, row: np.void) -> dict[str, Any]:
    page = origins.segment_of(group, int(row["row"]))
    verdicts = PageReader(origins.store, origins.groups[group].file).read(page, page + 1).view(VERDICT)
    reason, winner = verdicts[row["row"] - origins.scan(group).segments[page].first_row].tolist()
    kept = reason <= Reason.HOLDOUT
    explanation = origins.describe(group, row) | {"verdict": Reason(reason).word, "kept": kept}
    if kept:
        explanation["places"] = list(_places(origins, group, row, reason == Reason.HOLDOUT))
    if winner >= 0:
        winning = origins.at_position(winner)
        explanation["winner"] = origins.describe(*winning)
        if winning[1]["prefix"] != row["prefix"]:
            explanation |= similarity_of(origins, (group, row), winning)
    if reason == Reason.REMOVED:
        explanation |= removal_of(origins, group, row)
    if original := original_digest(origins, group, row):
        explanation["original_digest"] = original
    if reason == Reason.REJECTED:
        explanation |= _rejection(origins, group, row)
    return explanation


def _places(origins: Origins, group: int, row: np.void, holdout: bool) -> Iterator[dict[str, Any]]:
    store = origins.store
    own = origins.groups[group].group
    digests = row["digest"].reshape(1, 4)
    copies = np.arange(1 if holdout else copies_of(digests, own.weight)[0])
    outputs = origins.snapshot.outputs
    dates = [drop.date for drop in origins.snapshot.drops]
    output = outputs[0] if len(outputs) == 1 else outputs[dates.index(own.drop)]
    partition_set = store.load(output.partitions, PartitionSet)
    token_set = store.load(output.tokens, TokenSet)
    for key in shuffle_keys(partition_set.seed, digests, copies):
        for number, partition in enumerate(partition_set.partitions):
            reader = PageReader(store, partition.keys)
            for page in reader.pages_around(key, key) if partition.holdout == holdout else ():
                keys = reader.read(page, page + 1).view(KEY)
                for index in np.flatnonzero((keys["key"] == key) & (keys["tie"] == digests[0, 1])).tolist():
                    tokens = token_set.file_of(number)
                    lengths = PageReader(store, tokens.lengths).read(page, page + 1).view("<u4")
                    ids = PageReader(store, tokens.file)
                    before = (ids.offset(page + 1) - ids.offset(1)) // np.dtype(token_set.dtype).itemsize
                    yield {
                        "partition": store.url(partition.file.path),
                        "line": reader.offset(page) // KEY.itemsize + index + 1,
                        "token_file": store.url(tokens.file.path),
                        "offset": before + int(lengths[:index].sum()),
                        "tokens": int(lengths[index]),
                    }


def _rejection(origins: Origins, group: int, row: np.void) -> dict[str, str]:
    scan = origins.scan(group)
    assert scan.rejected_file
    with origins.store.open_file(scan.rejected_file) as file:
        records = map(msgspec.json.decode, file)
        record = next(
            each for each in records if (each["file"], each["line"]) == (scan.part_name(row["file"]), row["line"])
        )
    return {"reason": record["reason"], "kept_aside_in": origins.store.url(scan.rejected_file.path)}

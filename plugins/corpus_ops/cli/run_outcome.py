"""What a run did, in the words that the command line, the task logs and the report tab share."""

from collections.abc import Iterator
from typing import Any

from corpus_ops.basics.names import LATEST
from corpus_ops.cli.output import snapshot_fields

_MOST_DROPS = 4


def headline(summary: dict[str, Any], *, timed: bool = False) -> str:
    name = f"{summary['corpus']}:{summary['tag']}"
    if summary["snapshot"] is None:
        return "Nothing to do: there is no drop to take in, and none was taken in before."
    if summary["moved"]:
        took = f" in {sum(summary['seconds'].values()):.1f} s" if timed else ""
        return f"Published {name}{took}: snapshot {summary['snapshot_id']}"
    if summary["taken_drops"]:
        return f"Nothing to publish: {name} already holds snapshot {summary['snapshot_id']}"
    return f"Nothing new: {name} stays at snapshot {summary['snapshot_id']}"


def outcome_fields(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """What the run changed, and then what its snapshot holds."""
    if summary["snapshot"] is None:
        return
    yield "tag", _tag_text(summary)
    if summary["published_before"]:
        yield "earlier", f"before it was cleared, this run published snapshot {summary['published_before']}"
    # A run that was cleared no longer knows what it took in at first. Its changes tell it.
    if summary["taken_drops"] or not summary["moved"]:
        yield "took in", drops_text(summary["taken_drops"]) or "no new or changed drop"
    if summary["moved"]:
        yield "changes", _changes_text(summary["changes"])
    for name, text in snapshot_fields(summary):
        yield name, f"{_tokenizer_state(summary)}: {text}" if name == "tokenizer" else text


def _tag_text(summary: dict[str, Any]) -> str:
    own = f"{summary['tag']} {'moved to this snapshot' if summary['moved'] else 'did not move'}"
    return own if summary["tag"] == LATEST else f"{own}; {LATEST} did not move"


def _changes_text(changes: dict[str, Any] | None) -> str:
    if changes is None:
        return "there is no earlier snapshot to compare with"
    lines = [
        f"{changes['documents']:+,} documents and {changes['tokens']:+,} tokens "
        f"against snapshot {changes['since']} of {changes['since_tag']}"
    ]
    lines += [
        f"{how} {drops_text(drops)}" for how in ("added", "changed", "removed") if (drops := changes[f"drops_{how}"])
    ]
    if changes["settings"]:
        lines.append(f"other settings: {', '.join(changes['settings'])}")
    return "\n".join(lines)


def _tokenizer_state(summary: dict[str, Any]) -> str:
    changes = summary["changes"]
    return "new" if summary["moved"] and (changes is None or changes["new_tokenizer"]) else "unchanged"


def drops_text(drops: list[str]) -> str:
    names = [drop or "undated" for drop in drops]
    return ", ".join(names) if len(names) <= _MOST_DROPS else f"{len(names):,} drops, from {names[0]} to {names[-1]}"

"""Pieces of the messages that users read."""

_SHOWN_ITEMS = 3


def drop_label(drop: str) -> str:
    return f"drop {drop}" if drop else "the undated drop"


def some_of(items: list[str], separator: str = ", ") -> str:
    more = f" and {len(items) - _SHOWN_ITEMS:,} more" if len(items) > _SHOWN_ITEMS else ""
    return separator.join(items[:_SHOWN_ITEMS]) + more

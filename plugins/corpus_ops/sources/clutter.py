"""The rules for clutter lie in `formats`, where the reader of archives needs them too."""

from corpus_ops.formats.clutter import clutter_reason

__all__ = ["clutter_reason"]

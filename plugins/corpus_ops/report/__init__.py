"""The HTML report of a snapshot."""

from corpus_ops.report.page import render_report

__all__ = ["render_report"]

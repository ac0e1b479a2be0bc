"""C4's rules, which remove lines as well as documents."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from corpus_ops.steps.contract import Measure, Measures
from corpus_ops.steps.inputs import Loaded
from corpus_ops.steps.quality import limits
from corpus_ops.steps.rule_sets import rule_set

if TYPE_CHECKING:
    from corpus_ops.steps.candidates import Candidates


_USUAL = limits.LineOptions()
_Count = Annotated[int, Meta(ge=0, le=1 << 30)]


class C4(rule_set(limits.C4), frozen=True, kw_only=True):  # type: ignore[misc,call-arg]
    rewrites = True

    max_word_length: _Count = _USUAL.max_word_length
    min_words_per_line: _Count = _USUAL.min_words_per_line
    remove_citations: bool = _USUAL.remove_citations
    remove_unpunctuated_lines: bool = _USUAL.remove_unpunctuated_lines
    remove_javascript_lines: bool = _USUAL.remove_javascript_lines
    remove_policy_lines: bool = _USUAL.remove_policy_lines

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        from corpus_ops.steps.quality.line_filter import rewrite

        options = limits.LineOptions(**{name: getattr(self, name) for name in limits.LineOptions._fields})

        def measure(documents: "Candidates") -> Measures:
            text, values = rewrite(documents.text, options)
            return Measures(values, text=text)

        return measure


STEP = C4

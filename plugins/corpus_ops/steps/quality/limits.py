"""The rules of each rule set in their published order, with FineWeb's limits. The first that fails is the reason."""

from typing import Any, Literal, NamedTuple


class Limit(NamedTuple):
    setting: str
    column: str  # among the COLUMNS of the rule set's kernel
    bound: Literal["least", "most"]
    default: float
    measures: str

    def fails(self, value: Any, limit: float) -> Any:
        """For one value or an array of them. A value exactly at its limit passes."""
        return value < limit if self.bound == "least" else value > limit


def _least(column: str, default: float, measures: str) -> Limit:
    return Limit(f"min_{column}", column, "least", default, measures)


def _most(column: str, default: float, measures: str) -> Limit:
    return Limit(f"max_{column}", column, "most", default, measures)


GOPHER_REPETITION = (
    _least("characters", 1, "number of characters"),
    _most("duplicate_paragraphs", 0.30, "share of paragraphs that repeat an earlier one"),
    _most("duplicate_paragraph_characters", 0.20, "share of characters in repeated paragraphs"),
    _most("duplicate_lines", 0.30, "share of lines that repeat an earlier one"),
    _most("duplicate_line_characters", 0.20, "share of characters in repeated lines"),
    *(
        _most(f"top_{n}_gram", limit, f"share of characters in the commonest run of {n} words")
        for n, limit in {2: 0.20, 3: 0.18, 4: 0.16}.items()
    ),
    *(
        _most(f"duplicate_{n}_grams", limit, f"share of characters in repeated runs of {n} words")
        for n, limit in {5: 0.15, 6: 0.14, 7: 0.13, 8: 0.12, 9: 0.11, 10: 0.10}.items()
    ),
)

GOPHER_QUALITY = (
    _least("words", 50, "number of words"),
    _most("words", 100_000, "number of words"),
    _least("mean_word_length", 3.0, "mean length of a word"),
    _most("mean_word_length", 10.0, "mean length of a word"),
    _most("hashes_per_word", 0.1, "number of # signs per word"),
    _most("ellipses_per_word", 0.1, "number of ellipses per word"),
    _most("bullet_lines", 0.9, "share of lines that start with a bullet"),
    _most("ellipsis_lines", 0.3, "share of lines that end in an ellipsis"),
    _least("words_with_letters", 0.8, "share of words and marks that hold a letter"),
    _least("stop_words", 2, "number of different stop words"),
)
STOP_WORDS = ("the", "be", "to", "of", "and", "that", "have", "with")

C4 = (
    _most("lorem_ipsum_lines", 0, 'number of lines with "lorem ipsum"'),
    _most("curly_bracket_lines", 0, "number of lines with a curly bracket"),
    _least("sentences", 5, "number of sentences"),
)


class LineOptions(NamedTuple):
    """Which lines C4's rules remove or edit."""

    max_word_length: int = 1000
    remove_citations: bool = True
    remove_unpunctuated_lines: bool = False  # C4 itself does, and FineWeb does not
    min_words_per_line: int = 3
    remove_javascript_lines: bool = True
    remove_policy_lines: bool = True


FINEWEB = (
    _least("punctuated_lines", 0.12, "share of lines that end a sentence"),
    _most("short_lines", 0.67, "share of lines that are short"),
    _most("duplicate_line_characters", 0.01, "share of characters in repeated lines"),
    _most("line_feeds_per_word", 0.3, "number of line feeds per word"),
)
SHORT_LINE_LENGTH = 30

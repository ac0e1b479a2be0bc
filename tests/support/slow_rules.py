"""The four rule sets written the obvious way: the oracle of the kernels. Each gives a dict of its measured values."""

import re
import string
import unicodedata
from collections import Counter

import regex

SPACE = r"\s\x1c-\x1f"
ALPHANUMERIC = r"[\p{L}\p{N}\p{M}]"
MARK = r"(?:(?![-/@\\|^~+¶•])[\p{P}\p{Sc}\p{So}<=>`])"
SOLID = rf"(?:(?!{MARK})[^{SPACE}])"
SEPARATOR = rf"(?:(?<={ALPHANUMERIC})(?:--|[-–—,:/=<>~])(?=\p{{L}})|(?<=\d)-(?=\d))"
APOSTROPHE = rf"(?:(?<={ALPHANUMERIC})['’](?=\p{{L}}))"
INNER_MARK = rf"(?:(?!{SEPARATOR}|{APOSTROPHE}|\.\.|…|://){MARK})"
REST_OF_URL = rf"(?=://)[^{SPACE}]*{SOLID}"
CORE = rf"(?:{REST_OF_URL}|(?!{SEPARATOR}){SOLID})"
BODY = rf"{CORE}(?:{INNER_MARK}{{0,3}}{CORE})*"
WORD = regex.compile(rf"{SEPARATOR}|\.\.+|(?:{APOSTROPHE}|\.)?{BODY}|[^{SPACE}]")
SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}")
BETWEEN_SENTENCES = regex.compile(rf"""\p{{Sentence_Terminal}}["'\p{{Pe}}\p{{Pf}}]*[{SPACE}]+(?=[^{SPACE}])""")
POLICIES = ("terms of use", "privacy policy", "cookie policy", "uses cookies", "use of cookies", "use cookies")


def split_words(text):
    return WORD.findall(text)


def share(part, whole):
    return part / whole if whole else 0.0


def repeats(pieces):
    return [piece for index, piece in enumerate(pieces) if piece in pieces[:index]]


def top_characters(words, n):
    grams = Counter(" ".join(words[at : at + n]) for at in range(len(words) - n + 1))
    return sum(len(gram) * copies for gram, copies in grams.most_common(1))


def repeated_characters(words, n):
    seen, characters, at = set(), 0, 0
    while at + n <= len(words):
        gram = tuple(words[at : at + n])
        if gram in seen:
            characters += len("".join(gram))
            at += n
        else:
            seen.add(gram)
            at += 1
    return characters


def gopher_repetition(text):
    text = text.replace("\r\n", "\n")
    words = split_words(text)
    paragraphs, lines = re.split("\n\n+", text.strip()), re.split("\n+", text)
    return {
        "characters": len(text),
        "duplicate_paragraphs": share(len(repeats(paragraphs)), len(paragraphs)),
        "duplicate_paragraph_characters": share(len("".join(repeats(paragraphs))), len(text)),
        "duplicate_lines": share(len(repeats(lines)), len(lines)),
        "duplicate_line_characters": share(len("".join(repeats(lines))), len(text)),
        **{f"top_{n}_gram": share(top_characters(words, n), len(text)) for n in range(2, 5)},
        **{f"duplicate_{n}_grams": share(repeated_characters(words, n), len(text)) for n in range(5, 11)},
    }


def is_punctuation(character):
    return character in string.punctuation or unicodedata.category(character).startswith(("P", "Cc"))


def gopher_quality(text, stop_words):
    words = split_words(text)
    real_words = [word for word in words if not all(map(is_punctuation, word))]
    lines = [line.strip() for line in text.splitlines()]
    return {
        "words": len(real_words),
        "mean_word_length": share(len("".join(real_words)), len(real_words)),
        "hashes_per_word": share(text.count("#"), len(words)),
        "ellipses_per_word": share(text.count("...") + text.count("…"), len(words)),
        "bullet_lines": share(sum(line.startswith(("•", "-")) for line in lines), len(lines)),
        "ellipsis_lines": share(sum(line.endswith(("...", "…")) for line in lines), len(lines)),
        "words_with_letters": share(sum(any(map(str.isalpha, word)) for word in words), len(words)),
        "stop_words": len(set(stop_words) & set(words)),
    }


def c4(text, options):
    """The new text, and the values."""
    kept, values = [], {"lorem_ipsum_lines": 0, "curly_bracket_lines": 0, "sentences": 0}
    for line in map(str.strip, text.splitlines()):
        words = line.split()
        if len(words) < options.min_words_per_line or any(len(word) > options.max_word_length for word in words):
            continue
        if options.remove_citations:
            line = re.sub(r"\[(\d*|edit|citation needed)]", "", line)
        if options.remove_unpunctuated_lines and (not line.endswith(tuple(".?!\"'")) or line.endswith("...")):
            continue
        lower = line.encode().lower().decode()
        values["lorem_ipsum_lines"] += "lorem ipsum" in lower
        if options.remove_javascript_lines and "javascript" in lower:
            continue
        values["curly_bracket_lines"] += "{" in line
        if options.remove_policy_lines and any(policy in lower for policy in POLICIES):
            continue
        values["sentences"] += 1 + len(BETWEEN_SENTENCES.findall(line))
        kept.append(line)
    return "\n".join(kept).strip(), values


def fineweb(text, short_line_length):
    text = text.replace("\r\n", "\n")
    lines = [line for line in text.split("\n") if line.strip()]
    return {
        "punctuated_lines": share(sum(bool(SENTENCE_END.match(line[-1])) for line in lines), len(lines)),
        "short_lines": share(sum(len(line) <= short_line_length for line in lines), len(lines)),
        "duplicate_line_characters": share(len("".join(repeats(lines))), len(text.replace("\n", ""))),
        "line_feeds_per_word": share(text.count("\n"), len(split_words(text))),
    }

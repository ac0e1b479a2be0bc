"""Finds API keys and tokens of well-known shapes. Each is a long run of letters, digits, `_` and `-`."""

from typing import Any

import numpy as np

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load
from corpus_ops.jit.searching import after_word, bytes_of, rows_of
from corpus_ops.steps.masking.finders import ALPHANUMERIC, BASE64, DIGITS, DOT, IDENTIFIER, UPPER, alphabet, note, skip

# By prefix: the least characters after it, and the least letters and digits in a row among them, which names lack.
_SHAPES = {
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), (30, 30)),  # GitHub
    "github_pat_": (40, 20),
    "glpat-": (20, 0),  # GitLab
    **dict.fromkeys(("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"), (20, 10)),  # Slack
    **dict.fromkeys(("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), (16, 16)),  # Stripe
    "sk-": (32, 20),  # OpenAI, Anthropic and others
    "AIza": (35, 0),  # Google
    "GOCSPX-": (28, 0),
    "hf_": (30, 30),  # Hugging Face
    "npm_": (36, 36),
    "pypi-AgE": (50, 0),
    "dop_v1_": (64, 64),  # DigitalOcean
    "shpat_": (32, 32),  # Shopify
}
_PREFIXES, _LENGTHS = rows_of(*_SHAPES), np.array(list(_SHAPES.values()))
_AWS_ID, _AWS_TEMPORARY_ID, _AWS_ID_LENGTH = bytes_of("AKIA"), bytes_of("ASIA"), 20
_AWS_SECRET_NAME, _AWS_SECRET_LENGTH = bytes_of("aws_secret_access_key"), 40
_JSON_OBJECT = bytes_of("eyJ")  # '{"' in Base64, with which the first two parts of a JSON Web Token start
_SHORTEST_RUN = 20
_IN_KEYS, _IN_AWS_IDS, _ASSIGNMENT = IDENTIFIER | alphabet("-"), UPPER | DIGITS, alphabet(" \t=:\"'")


@kernel
def find(data: Any, spans: Any) -> int:
    count = 0
    at = np.int64(0)
    while at + _SHORTEST_RUN < len(data):
        # Looking back from where the shortest run would end passes over most bytes of prose.
        start = at + _SHORTEST_RUN
        while start > at and load(_IN_KEYS, load(data, start - 1)):
            start -= 1
        if start > at:
            at = start
            continue
        at = skip(data, start, _IN_KEYS)
        key_start, key_stop = _key_in(data, start, at)
        if key_stop != 0:
            count = note(spans, count, key_start, key_stop)
            at = key_stop
    return count


@helper
def _key_in(data: Any, start: int, stop: int) -> tuple[int, int]:
    """The range of the key that this run is, starts or names. It stops at 0 if there is none."""
    if after_word(data, start, stop, _AWS_ID, False) or after_word(data, start, stop, _AWS_TEMPORARY_ID, False):
        return start, stop if skip(data, start, _IN_AWS_IDS) == stop == start + _AWS_ID_LENGTH else 0
    if after_word(data, start, stop, _AWS_SECRET_NAME, True) == stop:
        secret = skip(data, stop, _ASSIGNMENT)
        after = secret
        while after - secret <= _AWS_SECRET_LENGTH and BASE64[data[after]]:
            after += 1
        return secret, after if after - secret == _AWS_SECRET_LENGTH else 0
    if after_word(data, start, stop, _JSON_OBJECT, False):
        return start, _web_token_stop(data, stop)
    for row in range(len(_PREFIXES)):
        rest = after_word(data, start, stop, _PREFIXES[row], False)
        if rest != 0 and stop - rest >= _LENGTHS[row, 0] and _longest_stretch(data, rest, stop) >= _LENGTHS[row, 1]:
            return start, stop
    return start, 0


@helper
def _web_token_stop(data: Any, after_header: int) -> int:
    if data[after_header] != DOT or not after_word(data, after_header + 1, len(data), _JSON_OBJECT, False):
        return 0
    after_claims = skip(data, after_header + 1, _IN_KEYS)
    return skip(data, after_claims + 1, _IN_KEYS) if data[after_claims] == DOT else 0


@helper
def _longest_stretch(data: Any, at: int, stop: int) -> int:
    longest = 0
    while at < stop:
        after = skip(data, at, ALPHANUMERIC)
        longest = max(longest, after - at)
        at = after + 1
    return longest

"""Tells apart files whose addresses are shown alike, because what differs may be a secret."""

import re
from urllib.parse import unquote

from corpus_ops.basics.redaction import fingerprint, hidden_query, is_http, redact, without_user_info

# The parts of a signed address. They are renewed, while the file stays the same.
_SIGNATURE = re.compile(
    r"x-(amz|goog|oss|ms)-.*|response-.*|q-.*|hdn[et][as]s?|sig|exp|policy|nonce"
    r"|.*(signature|expir|hmac|key-pair|access(key)?id).*",
    re.IGNORECASE,
)
_BESIDE_SIG = re.compile(r"s[eiprstv]|s[dr][dt]|sip|spr|ses|ss|sk(oid|tid|[estv])", re.IGNORECASE)  # Azure's
_LOGIN = re.compile(r"jwt|pwd?|pass|sas|.*(auth|token|secret|passw|credential|(api|access)[-_]?key).*", re.IGNORECASE)


def variant_of(uri: str, *, from_list: bool) -> str:
    """A fingerprint of what is hidden of `uri` and could choose the file, or "" if there is no such part.

    A login that the user wrote into the recipe chooses nothing. In a list of addresses, it may.
    """
    if not is_http(uri):
        return "" if redact(uri) in (uri, without_user_info(uri)) else fingerprint(uri)
    hidden = {pair: unquote(pair.partition("=")[0]) for pair in hidden_query(uri)}
    ignored = [_SIGNATURE]
    if "sig" in hidden.values():
        ignored.append(_BESIDE_SIG)
    if not from_list:
        ignored.append(_LOGIN)
    telling = [pair for pair, key in hidden.items() if not any(pattern.fullmatch(key) for pattern in ignored)]
    if from_list and without_user_info(uri) != uri:
        telling.append(re.split("[:@]", uri.partition("://")[2])[0])
    return fingerprint("&".join(sorted(telling))) if telling else ""


def address_of(uri: str, variant: str) -> str:
    """What identifies a file, in a form that may be shown and stored."""
    return f"{redact(uri)}#{variant}" if variant else redact(uri)

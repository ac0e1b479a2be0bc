"""What a web server's refusals and a connection's errors mean."""

import re
import ssl
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from http.client import responses

from urllib3 import exceptions

from corpus_ops.basics.redaction import scrub
from corpus_ops.errors import CorpusError, InputError, SettingsError
from corpus_ops.sources.transfer import Interrupted, Missing, Patience

_PASSING_STATUSES = (408, 425, 429)
_LONGEST_MESSAGE = 500


def refusal(status: int, headers: Mapping[str, str]) -> CorpusError:
    cause = f"the server answers {status} {responses.get(status, '')}".strip()
    if status in (404, 410):
        return Missing(cause)
    if status in _PASSING_STATUSES or status >= 500:
        return Interrupted(cause, _asked_pause(status, headers))
    if status not in (401, 403):
        return InputError(cause)
    message = re.sub(r"[^ -~]", "?", scrub(headers.get("X-Error-Message", "")))[:_LONGEST_MESSAGE]
    if not message:
        return InputError(f"{cause}: check the source's conn_id, or whether its signature has expired")
    # On the Hub this holds for every file of the data set, so it must end the download and not just fail a drop.
    is_gated = headers.get("X-Error-Code") == "GatedRepo" or re.search(r"\b(gated|restricted)\b", message)
    if is_gated:
        return SettingsError(f"{cause}: {message} (the token comes from the source's conn_id, or HF_TOKEN)")
    return InputError(f"{cause}: {message}")


def _asked_pause(status: int, headers: Mapping[str, str]) -> float:
    if asked := headers.get("Retry-After", "").strip():
        now = timestamp(headers.get("Date")) or time.time()
        return float(asked) if asked.isdecimal() else (timestamp(asked) or now) - now
    # `RateLimit: "resolvers";r=0;t=30` says that no request remains for 30 s. It may list several limits.
    limits = [dict(re.findall(r";\s*([rt])=(\d+)", limit)) for limit in headers.get("RateLimit", "").split(",")]
    reached = [limit for limit in limits if limit.get("r") == "0"]
    if not reached and status == 429:
        reached = limits
    return max((float(limit.get("t", 0)) for limit in reached), default=0)


def connection_fault(error: Exception, patience: Patience) -> CorpusError:
    reason = error.args[0] if error.args else None
    if isinstance(reason, ssl.SSLCertVerificationError):
        return InputError(f"the server's certificate is not trusted ({reason.verify_message}); see SSL_CERT_FILE")
    if isinstance(error, exceptions.NewConnectionError):
        return Interrupted(f"cannot connect: {scrub(error.__cause__ or error)}")
    if isinstance(error, exceptions.TimeoutError):
        return Interrupted(f"the server sent nothing for {patience.stall:g} s")
    return Interrupted(f"the connection broke: {scrub(error.args[-1] if error.args else error)}")


def timestamp(http_date: str | None) -> float | None:
    parsed = parsedate_tz(http_date)
    return mktime_tz(parsed) if parsed and parsed[0] <= 9999 else None

"""What each of S3's answers and botocore's errors means, for sources and the store alike."""

import os

import urllib3
from botocore import exceptions

from corpus_ops.basics.redaction import scrub
from corpus_ops.errors import CorpusError, InputError, SettingsError
from corpus_ops.sources.transfer import Busy, Interrupted, Missing


class Refused(InputError):
    """S3 will not do what was asked, however often it is asked."""


class ConditionFailed(Refused):
    """If-Match or If-None-Match does not hold."""


class BeyondEnd(Refused):
    """The range starts after the object's end."""


class Unsupported(Refused):
    """An S3-compatible store lacks the operation, or one of its headers."""


class StaleCredentials(Interrupted):
    """The credentials have expired or could not be had. Looking them up again may help."""


_CHECK_KEYS = "check {setting} or the AWS_* variables"
_CHECK_RIGHTS = _CHECK_KEYS + " (a requester-pays bucket needs requester_pays=true in the connection)"
_RENEW = "the credentials have expired: " + _CHECK_KEYS

# By error code, or else by status: what is raised, and what the user is told.
_ANSWERS: dict[str | int, tuple[type[CorpusError], str]] = {
    "BadDigest": (Interrupted, ""),
    "ConditionalRequestConflict": (Interrupted, ""),
    "ExpiredToken": (StaleCredentials, _RENEW),
    "ExpiredTokenException": (StaleCredentials, _RENEW),
    "IDPCommunicationError": (StaleCredentials, ""),
    "IncompleteBody": (Interrupted, ""),
    "InvalidAccessKeyId": (Refused, _CHECK_KEYS),
    "InvalidObjectState": (Refused, "the object is archived, and must be restored first"),
    "NoSuchBucket": (Refused, "the bucket does not exist"),
    "NotImplemented": (Unsupported, ""),
    "OperationAborted": (Interrupted, ""),
    "RequestExpired": (StaleCredentials, _RENEW),
    "RequestTimeout": (Interrupted, ""),
    "RequestTimeTooSkewed": (Refused, "this machine's clock is wrong"),
    "SignatureDoesNotMatch": (Refused, _CHECK_KEYS),
    "SlowDown": (Busy, ""),
    "Throttling": (Busy, ""),
    "ThrottlingException": (Busy, ""),
    "TokenRefreshRequired": (StaleCredentials, _RENEW),
    "XAmzContentSHA256Mismatch": (Interrupted, ""),
    "400": (StaleCredentials, "the credentials may have expired"),  # the answer to a HEAD names no code
    401: (Refused, _CHECK_KEYS),
    403: (Refused, _CHECK_RIGHTS),
    404: (Missing, ""),
    408: (Interrupted, ""),
    412: (ConditionFailed, ""),
    416: (BeyondEnd, ""),
    429: (Busy, ""),
    501: (Unsupported, ""),
    503: (Busy, ""),
}


def fault_of(error: Exception, setting: str, secrets: list[str]) -> CorpusError:
    """`setting` is the recipe's key that names the connection."""
    if isinstance(error, exceptions.ClientError):
        return _answer_fault(error, setting)
    cause = scrub(error, *secrets) or type(error).__name__
    match error:
        case exceptions.NoCredentialsError():
            cause = f"no AWS credentials: set {setting} or the AWS_* variables (a public bucket: anon=true)"
            # The machine's role is asked for once, for a second, which fails now and then.
            may_have_role = os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "true"
            return StaleCredentials(cause) if may_have_role else Refused(cause)
        # A RuntimeError says that renewed credentials have expired too.
        case exceptions.CredentialRetrievalError() | exceptions.MetadataRetrievalError() | RuntimeError():
            return StaleCredentials(f"cannot get AWS credentials: {cause}")
        case exceptions.SSLError() if "CERTIFICATE_VERIFY_FAILED" in cause:
            return Refused(f"the server's certificate is not trusted; see `verify` in the connection ({cause})")
        case exceptions.IncompleteReadError() | exceptions.ResponseStreamingError() | urllib3.exceptions.HTTPError():
            return Interrupted(f"the transfer broke off: {cause}")
        case exceptions.ConnectionError() | exceptions.HTTPClientError():
            return Interrupted(cause)
        case exceptions.BotoCoreError() | ValueError() | TypeError():
            return SettingsError(cause)
    return Interrupted(cause)  # such as an answer that cannot be parsed


def key_fault(code: str, key: str) -> CorpusError:
    """The answer to `delete_objects` has the status 200, and a code for each key that stays."""
    usual = Refused if code == "AccessDenied" else Interrupted
    kind, _ = _ANSWERS.get(code, (usual, ""))
    return kind(f"S3 answers {code} when asked to remove {key}")


def _answer_fault(error: exceptions.ClientError, setting: str) -> CorpusError:
    code = error.response.get("Error", {}).get("Code", "")
    metadata = error.response.get("ResponseMetadata", {})
    status = metadata.get("HTTPStatusCode", 0)
    usual = Interrupted if status >= 500 else Refused
    kind, advice = _ANSWERS.get(code) or _ANSWERS.get(status) or (usual, "")
    service = "S3"
    if error.operation_name.startswith(("AssumeRole", "GetRoleCredentials")):
        service = "STS"
        if not issubclass(kind, Interrupted):
            kind = SettingsError
            advice = "the role cannot be assumed: check role_arn and the role's trust policy"
    cause = f"{service} answers {status} {code}".removesuffix(f" {status}").strip()  # its message may quote a key
    if advice:
        cause += ": " + advice.format(setting=setting)
    if issubclass(kind, Interrupted):
        wait = metadata.get("HTTPHeaders", {}).get("retry-after", "")
        return kind(cause, float(wait) if wait.isdecimal() else 0)
    return kind(cause)

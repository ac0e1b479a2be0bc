"""What an `aws` connection can say, and credentials that fail or expire. Every service is a stand-in on loopback."""

import io
import json
import time
from urllib.parse import parse_qs, quote

import pytest

from corpus_ops.errors import InputError, SettingsError, TransientError
from corpus_ops.recipe import Source
from corpus_ops.sources.credentials import Credentials, credentials_from_environment, secrets_of
from corpus_ops.sources.fetching import fetch
from corpus_ops.sources.files import SourceFile
from corpus_ops.store.backends import open_backend
from support.http_server import Reply, http_server, self_signed
from support.sources import QUICK, contents_of

PATH = "/bucket/a.csv"
ROLE = "arn:aws:iam::123456789012:role/reader"


@pytest.fixture
def bucket(s3, site, monkeypatch, tmp_path):
    """A server that plays S3 for one object, and is the default endpoint of every service."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    site.put(PATH, b"content")
    return site


@pytest.fixture
def without_keys(bucket, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


def read_as_source(credentials=None):
    file = SourceFile("", "a.csv", f"s3:/{PATH}")
    target = io.BytesIO()
    fetch(file, Source(name="test", uri=file.uri), credentials, target, patience=QUICK)
    return target.getvalue()


def read_as_store(credentials=None):
    return open_backend("s3://bucket", credentials).read("a.csv")


both_readers = pytest.mark.parametrize("read", [read_as_source, read_as_store])


def error(status, code):
    return Reply(status, body=f"<Error><Code>{code}</Code></Error>".encode())


def keys_used(site):
    return [request.headers["Authorization"].split("Credential=")[1].split("/")[0] for request in site.requests]


def role_keys(key):
    fields = f"<AccessKeyId>{key}</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>"
    result = f"<AssumeRoleResult><Credentials>{fields}</Credentials></AssumeRoleResult>"
    return Reply(200, body=f"<AssumeRoleResponse>{result}</AssumeRoleResponse>".encode())


def from_uri(monkeypatch, query):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", f"aws://key:secret@?{query}")
    return credentials_from_environment("lake")


@both_readers
def test_the_endpoint_for_s3_wins_over_the_general_one(read, bucket, other_site, monkeypatch):
    other_site.put(PATH, b"elsewhere")
    services = {"s3": {"endpoint_url": other_site.url, "bucket_name": "unused"}, "glue": {}}
    assert read(Credentials("aws", extra={"endpoint_url": bucket.url, "service_config": services})) == b"elsewhere"
    assert read(from_uri(monkeypatch, f"service_config={quote(json.dumps(services))}")) == b"elsewhere"
    assert not bucket.requests


def test_a_bucket_in_another_region_is_followed_there(bucket):
    bucket.misbehave(PATH, Reply(301, headers={"x-amz-bucket-region": "eu-west-1"}))
    assert read_as_source() == b"content"
    assert "/eu-west-1/s3/" in bucket.requests[-1].headers["Authorization"]


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_verify_is_a_switch_or_a_path(bucket, tmp_path, monkeypatch):
    tls, certificate = self_signed(tmp_path)
    with http_server(tls) as secure:
        secure.put(PATH, b"secure")
        for verify in ("false", "False", certificate):
            credentials = from_uri(monkeypatch, f"endpoint_url={secure.url}&verify={verify}")
            assert read_as_source(credentials) == b"secure"
            assert str(verify) not in secrets_of(credentials)
        with pytest.raises(InputError, match="certificate is not trusted"):
            read_as_source(from_uri(monkeypatch, f"endpoint_url={secure.url}&verify=true"))


@pytest.mark.parametrize("extra", [{"requester_pays": "true"}, {"service_config": {"s3": {"requester_pays": True}}}])
def test_every_request_says_that_the_requester_pays(s3, extra):
    credentials = Credentials("aws", extra=extra)
    root = s3.new_bucket()
    s3.requests.clear()
    store = open_backend(root, credentials)
    store.require_safe_writes()
    store.write("in/a.csv", bytes(17 << 20))
    store.write("in/a.csv", b"x")
    assert contents_of(f"{root}/in", credentials=credentials) == [b"x"]
    store.delete(["in/a.csv"])
    assert store.unfinished_uploads(["in"]) == []
    assert {request.get("HTTP_X_AMZ_REQUEST_PAYER") for request in s3.requests} == {"requester"}


@pytest.mark.parametrize(("code", "advice"), [("AccessDenied", "requester_pays"), ("InvalidObjectState", "archived")])
def test_a_refusal_comes_at_once_with_its_likely_cause(bucket, code, advice):
    bucket.usual = error(403, code)
    with pytest.raises(InputError, match=f"{code}.*{advice}"):
        read_as_source()
    with pytest.raises(SettingsError, match=f"{code}.*{advice}"):
        read_as_store()
    assert bucket.statuses == [403, 403]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"service_config": "{"}, "extra is not valid"),
        ({"requester_pays": "perhaps"}, "requester_pays"),
        ({"config_kwargs": {"nonsense": 1}}, "nonsense"),
        ({"profile_name": "absent"}, "profile"),
        ({"role_arn": ROLE, "assume_role_method": "assume_role_with_saml"}, "assume_role_with_saml"),
    ],
)
def test_a_wrong_connection_is_named_before_any_request(bucket, extra, message):
    with pytest.raises(SettingsError, match=message):
        read_as_source(Credentials("aws", extra=extra))
    assert not bucket.requests


@both_readers
def test_a_role_is_assumed_once_and_again_when_its_token_has_expired(read, bucket, other_site):
    extra = {"role_arn": ROLE, "assume_role_kwargs": {"ExternalId": "ours"}}
    credentials = Credentials("aws", extra=extra | {"service_config": {"sts": {"endpoint_url": other_site.url}}})
    other_site.misbehave("/", Reply(503), role_keys("first"), role_keys("second"))
    bucket.misbehave(PATH, Reply(), Reply(), error(400, "ExpiredToken"))
    assert [read(credentials) for _ in range(3)] == [b"content"] * 3
    assert keys_used(bucket) == ["first", "first", "first", "second"]
    asked = parse_qs(other_site.requests[-1].body.decode())
    assert (asked["RoleArn"], asked["ExternalId"], keys_used(other_site)[-1]) == ([ROLE], ["ours"], "testing")


def test_a_role_is_renewed_before_it_expires(bucket, monkeypatch):
    credentials = Credentials("aws", extra={"role_arn": ROLE, "endpoint_url": bucket.url})
    bucket.misbehave("/", role_keys("first"), role_keys("second"))
    read_as_source(credentials)
    monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + 3000)
    read_as_source(credentials)
    assert keys_used(bucket) == ["testing", "first", "testing", "second"]


def test_a_role_that_is_denied_is_named(bucket):
    bucket.usual = Reply(403, body=b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
    with pytest.raises(SettingsError, match=r"STS answers 403 AccessDenied: .*role_arn"):
        read_as_source(Credentials("aws", extra={"role_arn": ROLE}))
    assert bucket.statuses == [403]


@both_readers
def test_a_credential_process_is_run_again_after_it_fails_or_its_keys_expire(read, bucket, without_keys, tmp_path):
    (tmp_path / "keys.sh").write_text(
        f"""echo >> {tmp_path}/runs; count=$(grep -c '' {tmp_path}/runs); test $count -gt 1 &&
        echo '{{"Version": 1, "AccessKeyId": "key'$count'", "SecretAccessKey": "secret"}}'"""
    )
    (tmp_path / "config").write_text(f"[default]\ncredential_process = sh {tmp_path}/keys.sh")
    bucket.misbehave(PATH, error(400, "ExpiredToken"))
    assert (read(), read()) == (b"content", b"content")
    assert keys_used(bucket) == ["key2", "key3", "key3"]


def test_a_machines_role_that_was_not_to_be_had_is_asked_for_again(bucket, without_keys, other_site, monkeypatch):
    with pytest.raises(InputError, match="no AWS credentials: set conn_id"):
        read_as_source()
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", other_site.url)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
    with pytest.raises(TransientError, match="no AWS credentials"):
        read_as_source()
    roles = "/latest/meta-data/iam/security-credentials/"
    keys = {"AccessKeyId": "machine", "SecretAccessKey": "s", "Token": "t", "Expiration": "2999-01-01T00:00:00Z"}
    other_site.put(roles, b"worker")
    other_site.put(f"{roles}worker", json.dumps(keys).encode())
    other_site.misbehave(roles, Reply(503))
    assert read_as_store() == b"content" and keys_used(bucket) == ["machine"]

import json
import logging
import traceback

import pytest

from corpus_ops.basics.redaction import redact, scrub
from corpus_ops.errors import CorpusError, SettingsError
from corpus_ops.sources.credentials import Credentials, credentials_from_environment
from support.http_server import Reply, http_server
from support.sources import CONTENT, contents_of, download, listed

SECRET = "hunter2"


@pytest.mark.parametrize(
    "uri",
    [
        "https://me:{}@host/a.csv",
        "https://{}@host/a.csv",
        "https://me:a/b#c?{}@host/a.csv",
        "https://me@example.org:x@{}@host/a.csv",
        "s3://key:a/{}@bucket/a.csv",
        "https://host/a.csv#{}",
        "https://host/a.csv?X-Amz-Credential={0}&X-Amz-Date={0}&X-Amz-Signature={0}",
        "https://host/a.csv?Expires={0}&Policy={0}&Signature={0}&Key-Pair-Id={0}",
        "https://host/a.csv?sv={0}&se={0}&sp=r&skoid={0}&sig={0}",
        "https://host/a.csv?api_key={0}&access_token={0}",
        "abfs://box/a.csv?sig={}",
    ],
)
def test_a_renewed_secret_leaves_the_address_alone(uri):
    assert redact(uri.format(SECRET)) == redact(uri.format("renewed"))
    assert redact(uri.format(SECRET)).endswith(("://host/a.csv", "://bucket/a.csv", "://box/a.csv"))


def test_unknown_values_are_hidden_but_told_apart():
    queries = ["id=1", "id=2", f"k={SECRET}", "k=other", SECRET, f"{SECRET}==", "key=a.csv", "key=b.csv"]
    public = [redact(f"https://host/get?{query}") for query in queries]
    assert len(set(public)) == len(queries)
    assert SECRET not in " ".join(public)
    assert [redact(uri) for uri in public] == public


@pytest.mark.parametrize(
    "uri", ["/in/a?b=c#d@e", "s3://b/part-?#.csv", "hf://datasets/a/b@v1/c", "http://[::1]:80/@a", "http://h:80/a@b"]
)
def test_what_is_no_secret_stays(uri):
    assert redact(uri) == uri


def test_scrub():
    message = f"GET /a?sig={SECRET} at 'https://me:{SECRET}@host/a' failed for swordfish. Why?"
    assert scrub(message, "swordfish", None) == "GET /a at 'https://host/a' failed for ***. Why?"


@pytest.mark.parametrize(
    "value",
    [
        "http://me:p%40ss@host:8443/https?X-Key=1",
        "http://me:p%40ss@host:8443/https?__extra__=%7B%22X-Key%22%3A%221%22%7D",
        json.dumps(
            {"conn_type": "http", "host": "host", "port": "8443", "schema": "https", "description": "ours"}
            | {"login": "me", "password": "p@ss", "extra": '{"X-Key": "1"}'}
        ),
    ],
)
def test_connections_from_the_environment(value, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_MY_SITE", value)
    credentials = credentials_from_environment("my_site")
    assert credentials == Credentials("http", "host", 8443, "https", "me", "p@ss", {"X-Key": "1"})
    assert "p@ss" not in f"{credentials} {credentials!r}"


@pytest.mark.parametrize("value", ["", SECRET, f'{{"password": "{SECRET}"', f"aws://key:{SECRET}/x@"])
def test_a_bad_connection_is_named_and_not_quoted(value, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_BAD", value)
    with pytest.raises(SettingsError, match="AIRFLOW_CONN_BAD") as caught:
        credentials_from_environment("bad")
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_credentials_follow_no_redirect_to_another_host(site, other_site):
    login = Credentials("http", login="me", password="pw", extra={"X-Api-Key": SECRET, "timeout": 5})
    site.authorization = "Basic bWU6cHc="
    site.misbehave("/a.csv", Reply(302, headers={"Location": "/b.csv"}))
    site.misbehave("/b.csv", Reply(307, headers={"Location": other_site.put("/c.csv", b"far")}))
    assert contents_of(f"{site.url}/a.csv", credentials=login) == [b"far"]
    assert [request.headers["X-Api-Key"] for request in site.requests] == [SECRET, SECRET]
    assert set(other_site.requests[0].headers) == {"Host", "User-Agent", "Accept-Encoding"}


def test_no_failure_shows_a_secret(site, s3, caplog):
    caplog.set_level(logging.DEBUG)
    with http_server() as closed:
        pass
    signed = f"/a.csv?X-Amz-Signature={SECRET}&k={SECRET}"
    url = site.url.replace("://", f"://me:{SECRET}@") + signed
    site.put("/a.csv", CONTENT)
    keys = Credentials("aws", login=SECRET, password=SECRET, extra={"aws_session_token": SECRET})
    failures = [
        (url, None, Reply(403, body=SECRET.encode())),
        (url, None, Reply(cut=10, headers={"No colon\r\nhere": "x"})),
        (url, None, Reply(302, headers={"Location": f"ftp://me:{SECRET}@127.0.0.1{signed}"})),
        (url, Credentials("http", extra={"X-Key": f"{SECRET}\nHost: x"}), Reply()),
        (closed.url + signed, None, Reply()),
        (f"http://me:{SECRET}/x@127.0.0.1/a.csv", None, Reply()),
        (f"s3://key:{SECRET}@bucket/a.csv", None, Reply()),
        ("s3://no-such-bucket/a.csv", keys, Reply()),
    ]
    shown = [repr(listed(url))]
    for uri, credentials, site.usual in failures:
        with pytest.raises(CorpusError) as caught:
            download(uri, credentials)
        assert caught.value.__context__ is None
        shown += traceback.format_exception(caught.value)
    shown += [record.getMessage() for record in caplog.records]
    assert SECRET not in "".join(shown)

import pytest

from support.http_server import http_server
from support.s3_server import s3_server


@pytest.fixture
def site():
    with http_server() as site:
        yield site


@pytest.fixture
def other_site():
    with http_server() as site:
        yield site


@pytest.fixture(scope="session")
def _running_s3():
    with s3_server() as s3:
        yield s3


@pytest.fixture
def s3(_running_s3, monkeypatch):
    for name, value in _running_s3.env.items():
        monkeypatch.setenv(name, value)
    return _running_s3

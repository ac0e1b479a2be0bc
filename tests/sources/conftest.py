import importlib

import pytest

from support.http_server import http_server
from support.hub_server import Hub
from support.s3_server import s3_server


@pytest.fixture
def site():
    with http_server() as site:
        yield site


@pytest.fixture
def other_site():
    with http_server() as site:
        yield site


@pytest.fixture
def hub(site, monkeypatch):
    importlib.import_module("huggingface_hub.constants")  # which would keep this endpoint for all later tests
    monkeypatch.setenv("HF_ENDPOINT", site.url)
    monkeypatch.setenv("HF_TOKEN", "hf_token")
    return Hub(site)


@pytest.fixture(scope="session")
def _running_s3():
    with s3_server() as s3:
        yield s3


@pytest.fixture
def s3(_running_s3, monkeypatch):
    for name, value in _running_s3.env.items():
        monkeypatch.setenv(name, value)
    return _running_s3

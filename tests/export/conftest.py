import pytest

from corpus_ops import run
from support.exports import mixed_recipe, write_sources
from support.s3_server import s3_server


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    write_sources(folder)
    return folder


@pytest.fixture(scope="session")
def by_format(sources):
    formats = "megatron", "datatrove", "llm.c"
    return {name: run(mixed_recipe(sources, tokens__format=name), tag=name) for name in formats}


@pytest.fixture(scope="session")
def snapshot(by_format):
    return by_format["megatron"]


@pytest.fixture
def s3(monkeypatch):
    with s3_server() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server

import pytest

from corpus_ops.formats.web.extractor_pool import end_idle_processes
from support.warcs import Watcher


@pytest.fixture
def watcher(tmp_path_factory, monkeypatch):
    yield Watcher(tmp_path_factory.mktemp("watcher"), monkeypatch)
    end_idle_processes()

"""Where a store's files lie: in a folder or in a bucket."""

from typing import TYPE_CHECKING

from corpus_ops.basics.addresses import is_url
from corpus_ops.store.backends.contract import Backend
from corpus_ops.store.backends.disk import DiskBackend

if TYPE_CHECKING:
    from corpus_ops.sources.credentials import Credentials


def open_backend(root: str, credentials: "Credentials | None" = None) -> Backend:
    if is_url(root):
        from corpus_ops.store.backends.bucket import S3Backend

        return S3Backend(root, credentials)
    return DiskBackend(root)

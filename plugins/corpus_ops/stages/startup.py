"""What a worker does before its first job."""

from corpus_ops.engine import Context
from corpus_ops.errors import SettingsError
from corpus_ops.store.store import Store


def load_kernels(context: Context) -> None:
    """Starting Numba takes most of a second, which can pass while files download."""
    from corpus_ops.formats.documents import Documents
    from corpus_ops.formats.partitions import encode_rows
    from corpus_ops.texts import Texts

    encode_rows(Documents(Texts.of([b"a"]), Texts.of([b"{}"])))


def check_store(store: Store, path: str, context: Context) -> None:
    """`path` was written by this run, so only the very same store has it."""
    if store.backend.size(path) is None:
        raise SettingsError(f"it does not see the files of {store.backend.root}; use S3 or a shared file system")

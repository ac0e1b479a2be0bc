"""What a worker does while it waits for its first job."""

from corpus_ops.engine import Context


def load_kernels(context: Context) -> None:
    """Starting Numba takes most of a second, which can pass while files download."""
    from corpus_ops.formats.documents import Documents
    from corpus_ops.formats.partitions import encode_rows
    from corpus_ops.texts import Texts

    encode_rows(Documents(Texts.of([b"a"]), Texts.of([b"{}"])))

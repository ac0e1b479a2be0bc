"""The token that some models expect before each document."""

from corpus_ops.basics.phrases import some_of
from corpus_ops.errors import SettingsError
from corpus_ops.store.outputs import TokenizerManifest
from corpus_ops.store.store import Store


def begin_id_of(store: Store, pinned: TokenizerManifest, token: str | None) -> int | None:
    if token is None:
        return None
    if token == pinned.end_token:
        raise SettingsError(f"the begin token must differ from the end token {token}, which already parts documents")
    from corpus_ops.tokenization import load_tokenizer

    special = load_tokenizer(store.read_file(pinned.file), store.url(pinned.file.path)).special_ids
    if token not in special:
        raise SettingsError(
            f"the begin token {token!r} is not among the tokenizer's special tokens ({some_of(list(special))}); "
            "a tokenizer that is trained here gets one from tokenizer.special_tokens"
        )
    return special[token]

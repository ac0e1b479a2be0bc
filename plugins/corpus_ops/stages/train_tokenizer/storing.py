"""Writes a tokenizer's artifact."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from corpus_ops.basics.redaction import redact
from corpus_ops.engine import Context
from corpus_ops.errors import SettingsError
from corpus_ops.recipe import TokenizerSettings
from corpus_ops.store import layout
from corpus_ops.store.outputs import TokenizerManifest
from corpus_ops.store.store import Store

if TYPE_CHECKING:
    from corpus_ops.tokenization.base import Tokenizer


@dataclass(frozen=True, kw_only=True)
class Training:
    artifact: str
    settings: TokenizerSettings
    drops: list[str]
    text_checksum: str
    could_learn_more: bool  # the sample is all the text there is, so later drops would enlarge it


def adopt(
    store: Store, artifact: str, settings: TokenizerSettings, pretrained: tuple[bytes, str] | None, context: Context
) -> None:
    """Store a tokenizer that has nothing to learn: the given file with its end token, or else the bytes."""
    from corpus_ops import tokenization

    tokenizer: Tokenizer
    if pretrained:
        content, end_token = pretrained
        tokenizer = tokenization.load_tokenizer(content, redact(settings.pretrained or ""))
    else:
        tokenizer = tokenization.BytesTokenizer(settings.special_tokens)
        content = tokenizer.to_json()
        end_token = settings.evident_end_token or ""
    store.commit(artifact, write_tokenizer(store, artifact, settings, tokenizer, content=content, end_token=end_token))


def write_tokenizer(
    store: Store, artifact: str, settings: TokenizerSettings, tokenizer: "Tokenizer", *, content: bytes, end_token: str
) -> TokenizerManifest:
    """Write its files, and return a manifest that says nothing of a sample yet."""
    pretrained = settings.pretrained and redact(settings.pretrained)
    end_id = tokenizer.token_id(end_token)
    if end_id is None:
        raise SettingsError(f"tokenizer.end_token {end_token!r} is not a token of {pretrained}")
    return TokenizerManifest(
        file=store.write_file(layout.tokenizer_file(artifact), content),
        spare=store.write_file(layout.index_file(artifact, 0, "spare"), content),
        kind="pretrained" if pretrained else settings.kind,
        pretrained=pretrained,
        vocab_size=tokenizer.vocab_size,
        end_token=end_token,
        end_id=end_id,
        sample_documents=0,
        sample_bytes=0,
        sample_drops=[],
    )

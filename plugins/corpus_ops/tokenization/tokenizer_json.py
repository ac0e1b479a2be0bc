"""Reads and writes the tokenizer.json of a byte-level BPE, the file of the `tokenizers` library."""

import operator
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from corpus_ops.errors import InputError

_CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SPLIT_PATTERNS = {
    "gpt2": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    "llama3": _CONTRACTION + "|" + _LEAD + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    "o200k": f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
}

# The file spells each byte as a visible character: its own where it has one, else the next from U+0100 on.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTE_ORDER = [*_VISIBLE, *sorted(set(range(256)) - set(_VISIBLE))]
_CODE_OF_BYTE = dict(zip(BYTE_ORDER, [*_VISIBLE, *range(256, 324)], strict=True))
_BYTE_OF_CODE = dict.fromkeys(range(256), 0xFFFD) | {code: byte for byte, code in _CODE_OF_BYTE.items()}


def piece_of(token: bytes) -> str:
    return token.decode("latin-1").translate(_CODE_OF_BYTE)


def bytes_of(piece: str) -> bytes | None:
    """None if no bytes are spelled so."""
    try:
        return piece.translate(_BYTE_OF_CODE).encode("latin-1")
    except UnicodeEncodeError:
        return None


class UnsupportedError(InputError):
    """The file may be sound, but it needs a feature that only the `tokenizers` library has."""


class AddedToken(Struct, gc=False):
    id: int
    content: str
    special: bool = False


class Model(Struct):
    vocab: dict[str, int]
    merges: list[tuple[str, str] | str]
    type: str = "BPE"
    dropout: float | None = None
    unk_token: str | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    byte_fallback: bool = False
    ignore_merges: bool = False


class Outline(Struct):
    """Any tokenizer file, with its bulk left unread."""

    corpus_ops_tokenizer: str | None = None
    model: msgspec.Raw = msgspec.Raw()
    added_tokens: list[AddedToken] = []
    normalizer: dict[str, Any] | None = None
    pre_tokenizer: dict[str, Any] | None = None


class ByteLevelBPE(Struct):
    split: str
    ids: dict[str, int]
    merges: list[list[int]]  # the left ids by rank, the right ids, and the merged ids
    special_ids: dict[str, int]
    ignore_merges: bool


def without_bom(data: bytes) -> bytes:
    return data.removeprefix(b"\xef\xbb\xbf")


def read_outline(data: bytes, name: str) -> Outline:
    try:
        outline = msgspec.json.decode(without_bom(data), type=Outline)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{name} is not a tokenizer file: {error}") from None
    if not outline.corpus_ops_tokenizer and not outline.model:
        raise InputError(f'{name} is not a tokenizer file: it has no "model"')
    return outline


def read_bpe(data: bytes, name: str) -> ByteLevelBPE:
    outline = read_outline(data, name)

    def require(met: object, otherwise: str) -> None:
        if not met:
            raise UnsupportedError(f"{name} is no plain byte-level BPE: it has {otherwise}")

    split = _split_of(outline.pre_tokenizer or {})
    require(split, "another pre-tokenizer")
    require(outline.normalizer in (None, {"type": "Sequence", "normalizers": []}), "a normalizer")
    require(all(token.special for token in outline.added_tokens), "added tokens that are matched in text")
    try:
        model = msgspec.json.decode(outline.model, type=Model)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UnsupportedError(f"{name} is no plain byte-level BPE: in its model, {error}") from None
    ids = model.vocab
    require(model.type == "BPE" and not model.dropout, "another model")
    require(not model.continuing_subword_prefix and not model.end_of_word_suffix, "marks for parts of words")
    has_all_bytes = all(chr(code) in ids for code in _CODE_OF_BYTE.values())
    require(has_all_bytes or (model.unk_token is None and not model.byte_fallback), "a stand-in for unknown bytes")
    require(ids and min(ids.values()) >= 0 and max(ids.values()) < 1 << 21, "no ids, or ids past 2,097,151")
    fresh = [token.id for token in outline.added_tokens if ids.get(token.content) != token.id]
    require(fresh == list(range(len(ids), len(ids) + len(fresh))), "added tokens whose ids are out of turn")
    require(all(ids.get(token.content, token.id) == token.id for token in outline.added_tokens), "a token twice")

    try:
        pairs = [merge.split(" ") if isinstance(merge, str) else merge for merge in model.merges]
        lefts, rights = [left for left, _ in pairs], [right for _, right in pairs]
        merges = [list(map(ids.__getitem__, column)) for column in (lefts, rights, map(operator.add, lefts, rights))]
    except KeyError as error:
        raise InputError(f"{name} is damaged: a merge needs the token {error}, which its vocabulary lacks") from None
    except ValueError:
        raise InputError(f"{name} is damaged: one of its merges is not a pair") from None
    specials = {token.content: token.id for token in outline.added_tokens}
    return ByteLevelBPE(
        split=str(split), ids=ids, merges=merges, special_ids=specials, ignore_merges=model.ignore_merges
    )


def _split_of(pre_tokenizer: dict[str, Any]) -> str | None:
    match pre_tokenizer:
        case {"type": "Sequence", "pretokenizers": [dict(only)]}:
            return _split_of(only)
        case {"type": "ByteLevel", "add_prefix_space": False} if pre_tokenizer.get("use_regex", True):
            return "gpt2"
        case {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": True}, dict(second)]}:
            return "gpt2-digits" if _split_of(second) == "gpt2" else None
        case {
            "type": "Sequence",
            "pretokenizers": [
                {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": invert},
                {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
            ],
        } if (behavior, invert) in (("Isolated", False), ("Removed", True)):
            return next((split for split, known in SPLIT_PATTERNS.items() if known == pattern), None)
    return None


def write_bpe(split: str, special_tokens: Sequence[str], pieces: Sequence[str], merges: list[tuple[str, str]]) -> bytes:
    """Ids go to the special tokens, then to the pieces."""
    return write_vocabulary(
        split,
        ids={piece: id_ for id_, piece in enumerate([*special_tokens, *pieces])},
        merges=merges,
        added_tokens=[added_token(id_, token) for id_, token in enumerate(special_tokens)],
    )


def added_token(id_: int, content: str) -> dict[str, Any]:
    """A special token as the file lists it."""
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": id_, "content": content, **flags, "special": True}


def write_vocabulary(
    split: str,
    *,
    ids: dict[str, int],
    merges: list[tuple[str, str]],
    added_tokens: list[dict[str, Any]],
    add_prefix_space: bool = False,
) -> bytes:
    byte_level = {
        "type": "ByteLevel",
        "add_prefix_space": add_prefix_space,
        "trim_offsets": False,
        "use_regex": split == "gpt2",
    }
    by_pattern = {"type": "Split", "pattern": {"Regex": SPLIT_PATTERNS[split]}, "behavior": "Isolated", "invert": False}
    in_turn = {"type": "Sequence", "pretokenizers": [by_pattern, byte_level]}
    model = {
        "type": "BPE",
        **dict.fromkeys(("dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix")),
        **dict.fromkeys(("fuse_unk", "byte_fallback", "ignore_merges"), False),
        "vocab": ids,
        "merges": merges,
    }
    file = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": added_tokens,
        "normalizer": None,
        "pre_tokenizer": byte_level if split == "gpt2" else in_turn,
        "post_processor": None,
        "decoder": byte_level,
        "model": model,
    }
    return msgspec.json.encode(file) + b"\n"

"""Tokenizers without a tokenizer.json: GPT-2's pair of files is read, and for others a command converts them."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

import msgspec

from corpus_ops.errors import InputError
from corpus_ops.tokenization.model_files import TOKENIZER_FILE, ModelFiles, shown
from corpus_ops.tokenization.tokenizer_json import added_token, bytes_of, without_bom, write_vocabulary

# The names of a vocabulary and its merges. Both may have one prefix, as in Megatron's gpt2-vocab.json.
PAIR_NAMES = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))
SENTENCEPIECE_NAMES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "spm.model")

# The pair does not say how text is cut into words. These tokenizer classes and model types cut it as GPT-2 does.
_AS_GPT2 = re.compile(r"(gpt2|roberta|bart|longformer|led|codegen|deberta|whisper|gpt_neo|gptj|opt)(tokenizer(fast)?)?")
_SIGN_THEN_LETTER = re.compile(r"[!-&(-/:-@\[-`{-~][A-Za-z]")  # no word of GPT-2's split holds that
_BRACKETED = re.compile(r"<.+>|\[.+\]")


def pair_of(filename: str) -> tuple[str, str] | None:
    """The names of the vocabulary and the merges, if `filename` is one of them."""
    for names in PAIR_NAMES:
        for name in filter(filename.endswith, names):
            prefix = filename.removesuffix(name)
            return prefix + names[0], prefix + names[1]
    return None


def read_pair(files: ModelFiles, vocab_file: str, merges_file: str) -> bytes:
    """A tokenizer.json with the vocabulary and the merges of these files."""
    ids = _read_ids(files, vocab_file)
    merges = _read_merges(files, merges_file, ids)
    if (beside := files.read(TOKENIZER_FILE)) and _has_model(beside, ids, merges):
        return beside  # it also knows how to cut words
    settings: dict[str, Any] = {}
    if (vocab_file, merges_file) in PAIR_NAMES:  # beside files of other names, they may be another tokenizer's
        settings = files.read_object("special_tokens_map.json") | files.read_object("tokenizer_config.json")
        family = settings.get("tokenizer_class") or files.read_object("config.json").get("model_type")
        if family and not _AS_GPT2.fullmatch(str(family).lower()):
            raise InputError(
                f"{files.name_of(vocab_file)} belongs to {family}, which has rules of its own. {_advice(files)}"
            )
        settings["added_tokens"] = _read_ids(files, "added_tokens.json", required=False)
    merged = {left + right for left, right in merges}
    if "Ġ" not in ids or not all(map(bytes_of, merged)) or any(map(_SIGN_THEN_LETTER.search, merged)):
        raise InputError(
            f"{files.name_of(vocab_file)} is no byte-level BPE that cuts words as GPT-2 does, and only the model's "
            f"tokenizer_config.json beside it can say what it is. {_advice(files)}"
        )
    try:
        added_tokens = _added_tokens(ids, merged, settings)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"the added tokens in {files.name_of('tokenizer_config.json')} are damaged") from None
    return write_vocabulary(
        "gpt2",
        ids=dict(sorted(ids.items(), key=lambda item: (item[1], item[0]))),
        merges=merges,
        added_tokens=added_tokens,
        add_prefix_space=bool(settings.get("add_prefix_space")),
    )


def is_sentencepiece(data: bytes) -> bool:
    """Such a model is a protocol buffer whose first field is a piece, which starts with a text and a score."""
    return re.match(rb"\n.\n.{2,128}\x15", data, re.DOTALL) is not None


def sentencepiece_error(files: ModelFiles, filename: str) -> InputError:
    problem = f"{files.name_of(filename)} is a SentencePiece model, which is not read as such."
    if filename in SENTENCEPIECE_NAMES and files.read(TOKENIZER_FILE):
        return InputError(f"{problem} Set tokenizer.pretrained to {files.name_of(TOKENIZER_FILE)} instead")
    if filename in SENTENCEPIECE_NAMES and (files.read("tokenizer_config.json") or files.read("config.json")):
        return InputError(f"{problem} {_advice(files)}")
    return InputError(f"{problem} {_advice(files, filename)}")


def _advice(files: ModelFiles, lone_file: str | None = None) -> str:
    loader = "PreTrainedTokenizerFast" if lone_file else "AutoTokenizer"
    source = files.name_of(lone_file) if lone_file else shown(files.location)
    program = (
        f'import sys, transformers; transformers.{loader}.from_pretrained(sys.argv[1]).save_pretrained("converted")'
    )
    return (
        'Convert it with these commands, and set tokenizer.pretrained to the folder "converted":\n'
        "  pip install 'transformers>=5' sentencepiece protobuf\n"
        f"  python -c '{program}' {shlex.quote(source)}"
    )


def _read_required(files: ModelFiles, filename: str) -> bytes:
    if (data := files.read(filename)) is None:
        raise InputError(f"{files.name_of(filename)} does not exist: a vocabulary and its merges lie side by side")
    return without_bom(data)


def _read_ids(files: ModelFiles, filename: str, required: bool = True) -> dict[str, int]:
    data = _read_required(files, filename) if required else without_bom(files.read(filename) or b"{}")
    try:
        return msgspec.json.decode(data, type=dict[str, int])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{files.name_of(filename)} is no JSON object of tokens and their ids: {error}") from None


def _read_merges(files: ModelFiles, filename: str, ids: dict[str, int]) -> list[tuple[str, str]]:
    merges = []
    for number, line in enumerate(_read_required(files, filename).splitlines(), 1):
        if not line.strip() or (number == 1 and line.startswith(b"#version")):
            continue
        match [part.decode(errors="replace") for part in line.split()]:
            case [left, right] if ids.keys() >= {left, right, left + right}:
                merges.append((left, right))
            case _:
                raise InputError(
                    f"{files.name_of(filename)}, line {number}: expected two tokens of the vocabulary that make a third"
                )
    return merges


def _has_model(tokenizer_json: bytes, ids: dict[str, int], merges: list[tuple[str, str]]) -> bool:
    try:
        model = msgspec.json.decode(without_bom(tokenizer_json))["model"]
        pairs = [tuple(merge.split(" ") if isinstance(merge, str) else merge) for merge in model["merges"]]
        return model["vocab"] == ids and pairs == merges
    except (ValueError, LookupError, TypeError):
        return False


def _added_tokens(ids: dict[str, int], merged: set[str], settings: dict[str, Any]) -> list[dict[str, Any]]:
    """Those that the settings list or name, and those like `<s>` that no text can lead to."""
    known = ids | settings.get("added_tokens", {})
    special = {token for token in ids.keys() - merged if _BRACKETED.fullmatch(token)}
    special |= known.keys() & set(_named_tokens(settings))
    tokens = {
        known[token]: added_token(known[token], token) | {"special": token in special}
        for token in sorted(special | (known.keys() - ids.keys()))
    }
    for id_, fields in (settings.get("added_tokens_decoder") or {}).items():
        token = added_token(int(id_), fields["content"])
        tokens[int(id_)] = token | {flag: fields[flag] for flag in token if flag in fields}
    return [tokens[id_] for id_ in sorted(tokens)]


def _named_tokens(settings: dict[str, Any]) -> Iterator[str]:
    named = [value for key, value in settings.items() if key.endswith("_token")]
    for value in [*named, *(settings.get("additional_special_tokens") or [])]:
        match value:
            case str(token) | {"content": str(token)}:
                yield token

import functools
import json
import os
import pickle
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import tokenizers

from corpus_ops.errors import InputError, SettingsError
from corpus_ops.texts import Texts
from corpus_ops.tokenization import BPETokenizer, BytesTokenizer, load_tokenizer
from corpus_ops.tokenization.pretrained import fetch_pretrained
from support.reference_tokenizers import PROSE, awkward_texts, hub_file, ids_of, library_ids

TEXTS = [*PROSE[:5], *awkward_texts(100), "", "\0", "(\0)\x04", "a</s>b <|endoftext|> <mask>", "zyzzyva 2024 e\u0301"]
ADDED = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
PADDING = {"strategy": {"Fixed": 99}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "</s>"}


@functools.cache
def plain_json():
    return BPETokenizer.train(PROSE, 1000, "llama3", ["</s>"]).to_json()


def edited(edit):
    file = json.loads(plain_json())
    edit(file)
    return json.dumps(file).encode()


def whole_words(file):
    file["model"]["ignore_merges"] = True
    file["model"]["vocab"].update({"zyzzyva": 1000, "aÿ": 1001, "not bytes": 70_000})


def padded(file):
    file["padding"] = PADDING
    file["truncation"] = {"max_length": 3, "strategy": "LongestFirst", "stride": 0}
    file["post_processor"] = {"type": "BertProcessing", "sep": ["</s>", 0], "cls": ["</s>", 0]}


def without_a_byte(file):
    del file["model"]["vocab"]["Ā"]


OURS = {
    "ignore_merges": whole_words,
    "a missing byte": without_a_byte,
    "padding and truncation": padded,
    "merges as strings": lambda file: file["model"].update(merges=[" ".join(m) for m in file["model"]["merges"]]),
    "merges out of order": lambda file: file["model"]["merges"].reverse(),
    "a repeated merge": lambda file: file["model"]["merges"].append(file["model"]["merges"][0]),
    "inverted split": lambda file: file["pre_tokenizer"]["pretokenizers"][0].update(behavior="Removed", invert=True),
    "special past the model": lambda file: file["added_tokens"].append({"id": 1000, "content": "<mask>", **ADDED}),
    "special that text yields": lambda file: file["added_tokens"].append(
        {"id": file["model"]["vocab"]["th"], "content": "th", **ADDED}
    ),
}
THEIRS = {
    "normalizer": lambda file: (file.update(normalizer={"type": "NFC"}), padded(file)),
    "prefix space": lambda file: file["pre_tokenizer"]["pretokenizers"][1].update(add_prefix_space=True),
    "another pattern": lambda file: file["pre_tokenizer"]["pretokenizers"][0].update(pattern={"Regex": r"\w+"}),
    "matched token": lambda file: file["added_tokens"].append({"id": 1000, "content": "zy", **ADDED, "special": False}),
    "id out of turn": lambda file: file["added_tokens"].append({"id": 2000, "content": "<mask>", **ADDED}),
    "word suffix": lambda file: file["model"].update(end_of_word_suffix="</w>"),
    "unknown token": lambda file: (without_a_byte(file), file["model"].update(unk_token="</s>")),
}


@pytest.mark.parametrize("name", OURS | THEIRS)
def test_foreign_files_give_the_ids_of_the_library(name):
    data = edited((OURS | THEIRS)[name])
    tokenizer = pickle.loads(pickle.dumps(load_tokenizer(data, "t.json")))
    rows = ids_of(tokenizer, TEXTS)
    assert rows == library_ids(data, TEXTS)
    assert isinstance(tokenizer, BPETokenizer) == (name in OURS)
    assert tokenizer.vocab_size == max(tokenizers.Tokenizer.from_buffer(data).get_vocab().values()) + 1
    assert tokenizer.to_json() == data
    if name in OURS and name != "a missing byte":
        assert [tokenizer.decode(row) for row in rows] == TEXTS


def test_the_interface_on_the_library():
    tokenizer = load_tokenizer(edited(THEIRS["normalizer"]), "t.json")
    ids, lengths = tokenizer.encode_texts(Texts.of([b"the", b"", b" the" * 300_000, b""]), 0, np.uint16)
    assert (lengths.tolist(), ids.dtype) == ([2, 1, 300_001, 1], np.uint16)
    assert tokenizer.decode(ids[:5]) == "the the the"
    assert [tokenizer.token_bytes(id_) for id_ in ids[2:4]] == [b"</s>", b" the"]
    assert tokenizer.token_id("</s>") == 0


def test_dropout_is_never_applied():
    tokenizer = load_tokenizer(edited(lambda file: file["model"].update(dropout=0.5)), "t.json")
    assert ids_of(tokenizer, TEXTS) == library_ids(plain_json(), TEXTS)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-100], "not a tokenizer file"),
        (lambda data: b"<html>", "not a tokenizer file"),
        (lambda data: b'{"a": 1}', 'no "model"'),
        (lambda data: b'{"model": 1}', "not a usable tokenizer.json"),
        (lambda data: b'{"corpus_ops_tokenizer": "new"}', "unknown kind"),
        (lambda data: data.replace(b'"merges":[', b'"merges":[["no","such"],'), "damaged"),
    ],
)
def test_damaged_files_are_named(damage, message):
    with pytest.raises(InputError, match=rf"^t\.json .*{message}"):
        load_tokenizer(damage(plain_json()), "t.json")


def test_a_local_file_with_a_byte_order_mark(tmp_path):
    (tmp_path / "mine.json").write_bytes(b"\xef\xbb\xbf" + plain_json())
    assert fetch_pretrained(str(tmp_path / "mine.json"), None) == (plain_json(), "</s>")
    with pytest.raises(SettingsError, match=r"end_token '<eos>' is not a token .* include </s>"):
        fetch_pretrained(str(tmp_path / "mine.json"), "<eos>")
    with pytest.raises(InputError, match=r"other\.json does not exist"):
        fetch_pretrained(str(tmp_path / "other.json"), None)


def test_our_other_kinds_can_be_given(tmp_path):
    BytesTokenizer(["PAD", "EOS"]).save(tmp_path / "bytes.json")
    assert fetch_pretrained(str(tmp_path / "bytes.json"), None)[1] == "EOS"


@pytest.mark.parametrize(
    ("filename", "settings"),
    [
        ("tokenizer_config.json", {"eos_token": "<|endoftext|>"}),
        ("special_tokens_map.json", {"eos_token": {"content": "<|endoftext|>"}}),
        ("config.json", {"eos_token_id": 1}),
    ],
)
def test_the_end_token_is_read_or_asked_for(tmp_path, filename, settings):
    BPETokenizer.train([], 258, special_tokens=["</s>", "<|endoftext|>"]).save(tmp_path / "tokenizer.json")
    with pytest.raises(SettingsError, match=r"set tokenizer\.end_token"):
        fetch_pretrained(str(tmp_path), None)
    (tmp_path / filename).write_text(json.dumps(settings))
    assert fetch_pretrained(str(tmp_path), None)[1] == "<|endoftext|>"
    assert fetch_pretrained(str(tmp_path), "</s>")[1] == "</s>"


def test_refusals_of_the_hub_are_sorted_by_whether_a_retry_helps(tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(int(self.path.split("/")[2]))
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD

    # The Hub's client reads its address when it is imported, and sleeps between its own attempts.
    script = """if True:
        import time
        time.sleep = lambda seconds: None
        from corpus_ops.tokenization.pretrained import fetch_pretrained
        for name in "a/401", "a/404", "a/429", "a/503", "not/a/name":
            try:
                fetch_pretrained(name, None)
            except Exception as error:
                print(type(error).__name__)
    """
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path), "NO_PROXY": "*"}
        try:
            printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | hub, text=True)
        finally:
            server.shutdown()
    assert printed.split() == ["InputError", "InputError", "TransientError", "TransientError", "SettingsError"]


@pytest.mark.parametrize(
    ("model", "end_token", "ours"),
    [
        ("openai-community/gpt2", "<|endoftext|>", True),
        ("FacebookAI/roberta-base", "</s>", True),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "<|im_end|>", True),
        ("google-t5/t5-small", "</s>", False),
    ],
)
def test_models_of_the_hub(model, end_token, ours):
    published = hub_file(model, "tokenizer.json").read_bytes()
    data, found = fetch_pretrained(model, None)
    assert data == published
    tokenizer = load_tokenizer(data, model)
    assert (found, isinstance(tokenizer, BPETokenizer)) == (end_token, ours)
    assert ids_of(tokenizer, TEXTS) == library_ids(data, TEXTS)

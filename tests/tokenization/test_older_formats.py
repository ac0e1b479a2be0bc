import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from transformers import AutoTokenizer

from corpus_ops.errors import CorpusError, InputError, SettingsError
from corpus_ops.tokenization import BPETokenizer, Tokenizer, WordBPETokenizer, load_tokenizer
from corpus_ops.tokenization.pretrained import fetch_pretrained
from support.reference_tokenizers import PROSE, awkward_texts, hub_file, ids_of, library_ids

TEXTS = [*PROSE[:3], *awkward_texts(40), "a</s>b <|endoftext|> <mask> ## #version 12345"]


def trained(split="gpt2"):
    return BPETokenizer.train([*PROSE[:20], " model ## " * 99], 700, split, ["<|endoftext|>"], workers=1)


def save_pair(tokenizer, folder, names=("vocab.json", "merges.txt"), **writing):
    model = json.loads(tokenizer.to_json())["model"]
    (folder / names[0]).write_text(json.dumps(model["vocab"], sort_keys=True), **writing)
    (folder / names[1]).write_text("#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in model["merges"]), **writing)


def follow_advice(error, folder):
    python, *arguments = shlex.split(str(error).splitlines()[-1])
    assert python == "python"
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True)
    return fetch_pretrained(str(folder / "converted"), None)


@pytest.mark.parametrize(
    "names", [("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"), ("gpt2-vocab.json", "gpt2-merges.txt")]
)
def test_either_file_gives_the_tokenizer_that_was_saved(tmp_path, names):
    tokenizer = trained()
    save_pair(tokenizer, tmp_path, names, encoding="utf-8-sig", newline="\r\n")
    for name in names if "gpt2" in names[0] else (*names, ""):
        assert fetch_pretrained(str(tmp_path / name), None) == (tokenizer.to_json(), "<|endoftext|>")


def test_a_pair_on_the_hub(tmp_path):
    tokenizer = trained()
    save_pair(tokenizer, tmp_path)

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            file = tmp_path / self.path.rpartition("/")[2]
            content = file.read_bytes() if file.exists() else b""
            self.send_response(200 if content else 404)
            if not content:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content if self.command == "GET" else b"")

        do_HEAD = do_GET

    # The Hub's client reads its address when it is imported.
    script = """if True:
        import sys
        from corpus_ops.tokenization.pretrained import fetch_pretrained
        sys.stdout.buffer.write(fetch_pretrained("someone/model", None)[0])
    """
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path), "NO_PROXY": "*"}
        try:
            assert subprocess.check_output([sys.executable, "-c", script], env=os.environ | hub) == tokenizer.to_json()
        finally:
            server.shutdown()


def test_a_whole_tokenizer_may_be_called_vocab_json(tmp_path):
    trained().save(tmp_path / "my-vocab.json")
    assert fetch_pretrained(str(tmp_path / "my-vocab.json"), None)[0] == trained().to_json()


@pytest.mark.parametrize(
    ("model", "end_token"), [("openai-community/gpt2", "<|endoftext|>"), ("FacebookAI/roberta-base", "</s>")]
)
def test_published_pairs_give_the_ids_of_their_tokenizer_json(tmp_path, model, end_token):
    for name in ("vocab.json", "merges.txt", "config.json"):
        shutil.copy(hub_file(model, name), tmp_path)
    data, found = fetch_pretrained(str(tmp_path), None)
    published = hub_file(model, "tokenizer.json").read_bytes()
    tokenizer = load_tokenizer(data, model)
    assert (found, type(tokenizer)) == (end_token, BPETokenizer)
    assert tokenizer.special_ids.items() >= load_tokenizer(published, model).special_ids.items()
    assert ids_of(tokenizer, TEXTS) == library_ids(published, TEXTS)


def test_the_settings_beside_a_pair_count(tmp_path):
    save_pair(trained(), tmp_path)
    settings = {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True, "eos_token": "END"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    (tmp_path / "added_tokens.json").write_text('{"END": 700, "12345": 701}')
    data, end_token = fetch_pretrained(str(tmp_path), None)
    theirs = AutoTokenizer.from_pretrained(tmp_path, split_special_tokens=True)
    assert end_token == "END"
    assert ids_of(load_tokenizer(data, "pair"), TEXTS) == theirs(TEXTS)["input_ids"]


def test_the_same_model_in_a_tokenizer_json_says_how_words_are_cut(tmp_path):
    tokenizer = trained("llama3")
    save_pair(tokenizer, tmp_path)
    with pytest.raises(InputError, match=r"vocab\.json is no byte-level BPE that cuts words as GPT-2 does"):
        fetch_pretrained(str(tmp_path / "vocab.json"), None)
    tokenizer.save(tmp_path / "tokenizer.json")
    assert fetch_pretrained(str(tmp_path / "vocab.json"), None)[0] == tokenizer.to_json()


def test_a_pair_of_another_family_is_converted_by_the_advised_command(tmp_path):
    (folder := tmp_path / "it's mine").mkdir()
    save_pair(trained("llama3"), folder)
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "Qwen2Tokenizer"}')
    with pytest.raises(InputError, match="belongs to Qwen2Tokenizer") as caught:
        fetch_pretrained(str(folder), None)
    assert follow_advice(caught.value, tmp_path)[1] == "<|endoftext|>"


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("merges.txt", None, r"merges\.txt does not exist"),
        ("vocab.json", None, r"vocab\.json does not exist"),
        ("merges.txt", "#version: 0.2\nt h\nnosuch token\n", r"merges\.txt, line 3"),
        ("vocab.json", "[1]", r"vocab\.json is no JSON object of tokens"),
        ("tokenizer_config.json", '{"added_tokens_decoder": [1]}', r"tokenizer_config\.json are damaged"),
    ],
)
def test_a_damaged_pair_is_named(tmp_path, filename, content, message):
    save_pair(trained(), tmp_path)
    (tmp_path / filename).unlink(missing_ok=True)
    if content:
        (tmp_path / filename).write_text(content)
    with pytest.raises(InputError, match=message):
        fetch_pretrained(str(tmp_path), None)


def test_a_sentencepiece_model_is_explained(tmp_path):
    shutil.copy(hub_file("google-t5/t5-small", "spiece.model"), tmp_path)
    for given in (tmp_path, tmp_path / "spiece.model"):
        with pytest.raises(InputError, match=r"(?s)spiece\.model is a SentencePiece model.*python -c"):
            fetch_pretrained(str(given), None)
    shutil.copy(hub_file("google-t5/t5-small", "tokenizer.json"), tmp_path)
    with pytest.raises(InputError, match=r"Set tokenizer\.pretrained to .*tokenizer\.json"):
        fetch_pretrained(str(tmp_path / "spiece.model"), None)


@pytest.mark.parametrize("settings", [{}, {"tokenizer_class": "T5Tokenizer"}])
def test_the_advised_command_converts_a_sentencepiece_model(tmp_path, settings):
    sentencepiece = pytest.importorskip("sentencepiece")
    model = shutil.copy(hub_file("google-t5/t5-small", "spiece.model"), tmp_path)
    if settings:
        (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    with pytest.raises(InputError) as caught:
        fetch_pretrained(model, None)
    data, end_token = follow_advice(caught.value, tmp_path)
    text = "A naïve reader counts 42 words."
    assert end_token == "</s>"
    assert ids_of(load_tokenizer(data, "converted"), [text]) == [
        sentencepiece.SentencePieceProcessor(model).encode(text)
    ]


@pytest.mark.parametrize(
    "address",
    [
        "https://me:hunter2@127.0.0.1:1/tokenizer.json?token=hunter2",
        " https://me:hunter2/x@127.0.0.1:1/tokenizer.json#hunter2",
        "https://hunter2@127.0.0.1:1/model?X-Amz-Signature=" + "hunter2" * 99,
        "s3://key:hunter2@bucket/tokenizer.json",
        "me:hunter2@127.0.0.1/a/tokenizer.json",
        "127.0.0.1/a/tokenizer.json?token=" + "hunter2" * 99,
        "/recipes/https:/hunter2@127.0.0.1/tokenizer.json",
    ],
    ids=lambda address: address[:30],
)
def test_no_error_shows_the_secrets_of_an_address(address):
    for attempt in (
        lambda: fetch_pretrained(address, None),
        lambda: load_tokenizer(b"<html>", address),
        lambda: Tokenizer.load(address),
        lambda: WordBPETokenizer.load(address),
        lambda: WordBPETokenizer.load_units(address),
    ):
        with pytest.raises((CorpusError, OSError)) as caught:
            attempt()
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_url_gets_the_ways_that_work():
    with pytest.raises(SettingsError, match=r"not read from a URL.*download the file and give its path"):
        fetch_pretrained("https://127.0.0.1:1/tokenizer.json", None)

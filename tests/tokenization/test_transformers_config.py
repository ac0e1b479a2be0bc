import functools
import json
import subprocess
import sys

import pytest
from transformers import AutoTokenizer

from corpus_ops.tokenization import BPETokenizer, BytesTokenizer, WordBPETokenizer, load_tokenizer
from corpus_ops.tokenization.transformers_config import CONFIG_FILE, files_for
from support.reference_tokenizers import PROSE, awkward_texts, hub_file, ids_of

TEXTS = [*PROSE[:3], *awkward_texts(30), "", "a</s>b <|endoftext|> <s><|im_end|> the", "it 's , is n't it ?"]
BEGIN_FIRST = {
    "type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
    "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}],
    "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}},
}
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": False, "use_regex": True}
PADDING = {"strategy": {"Fixed": 99}, "direction": "Right", "pad_id": 1, "pad_type_id": 0, "pad_token": "</s>"}
TRUNCATION = {"direction": "Right", "max_length": 3, "strategy": "LongestFirst", "stride": 0}


@functools.cache
def trained(split):
    return BPETokenizer.train(PROSE[:20], 600, split, ["<s>", "</s>"], workers=1).to_json()


def edited(model=(), **fields):
    file = json.loads(trained("llama3"))
    file["model"].update(model)
    return json.dumps(file | fields).encode()


def of_hub(model):
    return hub_file(model, "tokenizer.json").read_bytes()


CONFIG_IS_ENOUGH = {
    "o200k": lambda: (trained("o200k"), "</s>"),
    "gpt2 split": lambda: (trained("gpt2"), "</s>"),
    "padding and truncation": lambda: (edited(padding=PADDING, truncation=TRUNCATION), "</s>"),
    "prefix space": lambda: (edited(pre_tokenizer=BYTE_LEVEL), "</s>"),
    "end token that is not added": lambda: (edited(added_tokens=[]), "</s>"),
    "end token that is a piece of text": lambda: (trained("o200k"), "th"),
    "GPT-2": lambda: (of_hub("openai-community/gpt2"), "<|endoftext|>"),
    "SmolLM2": lambda: (of_hub("HuggingFaceTB/SmolLM2-135M-Instruct"), "<|im_end|>"),
}
NEEDS_A_COPY = {
    "as Llama 3": lambda: (
        edited(post_processor={"type": "Sequence", "processors": [BYTE_LEVEL, BEGIN_FIRST]}),
        "</s>",
    ),
    "dropout": lambda: (edited(model={"dropout": 0.5}), "</s>"),
    "RoBERTa": lambda: (of_hub("FacebookAI/roberta-base"), "</s>"),
    "T5": lambda: (of_hub("google-t5/t5-small"), "</s>"),
}


def opened(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("case", CONFIG_IS_ENOUGH | NEEDS_A_COPY)
def test_the_folder_gives_the_end_token_and_the_ids_of_the_pipeline(tmp_path, case):
    content, end_token = (CONFIG_IS_ENOUGH | NEEDS_A_COPY)[case]()
    files = files_for(content, end_token)
    assert (list(files) == [CONFIG_FILE]) == (case in CONFIG_IS_ENOUGH)
    theirs = opened(tmp_path, {"tokenizer.json": content, **files})
    ours = load_tokenizer(content, case)
    assert (theirs.eos_token, theirs.eos_token_id) == (end_token, ours.token_id(end_token))
    assert len(theirs) == ours.vocab_size
    assert theirs(TEXTS)["input_ids"] == ids_of(ours, TEXTS)
    assert theirs.decode(theirs(TEXTS[-1])["input_ids"]).strip() == TEXTS[-1]


def test_our_own_kinds_have_no_config():
    for tokenizer in (BytesTokenizer(["EOS"]), WordBPETokenizer.train(["ab"], merges=1, special_tokens=["EOS"])):
        assert files_for(tokenizer.to_json(), "EOS") == {}


def test_the_config_needs_neither_numpy_nor_numba():
    script = "import sys, corpus_ops.tokenization.transformers_config; print({'numpy', 'numba'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"

"""Checks that our ids are those of `tokenizers` on a corpus's distinct documents.

    python benchmarks/same_ids.py CORPUS [TOKENIZER...] [--peer-env ENV] [--share 1/1]

A TOKENIZER is a tokenizer.json or a Hub name; by default five well-known ones. ENV is a virtual environment with
another version of `tokenizers`, 0.23 or 1.x. The library is slow: `--share 2/8` checks the second eighth.
"""

import argparse
import itertools
import pickle
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
from measuring import documents

from corpus_ops.tokenization import load_tokenizer
from corpus_ops.tokenization.pretrained import fetch_pretrained

MODELS = [
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
]
LIBRARY = """
import array, pickle, sys, zlib, tokenizers
data, texts = pickle.load(sys.stdin.buffer)
library = tokenizers.Tokenizer.from_str(data.decode())
if tokenizers.__version__.startswith("0."):
    library.no_padding(), library.no_truncation()
    library.encode_special_tokens = True
    encode, options = library.encode_batch_fast, {}
else:
    encode, options = library.compile().encode_batch, dict(encode_special_tokens=True, padding=None, truncation=None)
for first in range(0, len(texts), 500):
    for row in encode(texts[first : first + 500], add_special_tokens=False, **options):
        print(zlib.crc32(array.array("i", list(row.ids))))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("tokenizers", nargs="*", default=MODELS)
    parser.add_argument("--peer-env", type=Path, default=Path(sys.prefix))
    parser.add_argument("--share", default="1/1")
    args = parser.parse_args()
    share, shares = map(int, args.share.split("/"))
    texts = list(itertools.islice(documents(args.corpus), share - 1, None, shares))
    wrong = 0
    for name in args.tokenizers:
        data, _ = fetch_pretrained(name, None)
        tokenizer = load_tokenizer(data, name)
        ours = np.array([zlib.crc32(row) for row in tokenizer.encode_batch(texts)])
        printed = subprocess.check_output(
            [args.peer_env / "bin/python", "-c", LIBRARY], input=pickle.dumps((data, texts))
        )
        differ = np.count_nonzero(ours != np.array(printed.split(), np.int64))
        print(f"{name} on {type(tokenizer).__name__}: {differ} of {len(texts)} documents differ")
        wrong += differ
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()

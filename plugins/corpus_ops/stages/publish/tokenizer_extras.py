"""The files beside a stored tokenizer that make its folder load in transformers. They follow from the tokenizer."""

import hashlib

from corpus_ops.store.kinds import File
from corpus_ops.store.outputs import TokenizerManifest
from corpus_ops.store.store import Store
from corpus_ops.tokenization.transformers_config import files_for


def write_extras(store: Store, tokenizer: TokenizerManifest, *, again: bool = False) -> list[File]:
    folder = tokenizer.file.path.rpartition("/")[0]
    files = []
    for name, content in files_for(store.read_file(tokenizer.file), tokenizer.end_token).items():
        files.append(File(f"{folder}/{name}", len(content), hashlib.sha256(content).hexdigest()))
        if again or not store.has(files[-1].path):
            store.write_file(files[-1].path, content)
    return files

"""The `tokenizers` library as the judge of splits and ids, and texts that try them hard."""

import functools
import random
from pathlib import Path
from pydoc_data.topics import topics

import huggingface_hub
import pytest
import tokenizers
from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError, RepositoryNotFoundError

# Every kind of character that a split tells apart, and the strings that have rules of their own.
FRAGMENTS = [
    *"aabzABZ019 \t\n\r\x0b\x0c\x1c\x1f\x00\x7f'/.,!_-",
    *["  ", "\n\n", "\r\n", " the", "The", "HTTP", "12345", "'s", "'T", "'re", "'VE", "'m", "'lL", "'d", "'ſ", "'l"],
    *"éÉяЯǅʰ中あ한का\u0301\u20dd٣²Ⅷ\x85\xa0\u2028\u3000\u180e\u200b—’€𝐀𝐚𠀀😀\ufe0f𝟘\U000e0100\U0010ffff",
]
PROSE = [topics[name] for name in sorted(topics)]


def awkward_texts(count, seed=0):
    """Each draws on a few fragments only, some in long runs, so that rare neighbours meet at every offset."""
    chance = random.Random(seed)
    for _ in range(count):
        fragments = chance.sample(FRAGMENTS, chance.choice([2, 3, 5, 8, 20]))
        repeats = chance.choice([[1], [1, 1, 2, 3], [1] * 8 + [7, 30, 70]])
        yield "".join(chance.choice(fragments) * chance.choice(repeats) for _ in range(chance.randrange(60)))


def library_of(tokenizer_json):
    library = tokenizers.Tokenizer.from_str(tokenizer_json.decode())
    library.encode_special_tokens = True
    library.no_padding()
    library.no_truncation()
    return library


def library_ids(tokenizer_json, texts):
    return [row.ids for row in library_of(tokenizer_json).encode_batch_fast(texts, add_special_tokens=False)]


def ids_of(tokenizer, texts):
    return [row.tolist() for row in tokenizer.encode_batch(texts)]


@functools.cache
def hub_file(model, filename):
    """The path of a model's file. Only the Hub's own client decides that a test cannot have it."""
    try:
        return Path(huggingface_hub.hf_hub_download(model, filename))
    except (LocalEntryNotFoundError, RemoteEntryNotFoundError, RepositoryNotFoundError) as error:
        pytest.skip(f"the Hub is out of reach, or lacks {model}/{filename}: {type(error).__name__}")

"""Tiny fastText models of every kind, trained by the library on made-up languages."""

import random

import fasttext

ALPHABETS = ["abcdefg", "efghijé", "абвгдеж", "日本語中文字", "xyz🙂ab"]
_SUBWORDS = {"minn": 2, "maxn": 4}
# The settings for training, and those for quantizing.
KINDS = {
    "words": ({"dim": 2}, None),
    "bigrams": ({"wordNgrams": 2, "dim": 20}, None),
    "trigrams": ({"wordNgrams": 3, "minn": 1, "maxn": 3}, None),
    "tree": ({"loss": "hs", "dim": 16, **_SUBWORDS}, None),
    "one_vs_all": ({"loss": "ova", "wordNgrams": 2}, None),
    "negative_sampling": ({"loss": "ns", "neg": 2}, None),
    "quantized": (_SUBWORDS, {"dsub": 4}),
    "pruned": ({"loss": "hs", "wordNgrams": 2, **_SUBWORDS}, {"cutoff": 600, "qnorm": True}),
    "quantized_output": ({"wordNgrams": 2}, {"qout": True, "qnorm": True, "dsub": 5}),
}


def random_text(rng, language, words):
    """A fifth of the words are foreign."""
    alphabets = (ALPHABETS[language] if rng.random() < 0.8 else rng.choice(ALPHABETS) for _ in range(words))
    return " ".join("".join(rng.choices(letters, k=rng.choice([1, 2, 2, 3, 3, 8, 11]))) for letters in alphabets)


def train_models(folder):
    paths = {}
    for kind, (settings, quantizing) in KINDS.items():
        rng, lines = random.Random(0), folder / "lines.txt"
        languages = [min(rng.randrange(7), 4) for _ in range(600)]
        labels = [f"l{language}" for language in languages]
        if kind == "quantized_output":  # the library quantizes no fewer than 256 rows
            labels += [f"rare{number}" for number in range(260)]
            languages += [0] * 260
        texts = [random_text(rng, language, 8) for language in languages]
        lines.write_text("".join(f"__label__{label} {text}\n" for label, text in zip(labels, texts, strict=True)))
        settings = {
            "dim": 10,
            "bucket": 1009,
            "minCount": 2,
            "epoch": 40,
            "lr": 0.5,
            "thread": 1,
            "verbose": 0,
        } | settings
        model = fasttext.train_supervised(str(lines), **settings)
        if quantizing:
            model.quantize(**quantizing)
        paths[kind] = folder / f"{kind}.{'ftz' if quantizing else 'bin'}"
        model.save_model(str(paths[kind]))
    return paths

"""The recipes for crawls that come with the package."""

from pathlib import Path

import fasttext
import pytest

from corpus_ops import Recipe, run
from support.airflow_corpus import run_command
from support.corpora import DATES, command, read_megatron, texts_in
from support.http_server import http_server
from support.warcs import WORDS, article, gzipped, page, response, url_of, warc, write_warc

EXAMPLES = Path(__file__).parents[2] / "examples"
GERMAN = "fluss brücke markt garten winter hafen lehrer dorf morgen brief fenster reise wald küche insel"


def german(number):
    return article(number, GERMAN.split(), ["der", "und", "mit", "dass", "zu"])


def train(path, texts_by_label):
    lines = [
        f"__label__{label} {' '.join(text.split())}\n" for label, texts in texts_by_label.items() for text in texts
    ]
    path.with_suffix(".txt").write_text("".join(sorted(lines, key=lambda line: line[-20:])))
    model = fasttext.train_supervised(str(path.with_suffix(".txt")), dim=10, epoch=50, lr=1, thread=1, verbose=0)
    model.save_model(str(path))
    return path


@pytest.fixture(scope="module")
def language_model(tmp_path_factory):
    texts = {"en": map(article, range(100, 130)), "de": map(german, range(30))}
    return train(tmp_path_factory.mktemp("models") / "language.bin", texts)


def test_fineweb_through_the_dag_on_two_nights(tmp_path, language_model):
    def other(number, text):
        return response(url_of(number), page(text))

    with_address = article(20) + "\n\nWrite to anna.smith@gmail.com with the letter."
    nearly_two = article(2).replace(".", " today.", 1)
    first = [
        *range(6),
        other(20, with_address),
        other(21, german(40)),
        other(22, article(22)[:150]),
        other(23, article(23) + "\n\nLorem ipsum dolor sit amet."),
        response(url_of(24), "", "404 Not Found"),
    ]
    command("init", tmp_path, "--from", "fineweb")
    assert (tmp_path / "recipe.toml").read_bytes() == (EXAMPLES / "fineweb.toml").read_bytes()
    with http_server() as site:
        settings = {
            "sources.uri": f"{site.url}/crawl-data/{{date}}/warc.paths.gz",
            "sources.keep_raw": "false",
            "steps.language.model": language_model,
            "tokenizer.vocab_size": 400,
            "workers": 1,
        }
        options = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
        nights = []
        for date, items in zip(DATES, [first, [4, 5, 6, 7, other(30, nearly_two)]], strict=False):
            path = f"crawl-data/{date}/segments/1/warc/a.warc.gz"
            site.put(f"/{path}", warc(items, gzipped))
            site.put(f"/crawl-data/{date}/warc.paths.gz", gzipped(path.encode()))
            nights.append(run_command("--airflow", "--recipe", tmp_path / "recipe.toml", "--date", date, *options))
        assert sum(request.path.endswith(".warc.gz") and request.sent > 0 for request in site.requests) == 2

    documents = nights[1]["documents"]
    dropped = {reason: count for reason, count in documents["dropped"].items() if count}
    assert dropped == {
        "bad_status": 1,
        "language": 1,
        "gopher_quality": 1,
        "c4": 1,
        "duplicate": 2,
        "near_duplicate": 1,
    }
    assert (documents["read"], documents["kept"]) == (16, 9)
    texts = texts_in(nights[1]["partitions"])
    assert {article(number).replace("\n\n", "\n") for number in range(8)} < set(texts)
    assert "anna.smith" not in "".join(texts)
    assert nights[1]["token_files"][: len(nights[0]["token_files"])] == nights[0]["token_files"]
    assert sum(len(read_megatron(path)) for path in nights[1]["token_files"]) == 9


def test_dclm_keeps_what_its_classifier_likes(tmp_path, language_model):
    def dull(number):
        return article(number, [word + "ish" for word in WORDS[:12]] + WORDS)

    classifier = train(tmp_path / "quality.bin", {"hq": map(article, range(100, 130)), "cc": map(dull, range(30))})
    code = article(1) + "\n\nShare\n\nUse the {name} of the harbour."
    write_warc(tmp_path / "crawl/a.warc", [response(url_of(1), page(code)), response(url_of(2), page(dull(40)))])
    command("init", tmp_path, "--from", "dclm")
    settings = {
        "steps.language.model": str(language_model),
        "steps.classifier.model": str(classifier),
        "steps.classifier.min_score": 0.5,
        "tokenizer.kind": "bytes",
        "workers": 1,
    }
    snapshot = run(Recipe.load(tmp_path / "recipe.toml").with_settings(settings))
    assert texts_in(snapshot.partitions) == [code.replace("Share\n\n", "").replace("\n\n", "\n")]
    assert snapshot.counts["dropped"]["classifier"] == 1

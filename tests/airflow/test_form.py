"""What the trigger form's values mean, and what its source may read."""

import pytest

from corpus_ops.errors import SettingsError
from corpus_ops.operators.form import FIELDS, form_params, read_form
from corpus_ops.recipe import Recipe
from corpus_ops.recipe.reading import ReadSettings

pytestmark = pytest.mark.xdist_group("airflow-imported")


@pytest.fixture
def recipe(tmp_path):
    for folder in "drops/2024-03-01", "public/books", "public-not", "private":
        (tmp_path / folder).mkdir(parents=True)
    sources = [
        {"name": "web", "uri": "drops", "text_field": "body"},
        {"name": "feed", "uri": "https://feed.example/{date}.jsonl?sig=hunter2", "conn_id": "feed"},
    ]
    allowed = ["public", "https://data.example", "https://files.example/open/", "s3://bucket/open", ""]
    return Recipe.from_dict({"sources": sources, "allowed_sources": allowed}, tmp_path)


def read(recipe, **conf):
    return read_form(recipe, conf, reads_source=True)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"shuffle.seed": "random", "tokenizer.sample": 5000, "shuffle.partitions": 3},
        {"shuffle.seed": 2**60 + 1, "shuffle.filename": str, "tokenizer.special_tokens": ["\n", "<eos>"]},
    ],
)
def test_an_untouched_form_is_the_recipe(recipe, settings):
    recipe = recipe.with_settings(settings)
    untouched = {name: param.resolve() for name, param in form_params(recipe).items()}
    assert tuple(untouched) == FIELDS
    assert read(recipe, **untouched) == read(recipe) == (recipe, "latest", False)
    assert read(recipe, **untouched | {"retrain": True}) == (recipe, "latest", True)


def test_the_form_shows_no_secret(recipe):
    assert "hunter2" not in str([param.dump() for param in form_params(recipe).values()])


def test_other_values_never_reach_latest(recipe):
    asked, tag, _ = read(recipe, seed=7, vocab_size=999)
    assert (asked.shuffle.seed, asked.tokenizer.vocab_size) == (7, 999)
    assert tag.startswith("form-")
    assert read(recipe, vocab_size=999, seed=7, scope="drop")[1] == tag != read(recipe, seed=8)[1]
    assert read(recipe, seed=7, tag=" mine ")[1] == "mine"
    assert read(recipe, text_field="other").tag.startswith("form-")
    with pytest.raises(SettingsError, match=r"the tag latest is for the recipe's own values.* changes shuffle\.seed"):
        read(recipe, seed=7, tag="latest")


def test_a_field_left_alone_follows_a_later_edit_of_the_recipe(recipe):
    untouched = {name: param.resolve() for name, param in form_params(recipe).items()}
    edited = recipe.with_settings({"shuffle.seed": 7, "tokenizer.kind": "bytes", "sources.encoding": "cp1252"})
    assert read(edited, **untouched) == (edited, "latest", False)


def test_every_field_may_be_empty_and_says_what_a_backfill_needs(recipe):
    for name, param in form_params(recipe).items():
        assert "Override parameters" in param.description
        assert name == "retrain" or param.resolve(None) is None
    assert "Empty: 32768." in form_params(recipe)["vocab_size"].description


def test_a_typed_source_is_read_as_the_form_says_and_has_its_own_latest(recipe, tmp_path):
    assert set(ReadSettings.__struct_fields__) <= set(FIELDS)
    typed = {"text_field": "body ", "format": "csv", "separator": " ", "columns": ["body", ""], "divider": '""'}
    asked, tag, _ = read(recipe, source=f"{tmp_path}/public", **typed)
    (source,) = asked.sources
    assert (source.text_field, source.format, source.separator) == ("body", "csv", " ")
    assert (source.columns, source.divider) == (("body",), "")
    assert (asked.name != recipe.name, tag) == (True, "latest")


def test_special_tokens_as_people_type_them(recipe):
    asked = read(recipe, special_tokens=["<a> ", "", "<b>\r", ""], end_token="<b>").recipe
    assert (asked.tokenizer.special_tokens, asked.tokenizer.end_token) == (("<a>", "<b>"), "<b>")
    assert read(recipe, special_tokens=["<|endoftext|>", ""]) == read(recipe, special_tokens=[""]) == read(recipe)


def test_a_tag_that_is_no_name_gets_the_rule(recipe):
    assert form_params(recipe)["tag"].resolve("my tag")  # Airflow's own refusal would say only "Bad Request"
    with pytest.raises(SettingsError, match="the tag 'my tag' must be up to 100 letters"):
        read(recipe, tag="my tag")


@pytest.mark.parametrize("suffix", ["parquet", "CSV.gz", "jsonl.lz4", "jsonl.zip", "tar.gz", "jsonl.gz.zst"])
def test_a_file_name_that_promises_something_else_is_refused(recipe, suffix):
    with pytest.raises(SettingsError, match="it holds JSON Lines"):
        read(recipe, filename="part-{index}." + suffix)
    with pytest.raises(SettingsError, match="it holds JSON Lines"):
        recipe.with_settings({"shuffle.filename": lambda index: f"{index}.{suffix}"})


def test_a_refusal_lists_what_is_allowed(recipe, tmp_path):
    with pytest.raises(SettingsError) as refusal:
        read(recipe, source="/elsewhere")
    assert all(part in str(refusal.value) for part in (f"web ({tmp_path}/drops)", "s3://bucket/open"))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("key", ["store", "conn_id", "pretrained", "shuffle.seed", "sead"])
def test_an_unknown_key_is_refused(recipe, key):
    with pytest.raises(SettingsError, match=f"unknown conf key '{key}'"):
        read(recipe, **{key: None})


def test_a_source_of_the_recipe_keeps_its_settings(recipe, tmp_path):
    web, feed = recipe.sources
    assert read(recipe, source="feed")[0].sources == (feed,)
    assert read(recipe, source=f"{tmp_path}/drops/")[0].sources == (web,)
    part = read(recipe, source=f"{tmp_path}/drops/2024-03-01")[0]
    assert (part.sources[0].text_field, part.store) == ("body", recipe.store)
    assert part.name != recipe.name
    only_web = recipe.with_settings({"sources": [web]})
    assert read(only_web, source=web.uri) == (only_web, "latest", False)


@pytest.mark.parametrize(
    "source",
    [
        "HERE/public",
        "file://HERE/public/books",
        "HERE/public/**/*.jsonl",
        "https://data.example/a..b.jsonl?page=2",
        "s3://bucket/open/{date}/*.zst",
    ],
)
def test_an_allowed_source_is_read_without_a_connection(recipe, tmp_path, source):
    source = source.replace("HERE", str(tmp_path))
    (only,) = read(recipe, source=source)[0].sources
    assert (only.uri, only.conn_id) == (source.removeprefix("file://"), None)


@pytest.mark.parametrize(
    "source",
    [
        "HERE/private",
        "HERE/public-not",
        "HERE/public*",
        "HERE/p*/books",
        "HERE/public/../private",
        "HERE/public/*/../../private",
        "file://HERE/private",
        "local://HERE/public",
        "HERE/drops/.env",
        "https://data.example.evil.example/a.jsonl",
        "https://data.example@evil.example/a.jsonl",
        "https://data.example:8443/a.jsonl",
        "http://data.example/a.jsonl",
        "https://files.example/open/../closed/a.jsonl",
        "https://files.example/open/%2e%2E%2fclosed/a.jsonl",
        "https://files.example/open/..\\closed/a.jsonl",
        "https://feed.example/other.jsonl",
        "s3://bucket/open?/a.jsonl",
        "s3://bucket/open/a::file://HERE/private",
    ],
)
def test_any_other_source_is_refused(recipe, tmp_path, source):
    with pytest.raises(SettingsError, match="the form may not read"):
        read(recipe, source=source.replace("HERE", str(tmp_path)))


@pytest.mark.parametrize("source", ["public", "public/*/*/*.jsonl", "public/books/out/a.jsonl", "drops/2024-03-01"])
def test_a_link_that_leads_outside_is_refused(recipe, tmp_path, source):
    (tmp_path / "public/loop").symlink_to(tmp_path / "public")
    (tmp_path / "drops/2024-03-01/books").symlink_to(tmp_path / "public/books")
    assert read(recipe, source=f"{tmp_path}/{source}")
    (tmp_path / "public/books/out").symlink_to(tmp_path / "private")
    with pytest.raises(SettingsError, match="links outside"):
        read(recipe, source=f"{tmp_path}/{source}")

import pytest

from corpus_ops import Recipe, run
from corpus_ops.basics.sizes import parse_size
from corpus_ops.cli.options import parse_settings
from corpus_ops.errors import SettingsError
from corpus_ops.recipe import Shuffle


def test_paths_are_relative_to_the_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_bytes(b'\xef\xbb\xbfstore = "../out"\r\n[[sources]]\r\nname = "a"\r\nuri = "drops/{date}/*.jsonl"\r\n')
    recipe = Recipe.load(path)
    assert (recipe.store, recipe.sources[0].uri) == (f"{tmp_path.parent}/out", f"{tmp_path}/drops/{{date}}/*.jsonl")


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("[shuffle]\nsead = 1", "Unknown field `sead`"),
        ("[shuffle]\npartitions = 0", "shuffle.partitions"),
        ("[shuffle]\npartitions = 2\nfilename = 'same.jsonl'", "to two partitions"),
        ("[shuffle]\nfilename = '../{index}.jsonl'", "inside the folder"),
        ("[shuffle]\nfilename = '{index.__class__}'", "only {index}"),
        ("[shuffle]\nfilename = '{index:9999999999d}'", "only {index}"),
        ("[tokenizer]\nvocab_size = 100", "at least 257"),
        ("[tokenizer]\nspecial_tokens = ['a', 'b']", "set tokenizer.end_token"),
        ("[tokenizer]\nsplit = 'words'", "tokenizer.split"),
        ("memory = 'lots'", "memory must be a size"),
        ("name = '../x'", "corpus name"),
        ("[[sources]]\nname = 'a'\nuri = 'x'\n[[sources]]\nname = 'a'\nuri = 'y'", "two sources are named"),
        ("name = ", "Invalid value"),
    ],
)
def test_a_wrong_setting_names_the_file_and_the_cause(tmp_path, toml, cause):
    (tmp_path / "recipe.toml").write_text(toml)
    with pytest.raises(SettingsError, match=r"recipe\.toml") as error:
        Recipe.load(tmp_path / "recipe.toml")
    assert cause in str(error.value)


def test_a_recipe_built_in_python_is_checked_too():
    with pytest.raises(SettingsError, match=r"shuffle\.holdout"):
        run(Recipe(shuffle=Shuffle(holdout=2)))


def test_set_reads_toml_or_text():
    typed = [
        "shuffle.seed=7",
        "dedup.near=true",
        "tokenizer.split=gpt2",
        "name=2026",
        'tokenizer.special_tokens=["PAD","EOS"]',
    ]
    recipe = Recipe().with_settings(parse_settings(typed))
    assert (recipe.shuffle.seed, recipe.dedup.near, recipe.tokenizer.split, recipe.name) == (7, True, "gpt2", "2026")
    assert recipe.tokenizer.evident_end_token == "EOS"


def test_a_typed_source_names_its_corpus_without_its_secrets():
    first, renewed = (Recipe().with_sources([f"https://example.org/news.jsonl?sig={sig}"]) for sig in "ab")
    assert first.name == renewed.name
    assert first.name.startswith("news-")
    assert Recipe().with_sources(["a/news"]).name != Recipe().with_sources(["b/news"]).name
    with pytest.raises(SettingsError, match="differ only in a secret"):
        Recipe().with_sources([first.sources[0].uri, renewed.sources[0].uri])


def test_sizes():
    assert [parse_size("x", size) for size in ("2GB", "1.5 GiB", "500m", 77)] == [2 * 10**9, 3 * 2**29, 500 * 10**6, 77]

"""Data sets as they are published, through whole runs."""

import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus_ops import run
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.pipeline import run_stages
from corpus_ops.stages.request import Request
from support.corpora import DATES, command, command_json, recipe_for, text, texts_in, write_rows


def write_parquet(path, *texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"text": list(texts)}), path)


@pytest.mark.parametrize("shape", ["data/{}-00000-of-00001.jsonl", "{}/part-0.jsonl"])
def test_other_splits_beside_train_are_passed_over_unless_named(tmp_path, shape):
    test = write_rows(tmp_path / "drops" / shape.format("test"), ["test"])
    assert texts_in(run(recipe_for(tmp_path)).partitions) == ["test"]
    for split in ("train", "validation"):
        write_rows(tmp_path / "drops" / shape.format(split), [split])
    summary = run_stages(Request(recipe_for(tmp_path))).summary
    assert texts_in(summary["partitions"]) == ["train"]
    assert [each["reason"].split(",")[0] for each in summary["passed_over"]] == [
        "the test split",
        "the validation split",
    ]
    named = recipe_for(tmp_path, sources__uri=[str(tmp_path / "drops"), str(test)])
    assert sorted(texts_in(run(named).partitions)) == ["test", "train"]


@pytest.mark.parametrize("uri", ["", "/t", "/t/data/lang=en", "/t/data/*/part-*.parquet"])
@pytest.mark.parametrize(
    ("kind", "log"), [("Delta", "_delta_log/0.json"), ("Hudi", ".hoodie/x"), ("Iceberg", "metadata/v1.metadata.json")]
)
def test_a_table_with_a_log_is_refused_by_name(tmp_path, uri, kind, log):
    write_parquet(tmp_path / "drops/t/data/lang=en/part-0.parquet", "deleted")
    write_rows(tmp_path / "drops/t" / log, [{}])
    with pytest.raises(InputError, match=f"drops/t is a {kind} table"):
        run(recipe_for(tmp_path, sources__uri=f"{tmp_path}/drops{uri}"))


def test_the_limit_on_rejections_holds_for_bytes(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", [*range(200), b"{" + b"x" * 50_000 + b"\n"])
    with pytest.raises(InputError, match=r"50 kB of .* are rejected.*a\.jsonl line 201"):
        run(recipe_for(tmp_path))
    assert run(recipe_for(tmp_path, clean__max_rejected=0.9)).counts["dropped"]["rejected"] == 1


def test_a_file_that_gives_only_rejections_fails_its_drop_by_name(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", range(500))
    (tmp_path / "drops/book.txt").write_bytes("Café".encode("cp1252"))
    with pytest.raises(InputError, match=r"book\.txt gave only rejected rows.*encoding"):
        run(recipe_for(tmp_path))


def test_members_of_an_archive_are_counted_explained_and_passed_over_like_files(tmp_path):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("set/a.jsonl", "".join(json.dumps({"text": text(n)}) + "\n" for n in range(300)) + "{\n")
        archive.writestr("set/b.txt", "a story")
        archive.writestr("set/README.md", "about")
    write_rows(tmp_path / "drops" / DATES[0] / "x.zip", [content.getvalue()])
    summary = run_stages(Request(recipe_for(tmp_path))).summary
    assert summary["formats"] == {"jsonl": 300, "text": 1}
    assert [each["file"].partition("x.zip/")[2] for each in summary["passed_over"]] == ["set/README.md"]
    assert "300 jsonl, 1 text" in command("show", "--store", tmp_path / "store").stdout
    (story,) = command_json("why", "a story", "--store", tmp_path / "store")["occurrences"]
    assert story["file"].endswith("x.zip/set/b.txt")
    (broken,) = command_json("why", "set/a.jsonl:301", "--store", tmp_path / "store")["occurrences"]
    assert broken["verdict"] == "rejected"


def test_the_recipes_own_end_token_divides_a_text_file(tmp_path):
    write_rows(tmp_path / "drops/a.txt", [b"one\n</s>\ntwo\n<|endoftext|>\nthree\n"])
    assert run(recipe_for(tmp_path, tokenizer__special_tokens=["</s>"])).counts["kept"] == 3


def test_set_addresses_one_source_and_takes_a_typed_tab(tmp_path):
    write_rows(tmp_path / "a/x.csv", [b"id\ttext\n1\tone, two\n"])
    write_rows(tmp_path / "b/x.csv", [b"id,text\n1,three\n"])
    recipe = tmp_path / "recipe.toml"
    recipe.write_text('tokenizer.kind = "bytes"\nsources = [{name = "a.v1", uri = "a"}, {name = "b", uri = "b"}]')
    summary = command_json("run", "--recipe", recipe, "--set", r"sources.a.v1.separator=\t")
    assert sorted(texts_in(summary["partitions"])) == ["one, two", "three"]
    assert "it has a.v1, b" in command("run", "--recipe", recipe, "--set", "sources.c.weight=2", status=2).stderr


@pytest.mark.parametrize(
    ("key", "choices"),
    [
        ("tokenizer.kind", "bpe, word-bpe, bytes"),
        ("tokens.format", "megatron, datatrove, llm.c"),
        ("shuffle.scope", "drop, corpus"),
    ],
)
def test_a_wrong_choice_lists_the_valid_ones(tmp_path, key, choices):
    with pytest.raises(SettingsError, match=f"{key}.*{choices}"):
        recipe_for(tmp_path).with_settings({key: "other"})

"""Files stay in, and forgotten files stay out, through several edits and moves in a row."""

import gzip
import shutil

import pytest

from corpus_ops import run
from corpus_ops.errors import SettingsError
from support.corpora import DATES, command, command_json, recipe_for, texts_in, write_rows
from support.http_server import http_server


def corpus(folder, sources, **options):
    tables = [{"name": name, "uri": str(folder / uri)} for name, uri in sources.items()]
    return "".join(sorted(texts_in(run(recipe_for(folder, sources=tables), **options).partitions)))


def write(folder, files):
    for path, texts in files.items():
        write_rows(folder / path, list(texts))


def forget(folder, *target):
    return command_json("forget", *target, "--store", folder / "store")


def test_one_source_can_become_two_that_read_other_fields(tmp_path):
    write_rows(tmp_path / "in/a.jsonl", [{"text": "a", "title": "b"}])
    assert corpus(tmp_path, {"web": "in"}) == "a"
    both = [{"name": field, "uri": str(tmp_path / "in"), "text_field": field} for field in ("text", "title")]
    assert sorted(texts_in(run(recipe_for(tmp_path, sources=both)).partitions)) == ["a", "b"]
    write_rows(tmp_path / "in/a.jsonl", [{"text": "cc", "title": "d"}])
    assert sorted(texts_in(run(recipe_for(tmp_path, sources=both)).partitions)) == ["cc", "d"]


@pytest.mark.parametrize("runs_between", [True, False])
def test_a_renamed_source_keeps_its_drops_when_the_project_moves(tmp_path, runs_between):
    old, new = tmp_path / "old", tmp_path / "new"
    write(old, {f"in/{DATES[0]}/a.jsonl": "a"})
    corpus(old, {"web": "in"})
    if runs_between:
        corpus(old, {"crawl": "in"})
    old.rename(new)
    write(new, {f"in/{DATES[1]}/a.jsonl": "b"})
    assert corpus(new, {"crawl": "in"}, date=DATES[1]) == "ab"


def test_a_renamed_source_is_still_kept_from_losing_its_files(tmp_path):
    write(tmp_path, {"q1/a.jsonl": "a", "q2/a.jsonl": "b"})
    assert corpus(tmp_path, {"web": "q1"}) == corpus(tmp_path, {"crawl": "q1"}) == "a"
    with pytest.raises(SettingsError, match="has another address"):
        corpus(tmp_path, {"crawl": "q2"})


def test_a_source_that_is_split_and_joined_keeps_a_vanished_file(tmp_path):
    write(tmp_path, {"in/en.jsonl": "a", "in/de1.jsonl": "b", "in/de2.jsonl": "c"})
    corpus(tmp_path, {"web": "in"})
    (tmp_path / "in/de1.jsonl").unlink()
    assert corpus(tmp_path, {"web": "in/en*", "german": "in/de*"}) == corpus(tmp_path, {"web": "in"}) == "abc"


def test_a_tag_keeps_its_own_files_when_latest_changes_their_drop_or_the_project_moves(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    write(old, {f"in/{DATES[0]}/a.jsonl": "a", f"more/{DATES[0]}/x.jsonl": "x", "more/.keep": ""})
    corpus(old, {"web": "in"})
    assert corpus(old, {"web": "in", "more": "more"}, tag="wide") == "ax"
    shutil.rmtree(old / "more" / DATES[0])
    write(old, {f"in/{DATES[0]}/b.jsonl": "b"})
    old.rename(new)
    assert corpus(new, {"web": "in"}) == "ab"
    command("gc", "--keep-days", 0, "--delete", "--store", new / "store")
    assert corpus(new, {"web": "in", "more": "more"}, tag="wide", date=DATES[1]) == "abx"


@pytest.mark.parametrize("change", ["project moved", "source moved", "compressed"])
def test_a_forgotten_file_stays_out_when_its_address_and_its_content_change(tmp_path, change):
    folder, uri = tmp_path / "old", "in"
    write(folder, {"in/a.jsonl": "a", "in/secret.jsonl": "s"})
    corpus(folder, {"web": uri})
    forget(folder, "secret.jsonl")
    secret = write_rows(folder / "in/secret.jsonl", ["s", "t"])
    if change == "project moved":
        folder = folder.rename(tmp_path / "new")
    elif change == "source moved":
        uri = (folder / uri).rename(folder / "elsewhere").name
    else:
        secret.with_suffix(".jsonl.gz").write_bytes(gzip.compress(secret.read_bytes()))
    assert corpus(folder, {"web": uri}) == corpus(folder, {"web": uri}) == "a"


def test_a_forgotten_file_stays_out_under_a_renewed_login(tmp_path):
    with http_server() as site:
        site.files |= {"/a.jsonl": b'{"text":"a"}\n', "/secret.jsonl": b'{"text":"s"}\n'}
        recipe = recipe_for(tmp_path, sources=[{"name": "web", "uri": str(tmp_path / "list"), "url_list": True}])
        (tmp_path / "list").write_text(f"{site.url}/a.jsonl\n{site.url}/secret.jsonl?token=first")
        run(recipe)
        forget(tmp_path, "secret.jsonl")
        site.files["/secret.jsonl"] += b'{"text":"t"}\n'
        (tmp_path / "list").write_text(f"{site.url}/a.jsonl\n{site.url}/secret.jsonl?token=second")
        assert texts_in(run(recipe).partitions) == ["a"]


def test_a_forgotten_drop_stays_out_under_another_name(tmp_path):
    write(tmp_path, {f"in/{DATES[0]}/a.jsonl": "s", f"in/{DATES[1]}/a.jsonl": "a"})
    corpus(tmp_path, {"web": "in"})
    forget(tmp_path, DATES[0])
    (tmp_path / "in" / DATES[0]).rename(tmp_path / "in/removed")
    assert corpus(tmp_path, {"web": "in"}) == "a"


@pytest.mark.parametrize("target", [[DATES[0]], ["a.jsonl", "--date", DATES[0]]])
def test_forget_goes_by_the_drop_in_which_a_file_is_published(tmp_path, target):
    write(tmp_path, {f"in/good/{DATES[0]}/a.jsonl": "s", f"in/good/{DATES[1]}/a.jsonl": "a"})
    assert corpus(tmp_path, {"web": "in"}) == corpus(tmp_path, {"web": "in/good"}) == "as"
    assert len(forget(tmp_path, *target)["snapshots"]) == 2
    assert corpus(tmp_path, {"web": "in/good"}) == corpus(tmp_path, {"web": "in"}) == "a"

"""The Hugging Face Hub, as a stand-in on loopback."""

import io

import pytest

from corpus_ops import run
from corpus_ops.errors import InputError, SettingsError, TransientError
from corpus_ops.recipe import Source
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.fetching import fetch
from corpus_ops.sources.files import SourceFile
from corpus_ops.sources.hub_configs import files_to_pass_over
from support.corpora import recipe_for, texts_in
from support.http_server import Reply
from support.hub_server import DATA_SET, GATED
from support.sources import CONTENT, QUICK, contents_of, download, listed

SEVERAL = """---
configs:
- config_name: en
  default: true
  data_files:
  - {split: train, path: en/a*}
  - {split: test, path: [./en/b.csv]}
  - {split: validation, path: en/c.csv}
- config_name: no
  data_dir: "no"
  data_files: "**/*.csv"
- config_name: benchmark
  data_files: [{split: easy, path: en/b.csv}, {split: hard, path: en/c.csv}]
---
# A data set
"""
ONE = "---\nconfigs:\n- data_files: [{split: train_sft, path: '**/a*'}, {split: test_sft, path: en/b.csv}]\n---"
PATHS = ["en/a.csv", "en/b.csv", "en/c.csv", "no/deep/a.csv", "stats.csv"]


@pytest.mark.parametrize("path", ["", "/data/*.jsonl", "/data/a b.jsonl", "@refs/convert/parquet/data"])
def test_a_file_is_fetched_from_another_host_without_the_token(hub, other_site, path):
    hub.site.authorization = "Bearer hf_other"
    credentials = Credentials("huggingface", password="hf_other")
    moved = Reply(302, headers={"Location": other_site.put("/blob", CONTENT) + "?Signature=1"})
    for revision in ("main", "refs/convert/parquet"):
        hub.publish({"README.md": b"", "data/a b.jsonl": CONTENT}, revision)
        hub.site.usual_at[hub.download_path("data/a b.jsonl", revision)] = moved
    other_site.misbehave("/blob", Reply(cut=100_000), Reply(cut=100_000))
    contents, fetched = download(DATA_SET + path, credentials)
    assert contents == [CONTENT] and other_site.statuses[-1] == 206
    assert not any(request.headers["Authorization"] for request in other_site.requests)
    assert contents_of(DATA_SET + path, credentials=credentials, known_version=fetched.version) == [None]


def test_a_data_set_that_is_closed_is_not_empty(hub):
    hub.site.authorization = "Bearer hf_other"
    with pytest.raises(InputError, match=DATA_SET):
        listed(DATA_SET)
    with pytest.raises(SettingsError, match="OWNER/NAME"):
        listed("hf://org/model")


@pytest.mark.parametrize("path", ["/api/datasets/org/set", "/datasets/org/set/resolve/main/a.csv"])
@pytest.mark.parametrize("limit", ['"resolvers";r=0;t=900', '"day";r=5;t=5000, "api"; t=900; r=0'])
def test_the_pause_that_the_rate_limit_asks_for_is_heard(hub, path, limit):
    hub.publish({"a.csv": b"x"})
    hub.site.usual_at[path] = Reply(429, headers={"RateLimit": limit})
    with pytest.raises(TransientError, match=r"429 .* asks for a pause of 900 s"):
        download(DATA_SET)
    assert hub.site.statuses.count(429) == 1


def test_a_short_rate_limit_is_outlasted(hub):
    hub.publish({"a.csv": b"x"})
    for path in ("/api/datasets/org/set", hub.download_path("a.csv")):
        hub.site.misbehave(path, Reply(429, headers={"RateLimit": '"resolvers";r=0;t=1'}))
    assert contents_of(DATA_SET) == [b"x"]


def passed_over(hub, readme, path="", config=None, listed_paths=PATHS):
    hub.publish(dict.fromkeys(PATHS, b"x") | ({"README.md": readme.encode()} if readme else {}))
    files = [SourceFile("", name, f"{DATA_SET}/{name}") for name in listed_paths]
    reasons = files_to_pass_over(DATA_SET + path, None, config, files, QUICK)
    return {file.name: reason for file, reason in reasons.items()}


def test_a_gated_data_set_explains_itself_after_one_request(hub):
    hub.publish(dict.fromkeys(PATHS, b"x"))
    hub.gate()
    with pytest.raises(SettingsError, match=f"{DATA_SET}: .*{GATED}.*HF_TOKEN"):
        passed_over(hub, SEVERAL)
    assert len(hub.downloads) == 1
    file = SourceFile("", "a.csv", f"{DATA_SET}/en/a.csv")
    with pytest.raises(SettingsError, match=GATED):
        fetch(file, Source(name="test", uri=file.uri), None, io.BytesIO())


def test_a_data_set_that_is_gated_even_for_listing_explains_itself(hub):
    hub.site.usual = Reply(401, headers={"X-Error-Code": "GatedRepo", "X-Error-Message": GATED})
    with pytest.raises(SettingsError, match=GATED):
        listed(DATA_SET)


def test_several_configs_are_listed_for_the_user_to_choose(hub):
    with pytest.raises(SettingsError, match=r"several configs: en, no, benchmark. Set config"):
        passed_over(hub, SEVERAL)
    with pytest.raises(SettingsError, match=r"no config 'de'. It has en, no, benchmark"):
        passed_over(hub, SEVERAL, config="de")


def test_other_configs_and_splits_are_passed_over_with_their_reason(hub):
    assert passed_over(hub, "\ufeff" + SEVERAL.replace("\n", "\r\n"), config="en") == {
        "en/b.csv": "in the data set's test split",
        "en/c.csv": "in the data set's validation split",
        "no/deep/a.csv": "not in the data set's config en",
        "stats.csv": "not in the data set's config en",
    }


@pytest.mark.parametrize(
    ("readme", "path", "config", "listed_paths", "kept"),
    [
        (SEVERAL, "", "no", PATHS, ["no/deep/a.csv"]),
        (SEVERAL, "", "benchmark", PATHS, ["en/b.csv", "en/c.csv"]),
        (SEVERAL, "", "??", PATHS, ["en/a.csv", "no/deep/a.csv"]),
        (SEVERAL, "/no", None, ["no/deep/a.csv"], ["no/deep/a.csv"]),
        (SEVERAL, "/en/b.csv", "no", ["en/b.csv"], ["en/b.csv"]),
        (SEVERAL, "/en/b*", None, ["en/b.csv"], ["en/b.csv"]),
        (SEVERAL, "/*.csv", None, ["stats.csv"], ["stats.csv"]),
        (ONE, "", None, PATHS, ["en/a.csv", "no/deep/a.csv"]),
        (ONE, "/en", None, PATHS[:3], ["en/a.csv"]),
        (ONE, "/{date}", None, ["en/b.csv"], []),
        ("---\nlicense: mit\n---\n", "", None, PATHS, PATHS),
        ("# No front matter", "", None, PATHS, PATHS),
        (None, "", None, PATHS, PATHS),
    ],
    ids=lambda value: {SEVERAL: "several", ONE: "one"}.get(str(value)),
)
def test_which_files_are_meant(hub, readme, path, config, listed_paths, kept):
    reasons = passed_over(hub, readme, path, config, listed_paths)
    assert [name for name in listed_paths if name not in reasons] == kept


def test_a_config_cannot_be_chosen_from_a_readme_without_sound_ones(hub):
    with pytest.raises(SettingsError, match="names no configs"):
        passed_over(hub, "# Words only", config="en")
    for front_matter in ("configs: [", "configs: words"):
        with pytest.raises(InputError, match=f"cannot read the configs in {DATA_SET}/README.md"):
            passed_over(hub, f"---\n{front_matter}\n---\n")


def test_the_corpus_follows_the_config_from_run_to_run(hub, tmp_path):
    hub.publish({path: f"text\n{path}\n".encode() for path in PATHS} | {"README.md": SEVERAL.encode()})
    for config, expected in (("en", "en/a.csv"), ("no", "no/deep/a.csv"), ("en", "en/a.csv")):
        snapshot = run(recipe_for(tmp_path, sources=[{"name": "hub", "uri": DATA_SET, "config": config}], workers=1))
        assert texts_in(snapshot.partitions) == [expected]

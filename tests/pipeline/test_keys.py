"""What enters a key, and what must not."""

import hashlib
import json
import re

import msgspec
import pytest

from corpus_ops import Recipe, run
from corpus_ops.basics.libraries import versions_of
from corpus_ops.errors import CorpusError
from corpus_ops.pipeline import run_stages
from corpus_ops.stages.basis import MACHINE_SETTINGS, pin_settings
from corpus_ops.stages.request import Request
from corpus_ops.store.graph import Reach
from corpus_ops.store.keys import key_of
from corpus_ops.store.kinds import KINDS
from corpus_ops.store.snapshots import snapshot_artifact
from corpus_ops.store.store import Store
from support.corpora import DATES, file_states, recipe_for, text, write_drops, write_rows
from support.http_server import http_server

NO_BEARING = {
    "name": "it chooses the corpus",
    "store": "it says where the corpus lies",
    "store_conn_id": "credentials",
    "schedule": "it says when runs start",
    "allowed_sources": "it limits the trigger form",
    "workers": "the bytes never depend on the machine",
    "memory": "the bytes never depend on the machine",
    "cluster": "the bytes never depend on the machine",
    "keep_days": "only gc reads it",
    "export": "it says where a finished snapshot is copied to",
    "sources.conn_id": "credentials",
    "sources.keep_raw": "it says what the store keeps of a file, and the rows are the same",
    "sources.closed": "it stops the listing, and the files stay",
    "sources.config": "it chooses among the files on the Hub; tests/sources covers it",
}
# A value for every other setting. The run must then give another snapshot, or stop.
CHANGES = {
    "sources.name": "other",
    "sources.uri": "{folder}/drops/*/a.*",
    "sources.exclude": ["b.jsonl"],
    "sources.text_field": "meta.at",
    "sources.format": "lines",
    "sources.every_split": True,
    "sources.encoding": "latin-1",
    "sources.separator": ";",
    "sources.divider": "---",
    "sources.quoting": "none",
    "sources.columns": ["text"],
    "sources.rows_field": "",
    "steps": [{"use": "length", "min_chars": 100}],
    "dedup.similarity": 0.9,
    "sources.html": True,
    "sources.extractor": "trafilatura",
    "sources.weight": 2,
    "sources.url_list": True,
    "sources.sha256": "0" * 64,
    "clean.max_rejected": 0.0,
    "clean.nfc": True,
    "clean.min_chars": 100,
    "dedup.near": True,
    "dedup.blocklist": "{folder}/blocked",
    "shuffle.seed": 7,
    "shuffle.partitions": 2,
    "shuffle.filename": "{{index}}.jsonl",
    "shuffle.scope": "corpus",
    "shuffle.holdout": 0.2,
    "tokenizer.kind": "bytes",
    "tokenizer.vocab_size": 290,
    "tokenizer.split": "gpt2",
    "tokenizer.special_tokens": ["</s>", "<eos>"],
    "tokenizer.sample": "2kB",
    "tokenizer.pretrained": "{folder}/given.json",
    "tokenizer.end_token": "</s>",
    "tokens.format": "llm.c",
}


def dotted(settings, prefix=""):
    for name, value in settings.items():
        table = value[0] if isinstance(value, list | tuple) and value else value
        yield from dotted(table, f"{prefix}{name}.") if isinstance(table, dict) else [prefix + name]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    write_rows(write_drops(folder / "drops", DATES[:1]) / DATES[0] / "c.jsonl", [b"broken\n", *range(200, 300)])
    (folder / "blocked").write_text(hashlib.sha256(text(1).encode()).hexdigest())
    tokenizer = {"vocab_size": 300, "special_tokens": ["<eos>", "</s>"], "end_token": "<eos>"}
    recipe = recipe_for(folder, clean__max_rejected=0.1, tokenizer=tokenizer)
    snapshot = run(recipe)
    snapshot.tokenizer.save(folder / "given.json")
    return folder, recipe, snapshot


def test_every_setting_has_a_change_or_a_reason(base):
    assert set(dotted(msgspec.to_builtins(base[1]))) == CHANGES.keys() | NO_BEARING.keys()
    assert set(MACHINE_SETTINGS) <= NO_BEARING.keys()


@pytest.mark.parametrize("key", CHANGES)
def test_a_changed_setting_is_never_nothing_new(base, key):
    folder, recipe, snapshot = base
    value = CHANGES[key].format(folder=folder) if isinstance(CHANGES[key], str) else CHANGES[key]
    if key == "dedup.similarity":
        recipe = recipe.with_settings({"dedup.near": True})
        snapshot = run(recipe, tag=key)
    assert run(recipe, tag=key).id == snapshot.id
    changed = Request(recipe.with_settings({key: value}), tag=key)
    if key in ("sources.url_list", "sources.sha256", "clean.max_rejected"):
        with pytest.raises(CorpusError):
            run_stages(changed).raise_problems()
    else:
        assert run_stages(changed).summary["snapshot_id"] != snapshot.id


def test_a_new_field_changes_no_key_while_it_has_its_default():
    before = msgspec.defstruct("Settings", [("size", int, 1)])
    after = msgspec.defstruct("Settings", [("mode", str, "plain"), ("size", int, 1)])
    assert key_of(before(size=2)) == key_of(after(size=2)) != key_of(after(size=2, mode="other"))


def test_the_default_settings_have_the_pin_of_store_format_1():
    assert pin_settings(Recipe.from_dict({})) == "a138eddfc828fb54f68457bc"


def test_the_walk_reaches_every_artifact_and_file_that_a_manifest_names(tmp_path):
    write_rows(write_drops(tmp_path / "drops") / "odd.jsonl", [b"broken\n", *range(500, 700)])
    (tmp_path / "drops/page.html").write_text("<p>A page.")
    (tmp_path / "blocked").write_text(hashlib.sha256(text(1).encode()).hexdigest())
    settings = {"dedup__near": True, "dedup__blocklist": str(tmp_path / "blocked"), "shuffle__holdout": 0.1}
    (tmp_path / "own.py").write_text("def shout(document):\n    return document.text.upper()")
    steps = [{"use": "own:shout", "folder": str(tmp_path)}, {"use": "length", "min_chars": 100}]
    snapshot = run(recipe_for(tmp_path, tokenizer={"vocab_size": 300}, steps=steps, **settings))
    reach = Reach(Store(str(tmp_path / "store")), [snapshot_artifact(snapshot.id)]).whole()
    reached = {*reach.manifests, *(file.path for file in reach.files()), *(file.blob for file in reach.source_files())}
    named = re.findall(r'"([a-z]+/[\w-]*[0-9a-f]{24}[^"]*)"', msgspec.json.encode(reach.manifests).decode())
    assert set(named) == reached
    assert {type(each) for each in reach.manifests.values()} == {
        kind for folder, kind in KINDS.items() if not folder.startswith("scratch/")
    }
    partitions = next(each for artifact, each in reach.manifests.items() if artifact.startswith("partitions/"))
    assert partitions.libraries == versions_of("zstd")


def test_a_blocklist_is_read_once_and_named_by_its_digests(tmp_path):
    write_drops(tmp_path / "drops", DATES[:1])
    with http_server() as site:
        for night in range(2):
            content = f"# written at {night}\n{hashlib.sha256(text(1).encode()).hexdigest()}\n"
            outcome = run_stages(Request(recipe_for(tmp_path, dedup__blocklist=site.put("/list", content.encode()))))
            assert (outcome.up_to_date, outcome.summary["documents"]["dropped"]["blocked"]) == (bool(night), 1)
        assert len(site.requests) == 2


def test_a_new_file_leaves_the_other_groups_alone(tmp_path):
    for number in range(300):
        write_rows(tmp_path / f"drops/{number}.jsonl", [{"text": f"text {number}", "padding": "x" * 200_000}])
    run(recipe_for(tmp_path))
    scans = file_states(tmp_path / "store/scans")
    write_rows(tmp_path / "drops/!first.jsonl", [1])
    run(recipe_for(tmp_path))
    new = [path for path in file_states(tmp_path / "store/scans").keys() - scans if path.name == "manifest.json"]
    (names,) = [json.loads(path.read_text())["body"]["names"] for path in new]
    assert names[0] == "!first.jsonl" and len(names) < 150

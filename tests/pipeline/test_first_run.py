import hashlib
import json

import lm_dataformat
import pytest
import tokenizers

from corpus_ops import Snapshot, run
from corpus_ops.cli.sample_text import write_sample
from corpus_ops.errors import InputError, SettingsError
from support.corpora import (
    command,
    command_json,
    file_states,
    output_bytes,
    read_lines,
    read_megatron,
    recipe_for,
    text,
    texts_in,
    write_drops,
    write_rows,
)

BPE = {"tokenizer__kind": "bpe", "tokenizer__vocab_size": 400}


def test_real_text_becomes_what_the_reference_libraries_make_of_it(tmp_path):
    source = write_sample(tmp_path / "drops")
    arguments = "run", source, "--store", tmp_path / "store", "--set", "tokenizer.vocab_size=1000"
    result = command_json(*arguments, "--set", "tokenizer.sample=300kB", "--set", "shuffle.scope=corpus")

    read = texts_in(map(str, sorted(source.glob("*/*.jsonl"))))
    distinct = {each for each in read if each.strip()}
    written = [row for path in result["partitions"] for row in lm_dataformat.Reader(path).stream_data()]
    assert sorted(written) == sorted(distinct)
    empty = sum(not each.strip() for each in read)
    assert result["documents"]["dropped"] == {
        "duplicate": len(read) - empty - len(distinct),
        "empty": empty,
        "rejected": 0,
    }

    ours = tokenizers.Tokenizer.from_file(result["tokenizer"])
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = ours.pre_tokenizer
    sample = []
    while sum(len(each.encode()) for each in sample) < 300_000:
        sample.append(written[len(sample)])
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=1000, special_tokens=["<|endoftext|>"], initial_alphabet=alphabet
    )
    theirs.train_from_iterator(sample, trainer)
    assert json.loads(ours.to_str())["model"]["merges"] == json.loads(theirs.to_str())["model"]["merges"]

    documents = [ids for path in result["token_files"] for ids in read_megatron(path)]
    assert sum(map(len, documents)) == result["tokens"]
    assert [ids.tolist() for ids in documents[::40]] == [[*ours.encode(each).ids, 0] for each in written[::40]]
    tokenizer = Snapshot.open(result["snapshot"]).tokenizer
    assert [tokenizer.decode(ids) for ids in documents] == written


def test_rows_keep_their_metadata_and_every_row_is_counted(tmp_path):
    odd_meta = b'{"n": 1234567890123456789012345678901234567890, "x": 1.10, "nan": NaN}'
    rows = [
        b'{"text": "first", "meta": ' + odd_meta + b"}\n",
        {"text": "first", "meta": {"loses": True}},
        {"id": 7, "text": "flat <|endoftext|>"},
        b'{"text": "lone \\ud800"}\n',
        "lone ?",
        " \n ",
        b"{broken\n",
    ]
    write_rows(tmp_path / "drops/rows.jsonl", rows)
    snapshot = run(recipe_for(tmp_path, clean__max_rejected=0.2, **BPE))

    dropped = {"duplicate": 2, "empty": 1, "rejected": 1}
    assert snapshot.counts == {"read": 7, "kept": 3, "holdout": 0, "repaired": 1, "dropped": dropped}
    assert sorted(read_lines(snapshot.partitions[0])) == [
        b'{"text":"first","meta":' + odd_meta + b"}",
        b'{"text":"flat <|endoftext|>","meta":{"id": 7}}',
        b'{"text":"lone ?","meta":{}}',
    ]
    assert all(ids.tolist().count(snapshot.end_id) == 1 for ids in read_megatron(snapshot.token_files[0]))
    (aside,) = map(json.loads, read_lines(snapshot.summary["rejected_files"][0]))
    assert (aside["file"], aside["line"], aside["row"].strip()) == ("rows.jsonl", 7, "{broken")


def test_running_again_changes_nothing_and_the_source_is_never_shared(tmp_path):
    source, recipe = write_drops(tmp_path / "drops"), recipe_for(tmp_path)
    untouched = file_states(source)
    first = run(recipe)
    stored = file_states(tmp_path / "store")
    assert run(recipe).id == first.id
    assert file_states(tmp_path / "store") == stored
    assert file_states(source) == untouched
    assert not [path for path in stored if "scratch" in path.parts]

    with (source / "2026-01-01/b.jsonl").open("r+b") as file:
        file.write(b"edited in place")
    assert command_json("verify", "--store", tmp_path / "store")["ok"]


def test_bytes_do_not_depend_on_workers_memory_or_how_the_input_is_split(tmp_path):
    rows = [{"text": text(number, 400)} for number in range(9000)]
    write_rows(tmp_path / "one/drops/all.jsonl", rows)
    for part in range(5):
        write_rows(tmp_path / f"many/drops/{part}.jsonl.zst", rows[part::5])
    settings = {"shuffle__partitions": 1, "tokenizer__sample": "5MB", **BPE}
    one = run(recipe_for(tmp_path / "one", workers=2, **settings))
    many = run(recipe_for(tmp_path / "many", memory="400MB", **settings))
    assert one.summary["text_bytes"] > 20_000_000  # several frames, spill runs and windows
    assert sorted(output_bytes(one).values()) == sorted(output_bytes(many).values())


def test_order_follows_the_seed_and_not_the_partitions(tmp_path):
    write_drops(tmp_path / "drops")
    three, seven = (run(recipe_for(tmp_path, shuffle__scope="corpus", shuffle__partitions=n)) for n in (3, 7))
    assert [path.rpartition("/")[2] for path in three.partitions] == [f"file_{n:010d}.jsonl.zst" for n in range(3)]
    assert texts_in(three.partitions) == texts_in(seven.partitions)
    sizes = [len("".join(texts_in([path])).encode()) for path in seven.partitions]
    assert len(sizes) == 7
    assert max(sizes) < 1.2 * min(sizes)

    by_drop = run(recipe_for(tmp_path, shuffle__partitions=2))
    assert len(by_drop.partitions) == 6
    assert [row["text"] for row in by_drop.documents()] == texts_in(three.partitions)

    drawn = run(recipe_for(tmp_path, shuffle__seed="random"))
    assert [row["text"] for row in drawn.documents()] != texts_in(three.partitions)
    assert (
        run(recipe_for(tmp_path, shuffle__seed="random", shuffle__partitions=1)).summary["seed"]
        == drawn.summary["seed"]
    )


@pytest.mark.parametrize(
    ("filename", "names", "token_name"),
    [
        ("my_{index}.test", ["my_0.test", "my_1.test", "my_2.test"], "my_0.test.bin"),
        (lambda index: f"{'abc'[index]}.jsonl.gz", ["a.jsonl.gz", "b.jsonl.gz", "c.jsonl.gz"], "a.bin"),
    ],
)
def test_the_user_names_the_files_even_with_fewer_documents(tmp_path, filename, names, token_name):
    write_rows(tmp_path / "drops/two.jsonl", [1, 2])
    snapshot = run(recipe_for(tmp_path, shuffle__filename=filename, shuffle__partitions=3))
    assert [path.rpartition("/")[2] for path in snapshot.partitions] == names
    assert [len(read_lines(path)) for path in snapshot.partitions] == [1, 1, 0]
    assert snapshot.token_files[0].endswith(f"/{token_name}")
    assert [len(ids) > 0 for ids in snapshot.token_arrays()] == [True, True]


@pytest.mark.parametrize(
    ("tokenizer", "token_format"),
    [({"kind": "word-bpe", "vocab_size": 500}, "datatrove"), ({"kind": "bytes"}, "llm.c")],
)
def test_each_kind_and_format_gives_the_text_back(tmp_path, tokenizer, token_format):
    write_drops(tmp_path / "drops")
    snapshot = run(recipe_for(tmp_path, tokenizer=tokenizer, tokens__format=token_format))
    ids, pieces = next(snapshot.batches(snapshot.tokens))[0].tolist(), []
    while ids:
        end = ids.index(snapshot.end_id)
        pieces.append(snapshot.tokenizer.decode(ids[:end]).split())
        ids = ids[end + 1 :]
    assert pieces == [row["text"].split() for row in snapshot.documents()]
    assert (snapshot.token_arrays()[0][0] == snapshot.end_id) == (token_format == "llm.c")
    assert command_json("verify", "--store", tmp_path / "store")["ok"]


def test_a_given_tokenizer_is_copied_and_pinned(tmp_path):
    write_drops(tmp_path / "drops", ["2026-01-01"])
    given = tmp_path / "given.json"
    run(recipe_for(tmp_path, store="first", **BPE)).tokenizer.save(given)
    sha256 = hashlib.sha256(given.read_bytes()).hexdigest()
    recipe = recipe_for(tmp_path, tokenizer__pretrained=str(given))
    assert run(recipe).summary["tokenizer_sha256"] == sha256
    given.unlink()
    write_drops(tmp_path / "drops", ["2026-01-02"])
    assert run(recipe).summary["tokenizer_sha256"] == sha256


def test_too_many_rejected_rows_fail_with_the_first_few(tmp_path):
    write_rows(tmp_path / "drops/wrong.jsonl", [{"content": "a"}, {"content": "b"}])
    with pytest.raises(InputError, match=r"2 of 2 rows.*max_rejected.*wrong\.jsonl line 1.*content"):
        run(recipe_for(tmp_path))
    assert run(recipe_for(tmp_path, sources__text_field="content")).counts["kept"] == 2
    with pytest.raises(InputError, match="cannot read what was taken in before"):
        run(recipe_for(tmp_path))


def test_a_sample_that_cannot_fit_names_the_setting(tmp_path):
    spelled = (
        f"{number * 2654435761 % 2**61:x}".translate(str.maketrans("0123456789", "ghijklmnop"))
        for number in range(1_200_000)
    )
    write_rows(tmp_path / "drops/words.jsonl", [" ".join(spelled)])
    with pytest.raises(SettingsError, match=r"lower tokenizer\.sample, or raise memory"):
        run(recipe_for(tmp_path, memory="400MB", **BPE))


def test_the_command_says_what_it_made(tmp_path):
    arguments = "run", write_drops(tmp_path / "drops"), "--store", tmp_path / "store", "--set", "tokenizer.kind=bytes"
    first = command(*arguments)
    assert "200 kept of 240 read; dropped 40 duplicate" in first.stdout
    assert "shuffled within each drop" in first.stdout
    assert "Reading" in first.stderr
    assert command(*arguments).stdout.startswith("Nothing new")
    assert "unknown setting 'shuffle.sed'" in command(*arguments, "--set", "shuffle.sed=1", status=2).stderr

import pytest

from corpus_ops.formats.clutter import clutter_reason
from corpus_ops.formats.splits import may_be_other_split, other_splits

CLUTTER = """README README_zh.md readme.pt-BR.txt README-zh-Hans.rst README_FIRST.txt LICENSE-DATA.txt
DATA_LICENSE.md THIRD_PARTY_LICENSE.txt LICENSE-APACHE CHANGELOG.md changelog.txt NOTICE.txt CONTRIBUTING.md HISTORY.md
de_sha256.txt sha256_de.txt MD5SUMS a.jsonl.md5 checksums.json urls.txt download_urls.txt file_list.txt state.json
licence_cc-by-4.0.txt dataset_info.json dataset-metadata.json cache-0123456789abcdef.arrow"""
DATA = """license-plates.jsonl license-plates.txt readme-corpus.parquet readme-corpus.txt readme_00017.md README.jsonl
licenses.csv changelogs.jsonl history.txt news.txt NEWS.txt notice.txt urls.jsonl curls.txt state.jsonl states.json
state_of_the_union.txt metadata.jsonl sha256-explained.md shakespeare.txt marsha1.txt driving_license.txt"""


def test_side_files_are_clutter_and_their_namesakes_are_not():
    assert [name for name in CLUTTER.split() if not clutter_reason(name, is_folder=False)] == []
    assert [name for name in DATA.split() if clutter_reason(name, is_folder=False)] == []
    assert clutter_reason("urls.txt", is_folder=False, wants_url_lists=True) is None


@pytest.mark.parametrize(
    ("kept", "others"),
    [
        ("data/train-00000-of-00002-4a5b6c7d8e9f.parquet", "data/test-00000-of-00001-deadbeef12.parquet"),
        ("en/c4-train.00000-of-01024.json.gz", "en/c4-validation.00000-of-00008.json.gz"),
        ("train/00.jsonl.zst", "val.jsonl.zst test.jsonl.zst"),
        ("train/chunk1/a.jsonl train/prepare.py", "Test/chunk1/a.jsonl validation/a.jsonl test/b.txt"),
        ("split=train/a.parquet", "split=dev/a.parquet"),
        ("wiki.train.raw ptb.train.txt", "wiki.valid.raw ptb.test.txt"),
        ("Stories-train.txt", "Stories-valid.txt"),
        ("StoriesV2-GPT4-train.txt", "Stories-valid.txt"),
        ("train_sft-00000-of-00001.parquet", "test_gen-00000-of-00001.parquet"),
        ("trainset.jsonl b/trainData.csv contestdata.jsonl", "testset.jsonl b/testData.csv"),
        ("train.csv latest.csv contest.csv", "my_test_file.csv validation_matched.csv eval/a.csv more/test.csv"),
        ("train_sft.jsonl", "test_sft.jsonl test.jsonl"),
        ("train-v1.1.json training.zip", "dev-v1.1.json test.tgz"),
        ("a/train.jsonl b/test.jsonl train_test.jsonl", "a/test.jsonl"),
        ("test.jsonl validation.jsonl pretrain.jsonl", ""),
        ("how-to-train-a-dog.txt the-test.txt test-pilots.txt", ""),
        ("train-schedules.jsonl dev-blogs.jsonl", ""),
        ("repo/train.py repo/test/notes.txt repo/test.py", ""),
        ("src/train/a.py src/train/a.txt src/test/a.py src/test/b.py src/test/a.json", ""),
        ("docs/training.md docs/testing.md docs/evaluation.md", ""),
        ("train.jsonl code/src/test/cases.json", ""),
    ],
)
def test_other_splits_count_only_beside_a_train_split(kept, others):
    found = other_splits([*kept.split(), *others.split()])
    assert set(found) == set(others.split())
    assert all("split, beside" in reason and may_be_other_split(path) for path, reason in found.items())

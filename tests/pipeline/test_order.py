import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_ops import run
from corpus_ops.basics.digests import Partitioner, default_partitions, digests_of, shuffle_keys, shuffled_order
from corpus_ops.engine import Context
from corpus_ops.stages.dedup.exact import match_exact
from corpus_ops.stages.dedup.positions import PlacedScan
from corpus_ops.stages.shuffle.ordering import order_rows
from corpus_ops.store.index_rows import DUPLICATE_ROW, ROW
from corpus_ops.store.manifests import Group, Scan, Segment, Verdicts
from corpus_ops.store.pages import PageReader, key_ranges, write_table
from corpus_ops.store.snapshots import SnapshotManifest, snapshot_artifact
from corpus_ops.store.store import Store
from support.corpora import recipe_for, write_drops


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=40), st.integers(1, 50), st.integers(0, 40))
def test_partitions_are_consecutive_and_filled_whatever_the_chunks(sizes, count, cut):
    sizes = np.array(sizes)
    whole = Partitioner(count, len(sizes), sizes.sum()).assign(sizes)
    chunked = Partitioner(count, len(sizes), sizes.sum())
    assert np.concatenate([chunked.assign(sizes[:cut]), chunked.assign(sizes[cut:])]).tolist() == whole.tolist()
    assert whole.tolist() == sorted(whole)
    assert set(whole.tolist()) == set(range(min(count, len(sizes))))


@pytest.mark.parametrize(
    ("rows", "size", "count"), [(0, 0, 0), (9, 10, 1), (10**5, 275e6, 8), (3, 1e9, 3), (10**9, 1e12, 1000)]
)
def test_default_partitions(rows, size, count):
    assert default_partitions(rows, size) == count


def test_every_place_in_the_shuffle_is_equally_likely():
    digests = digests_of([b"a", b"b", b"c", b"d"])
    orders = [tuple(shuffle_keys(seed, digests, 0).argsort()) for seed in range(4800)]
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert ((counts - 200) ** 2 / 200).sum() < 50  # chi-squared with 23 degrees of freedom, p = 0.001


def test_equal_keys_are_ordered_by_their_ties():
    assert shuffled_order(np.array([5, 5, 1], np.uint64), np.array([2, 1, 9], np.uint64)).tolist() == [2, 1, 0]


def test_keys_sorted_through_scratch_equal_those_sorted_in_memory(tmp_path):
    write_drops(tmp_path / "drops")
    store, snapshot = Store(str(tmp_path / "store")), run(recipe_for(tmp_path, sources__weight=2.5))
    drops = store.load(snapshot_artifact(snapshot.id), SnapshotManifest).drops
    groups = [judged for drop in drops for judged in store.load(drop.verdicts, Verdicts).groups]
    paths = ["x/y/0", "x/y/1", "x/y/2"]
    roomy, tight = (order_rows(store, paths, groups, 1, False, Context(memory, 1, print)) for memory in (10**9, 9000))
    assert roomy == tight
    assert sum(part.rows for part in tight) == snapshot.stats()["copies"].sum()


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 2**63, 2**64 - 1]), st.integers(0, 2)), min_size=1, max_size=30),
    st.integers(1, 5),
)
def test_exact_matching_tells_apart_digests_that_share_a_prefix(tmp_path_factory, pairs, ranges):
    store = Store(str(tmp_path_factory.mktemp("exact")))
    rows = np.zeros(len(pairs), ROW)
    rows["digest"][:, ::3], rows["row"] = np.array(pairs, np.uint64), range(len(pairs))
    rows = rows[np.argsort(rows["prefix"], kind="stable")]
    table = write_table(store, "scratch/a/b/rows", rows, rows["prefix"])
    store.commit("scratch/a/b", Scan([], len(rows), 0, 0, [], [Segment(0, len(rows), table, None)], None))
    found = []
    for span in key_ranges(ranges):
        placed = PlacedScan(Group("", "web", "scratch/a/b", 1.0), 0, len(rows), True)
        duplicates = match_exact(store, "scratch/a/b/duplicates", [placed], span, 0.0, Context(0, 1, float))
        found += PageReader(store, duplicates).read().view(DUPLICATE_ROW).tolist()
    assert sorted(found) == [(row, pairs.index(pair)) for row, pair in enumerate(pairs) if pairs.index(pair) < row]

"""Sources with `keep_raw = false`, and Common Crawl's lists of files."""

from types import SimpleNamespace

import pytest

from corpus_ops import Recipe, run
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.operators.form_source import recipe_for_source
from corpus_ops.sources.listing import Dates, list_source
from corpus_ops.sources.url_lists import file_name_in
from support.cluster import dask_cluster
from support.corpora import DATES, command, output_bytes, recipe_for, write_drops
from support.http_server import http_server
from support.warcs import article, ballast, gzipped, page, warc, write_warc

BLOCK_SITE0 = {"use": "url", "block": ["site0.example"]}
LIST = "/crawl-data/CC-MAIN-2026-01/warc.paths.gz"
PATHS = [f"crawl-data/CC-MAIN-2026-01/segments/1.{number}/warc/CC-MAIN-{number}.warc.gz" for number in range(3)]


@pytest.fixture
def site():
    with http_server() as site:
        for number, path in enumerate(PATHS):
            site.put(f"/{path}", warc([*range(3 * number, 3 * number + 3), ballast(300_000)], gzipped))
        site.put(LIST, gzipped("\n".join(PATHS[:2]).encode()))
        yield site


def streaming(folder, site, **settings):
    return recipe_for(folder, **{"sources__uri": site.url + LIST, "sources__keep_raw": False} | settings)


def downloads(site):
    """Since the last call."""
    paths = [request.path[1:] for request in site.requests if request.sent and request.path != LIST]
    site.requests.clear()
    return sorted(paths)


def texts_of(snapshot):
    return {row["text"] for row in snapshot.documents()}


def test_the_store_holds_only_text_and_no_night_downloads_a_file_again(tmp_path, site, watcher):
    run(streaming(tmp_path, site))
    assert downloads(site) == PATHS[:2]
    assert not (tmp_path / "store/raw").exists()
    assert sum(path.stat().st_size for path in (tmp_path / "store").rglob("*") if path.is_file()) < 200_000

    site.put(LIST, gzipped("\n".join(PATHS).encode()))
    settings = {"shuffle__seed": 7, "steps": [BLOCK_SITE0]}
    snapshot = run(streaming(tmp_path, site, **settings))
    assert (downloads(site), watcher.take()) == (PATHS[2:], [*range(6), 7, 8])
    kept = run(streaming(tmp_path, site, store="kept", sources__keep_raw=True, **settings))
    assert output_bytes(kept) == output_bytes(snapshot)


def test_pages_that_were_never_extracted_are_fetched_again_or_named(tmp_path, site):
    run(streaming(tmp_path, site, steps=[BLOCK_SITE0]))
    content = site.files.pop(f"/{PATHS[0]}")
    downloads(site)
    stricter = {"use": "url", "block": ["site0.example", "site1.example"]}
    assert texts_of(run(streaming(tmp_path, site, steps=[stricter]))) == {article(2), article(5)}
    assert downloads(site) == []
    with pytest.raises(InputError, match=r"CC-MAIN-0.warc.gz must be read again.* 1 of its pages.*not kept.*404"):
        run(streaming(tmp_path, site))
    site.put(f"/{PATHS[0]}", content)
    assert texts_of(run(streaming(tmp_path, site))) == set(map(article, range(6)))


def test_a_cut_download_fails_its_drop_and_only_it_is_fetched_again(tmp_path, site, watcher):
    whole = site.files[f"/{PATHS[1]}"]
    site.put(f"/{PATHS[1]}", whole[:-5])
    with pytest.raises(InputError, match=r"CC-MAIN-1\.warc\.gz: it is truncated"):
        run(streaming(tmp_path, site))
    site.put(f"/{PATHS[1]}", whole)
    downloads(site)
    assert texts_of(run(streaming(tmp_path, site))) == set(map(article, range(6)))
    assert (downloads(site), watcher.take()) == (PATHS[1:2], list(range(6)))


def test_gc_keeps_the_only_text_of_a_file_until_it_is_forgotten(tmp_path):
    files = [write_warc(tmp_path / "drops" / date / f"{date}.warc", [day]) for day, date in enumerate(DATES[:2])]
    settings = {"sources__keep_raw": False, "keep_days": 0}
    store = "--store", tmp_path / "store"
    run(recipe_for(tmp_path, **settings))
    files[0].unlink()
    assert texts_of(run(recipe_for(tmp_path, sources__exclude=[files[0].name], **settings))) == {article(1)}
    command("gc", "--delete", *store)
    assert texts_of(run(recipe_for(tmp_path, **settings))) == {article(0), article(1)}

    command("forget", files[0].name, *store)
    assert texts_of(run(recipe_for(tmp_path, **settings))) == {article(1)}
    command("gc", "--delete", *store)
    assert len(list((tmp_path / "store/extracts").rglob("*.batches"))) == 1
    command("verify", *store)


def test_rows_of_any_format_can_do_without_their_raw_files(tmp_path):
    write_drops(tmp_path / "drops")
    streamed = run(recipe_for(tmp_path, sources__keep_raw=False))
    assert output_bytes(streamed) == output_bytes(run(recipe_for(tmp_path, "kept")))
    assert not (tmp_path / "store/raw").exists()


def test_a_corpus_may_share_its_scans_with_one_that_keeps_the_raw_files(tmp_path):
    write_drops(tmp_path / "drops", DATES[:1])
    kept = run(recipe_for(tmp_path))
    assert texts_of(run(recipe_for(tmp_path, name="lean", sources__keep_raw=False, shuffle__seed=1))) == texts_of(kept)


def test_a_cluster_spreads_the_files_over_its_workers(tmp_path, site, watcher):
    (tmp_path / "cluster").mkdir()
    with dask_cluster(tmp_path / "cluster", SimpleNamespace(env=lambda name: {}), workers=2) as cluster:
        snapshot = run(streaming(tmp_path, site, cluster=cluster.address))
    assert len(watcher.processes()) == 2
    assert output_bytes(snapshot) == output_bytes(run(streaming(tmp_path, site, store="local")))


def test_the_paths_of_a_list_start_at_the_root_of_its_crawls(tmp_path):
    def listed(place):
        (path := tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzipped(PATHS[0].encode()))
        (source,) = Recipe.from_dict({"sources": [{"name": "crawl", "uri": str(path)}]}).sources
        return [file.uri for file in list_source(source, None, Dates()).files]

    assert listed(f"mirror{LIST}") == listed("mirror/wet.paths.gz") == [f"{tmp_path}/mirror/{PATHS[0]}"]
    assert listed("saved/warc.paths.gz") == [f"https://data.commoncrawl.org/{PATHS[0]}"]


def test_the_form_may_not_name_a_list_of_paths(tmp_path):
    recipe = recipe_for(tmp_path, allowed_sources=[f"{tmp_path}/public"])
    for folder in "public", "drops":
        with pytest.raises(SettingsError, match="a list of other files"):
            recipe_for_source(recipe, f"{tmp_path}/{folder}/warc.paths.gz", check_links=False)


def test_an_html_file_may_come_from_a_web_server(tmp_path, site):
    url = site.put("/a.html", page(1).encode())
    assert texts_of(run(recipe_for(tmp_path, sources__uri=url))) == {article(1)}


def test_a_download_page_does_not_name_its_file():
    assert file_name_in("https://a.example/get.html?file=a.jsonl") == "a.jsonl"

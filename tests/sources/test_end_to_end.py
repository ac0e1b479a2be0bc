"""Sources as a user meets them: through `corpus-ops run --json`."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

from support.http_server import Reply

SECRET = "hunter2-swordfish"
D1, D2 = "2026-01-01", "2026-01-02"


def texts(name):
    return [f"{name} says {number}" for number in range(200)]


def rows(*names):
    return "".join(json.dumps({"text": text}) + "\n" for name in names for text in texts(name)).encode()


def texts_in(partitions):
    readers = [zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True) for data in partitions]
    lines = [line for reader in readers for line in reader.read().splitlines()]
    return sorted(json.loads(line)["text"] for line in lines)


class Project:
    """A folder with a recipe. Every run checks that the secret is in no output and no local file of the store."""

    def __init__(self, folder):
        self.folder, self.environment = folder, {}

    def write_recipe(self, *sources, **settings):
        def table(values):
            return "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())

        tables = [table({"workers": 1} | settings), '[tokenizer]\nkind = "bytes"\n']
        tables += [f"[[sources]]\n{table(source)}" for source in sources]
        (self.folder / "recipe.toml").write_text("".join(tables))

    def run(self, *arguments, fails=False):
        command = [sys.executable, "-m", "corpus_ops", "run", "--json", "--recipe", "recipe.toml", *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | self.environment, capture_output=True, text=True
        )
        assert (done.returncode != 0) == fails, done.stderr
        assert SECRET not in done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        for path in self.folder.glob("store/**/*"):
            assert SECRET not in str(path)
            assert path.is_dir() or SECRET.encode() not in path.read_bytes(), path
        self.messages = done.stderr
        return done.stdout and json.loads(done.stdout)


def assert_holds(result, *names):
    found = texts_in(Path(path).read_bytes() for path in result["partitions"])
    assert found == sorted(text for name in names for text in texts(name))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_signed_url_on_a_server_that_misbehaves(project, site):
    url = site.put("/a.jsonl.gz", gzip.compress(rows("a"))).replace("://", f"://me:{SECRET}@")
    site.misbehave("/a.jsonl.gz", Reply(cut=300, headers={"Content-Encoding": "gzip"}))
    project.write_recipe()
    first = project.run(f"{url}?X-Amz-Signature={SECRET}-1&k={SECRET}")
    assert_holds(first, "a")
    assert project.run(f"{url}?X-Amz-Signature={SECRET}-2&k={SECRET}")["snapshot"] == first["snapshot"]
    assert site.statuses == [200, 200, 304]
    site.usual = Reply(403)
    project.run(f"{url}?X-Amz-Signature={SECRET}-3&k={SECRET}", fails=True)
    assert "a.jsonl.gz" in project.messages and "403" in project.messages
    assert site.statuses[3:] == [403]


def test_nights_on_a_web_server(project, site):
    site.authorization = f"Bearer {SECRET}"
    project.environment = {"AIRFLOW_CONN_SITE": json.dumps({"conn_type": "http", "password": SECRET})}
    project.write_recipe({"name": "web", "uri": site.url + "/{date}/a.jsonl", "conn_id": "site"})
    site.put(f"/{D1}/a.jsonl", rows("a"))
    first = project.run("--date", D1)
    assert project.run("--date", D2)["snapshot"] == first["snapshot"]
    site.put(f"/{D2}/a.jsonl", b"<!doctype html><title>Log in</title>")
    project.run("--date", D2, fails=True)
    assert "HTML page" in project.messages
    site.put(f"/{D2}/a.jsonl", rows("a", "b"))
    assert_holds(project.run("--date", D2), "a", "b")


def test_a_list_of_urls(project, site, other_site):
    urls = [site.put("/get/a.jsonl?id=1", rows("one")), site.put("/get/a.jsonl?id=2", rows("two"))]
    urls.append(other_site.put("/a.jsonl", rows("far")) + f"?token={SECRET}")
    project.write_recipe({"name": "list", "uri": site.url + f"/urls.txt?sig={SECRET}", "url_list": True})
    site.put("/urls.txt", "\n".join(urls).encode())
    assert_holds(project.run(), "one", "two", "far")
    site.put("/urls.txt", "\n".join([*urls[1:], f"/new.jsonl?token={SECRET}"]).encode())
    project.run(fails=True)
    assert "new.jsonl" in project.messages and "404" in project.messages
    site.put("/new.jsonl", rows("new"))
    assert_holds(project.run(), "one", "two", "far", "new")
    assert other_site.statuses == [200, 304, 304]


def test_overlapping_globs_and_equal_names(project, tmp_path):
    for folder in ("x", "y"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.jsonl").write_bytes(rows(folder))
    (tmp_path / "y" / "_SUCCESS").touch()
    project.write_recipe({"name": "x", "uri": "x"}, {"name": "y", "uri": "y"}, {"name": "all", "uri": "*/*.jsonl"})
    result = project.run()
    assert_holds(result, "x", "y")
    assert result["documents"]["read"] == 400
    assert "_SUCCESS" in Path(result["report"]).read_text()
    project.write_recipe({"name": "x", "uri": "x", "sha256": "0" * 64})
    project.run(fails=True)
    assert "the recipe expects 0000" in project.messages


def test_source_and_store_on_s3(project, s3):
    bucket = s3.new_bucket()
    extra = {"endpoint_url": s3.endpoint, "aws_session_token": SECRET}
    connection = {"conn_type": "aws", "login": "key", "password": SECRET, "extra": extra}
    project.environment = {"AIRFLOW_CONN_LAKE": json.dumps(connection)}
    source = {"name": "lake", "uri": bucket, "conn_id": "lake"}
    project.write_recipe(source, store=f"{bucket}/store", store_conn_id="lake", workers=2)
    s3.put(f"{bucket}/{D1}/a.jsonl", rows("a"))
    project.run()
    s3.put(f"{bucket}/{D2}/a.jsonl", rows("a", "b"))
    s3.requests.clear()
    result = project.run()
    assert not [request for request in s3.requests if request["PATH_INFO"].endswith(f"/{D1}/a.jsonl")]
    assert all("Credential=key/" in request["HTTP_AUTHORIZATION"] for request in s3.requests)
    objects = {f"{bucket}/{key}": content for key, content in s3.objects(bucket).items()}
    assert texts_in(objects[uri] for uri in result["partitions"]) == sorted(texts("a") + texts("b"))
    assert {result["report"], result["tokenizer"], *result["token_files"]} <= set(objects)
    assert not [uri for uri, content in objects.items() if SECRET in uri or SECRET.encode() in content]

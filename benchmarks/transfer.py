"""Times each transport beside curl, against servers on loopback, and the listing of many files.

    python benchmarks/transfer.py [--megabytes 200] [--files 1000] [--listed 100000]

A fetch hashes what it copies, so curl is shown alone and followed by `openssl dgst -sha256`.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus_ops.recipe import Source
from corpus_ops.sources.fetching import fetch
from corpus_ops.sources.listing import Dates, list_source

THREADS = 8
SMALL_FILE = 10_000


def serve(folder, pipe):
    """Runs in a process of its own, so that the servers do not share the client's interpreter lock."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.http_server import http_server
    from support.s3_server import s3_server

    with http_server() as site, s3_server() as s3:
        bucket = s3.new_bucket()
        for path in folder.glob("*/*"):
            site.put(f"/{path.relative_to(folder)}", path.read_bytes())
            s3.put(f"{bucket}/{path.relative_to(folder)}", path.read_bytes(), ACL="public-read")
        pipe.send((site.url, bucket, s3.env))
        pipe.recv()


def with_fetch(source, out):
    def copy(file):
        with (out / Path(file.name).name).open("wb") as target:
            fetch(file, source, None, target)

    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(copy, list_source(source, None, Dates()).files))


def with_curl(urls, out, hashed):
    options = ["--silent", "--fail", "--parallel", "--parallel-max", str(THREADS), "--remote-name-all"]
    subprocess.run(["curl", *options, *urls], cwd=out, check=True, stderr=subprocess.DEVNULL)
    if hashed:
        subprocess.run(["openssl", "dgst", "-sha256", *out.iterdir()], check=True, stdout=subprocess.DEVNULL)


def best_time(copy, expected_bytes, rounds=2):
    times = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            copy(Path(out))
            times.append(time.perf_counter() - start)
            assert sum(path.stat().st_size for path in Path(out).iterdir()) == expected_bytes
    return min(times)


def compare(label, source, urls, size):
    ours = best_time(lambda out: with_fetch(source, out), size)
    curl = best_time(lambda out: with_curl(urls, out, hashed=False), size)
    hashed = best_time(lambda out: with_curl(urls, out, hashed=True), size)
    print(f"{label:24}{ours:10.2f}{curl:10.2f}{hashed:16.2f}", flush=True)


def time_transports(folder, megabytes, files):
    for kind, count, size in (("large", 1, megabytes * 1_000_000), ("small", files, SMALL_FILE)):
        (folder / kind).mkdir()
        for index in range(count):
            (folder / kind / f"{index}.jsonl").write_bytes(os.urandom(size))
    pipe, far_end = multiprocessing.Pipe()
    servers = multiprocessing.Process(target=serve, args=(folder, far_end), daemon=True)
    servers.start()
    site, bucket, environment = pipe.recv()
    os.environ.update(environment)
    print(f"{'seconds':24}{'fetch':>10}{'curl':>10}{'curl + sha256':>16}")
    for kind, label in (("large", f"{megabytes} MB"), ("small", f"{files} x 10 kB")):
        paths = list((folder / kind).iterdir())
        size = sum(path.stat().st_size for path in paths)
        (folder / "urls").write_text("\n".join(f"{site}/{kind}/{path.name}" for path in paths))
        for transport, settings, base in (
            ("local", {"uri": str(folder / kind)}, folder.as_uri()),
            ("http", {"uri": str(folder / "urls"), "url_list": True}, site),
            ("s3", {"uri": f"{bucket}/{kind}"}, bucket.replace("s3:/", environment["AWS_ENDPOINT_URL"])),
        ):
            urls = [f"{base}/{kind}/{path.name}" for path in paths]
            compare(f"{transport}, {label}", Source(name=kind, **settings), urls, size)
    pipe.send("stop")
    servers.join()


def time_listing(folder, count):
    for index in range(count):
        (folder / f"{index}.jsonl").touch()
    start = time.perf_counter()
    found = list_source(Source(name="many", uri=str(folder)), None, Dates()).files
    print(f"listed {len(found):,} local files in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=200, help="size of the large file")
    parser.add_argument("--files", type=int, default=1000, help="number of small files")
    parser.add_argument("--listed", type=int, default=100_000, help="number of files to list")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as served, tempfile.TemporaryDirectory() as listed:
        time_transports(Path(served), arguments.megabytes, arguments.files)
        time_listing(Path(listed), arguments.listed)

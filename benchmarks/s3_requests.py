"""Counts the requests that one run makes of an S3 store, on a server on loopback.

python benchmarks/s3_requests.py CORPUS [SETTING=VALUE...]
"""

import re
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from measuring import corpus_files, run_ours

from support.s3_server import s3_server


def main(corpus: Path, *settings: str) -> None:
    with s3_server() as s3:
        result = run_ours(corpus, f"{s3.new_bucket()}/store", *settings, env=s3.env).result
    print(f"{len(corpus_files(corpus))} files, {len(result['partitions'])} partitions: {len(s3.requests):,} requests")
    counts = Counter(
        (request["REQUEST_METHOD"], folder[1] if folder else "(the bucket)")
        for request in s3.requests
        for folder in [re.search(r"/store/((scratch/)?[^/]+)", request["PATH_INFO"])]
    )
    for (method, folder), count in sorted(counts.items()):
        print(f"{count:8,} {method:7}{folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])

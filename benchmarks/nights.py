"""Times night after night into one store, with drops of 50 MB of 3 KB documents, and checks that no file is rewritten.

python benchmarks/nights.py CORPUS [--nights 100] [SETTING=VALUE...]
"""

import argparse
import datetime
import random
import statistics
import tempfile
from itertools import islice
from pathlib import Path

from measuring import documents, laps, run_ours, write_texts

DROP_BYTES, DOCUMENT_BYTES = 50_000_000, 3000
REPEATED_SHARE = 0.02  # of a drop's documents, which the night before had too


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--nights", type=int, default=100)
    arguments = parser.parse_args()
    text, chance = "\n".join(islice(documents(arguments.corpus), 100_000)).encode(), random.Random(0)

    def document() -> str:
        """Three passages from anywhere, so that it is not even a near duplicate."""
        starts = (chance.randrange(len(text) - DOCUMENT_BYTES) for _ in range(3))
        return b"".join(text[start : start + DOCUMENT_BYTES // 3] for start in starts).decode(errors="ignore")

    with tempfile.TemporaryDirectory() as name:
        drops, store = Path(name, "drops"), Path(name, "store")
        seconds, states, texts = [], {}, []
        for night in range(1, arguments.nights + 1):
            texts = texts[len(texts) - int(len(texts) * REPEATED_SHARE) :]
            texts += [document() for _ in range(DROP_BYTES // DOCUMENT_BYTES - len(texts))]
            date = datetime.date(2026, 1, 1) + datetime.timedelta(night - 1)
            write_texts(drops / f"{date}/part.jsonl.zst", texts)
            run = run_ours(drops, store, *arguments.settings)
            seconds.append(run.seconds)
            if night <= 2 or night % 10 == 0:
                print(f"night {night:3}: {run.seconds:.2f} s  {laps(run)}", flush=True)
            earlier, states = states, {path: path.stat().st_mtime_ns for path in store.rglob("*") if path.is_file()}
            if changed := [path for path in earlier if states.get(path) != earlier[path]]:
                raise SystemExit(f"night {night} rewrote or removed {changed[0]}")
        single, smoothed = seconds[-1] / seconds[1], statistics.median(seconds[-5:]) / statistics.median(seconds[1:6])
        print("no earlier file was rewritten")
        print(f"the last night takes {single:.2f} times the 2nd (target 1.5), or {smoothed:.2f} by medians of 5")


if __name__ == "__main__":
    main()

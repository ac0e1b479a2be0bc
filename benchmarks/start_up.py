"""Times `--help`, a run with nothing new, and the compiling in a first run.

python benchmarks/start_up.py CORPUS
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from measuring import COMMAND, measure, run_ours

REPEATS = 5
# In a mount namespace of its own, where the package is read-only even for root.
READ_ONLY = 'mount --bind -o ro "$0" "$0" && exec "$@"'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    with tempfile.TemporaryDirectory() as name:
        folder, package = Path(name), Path(__file__).parents[1] / "plugins"
        read_only = "unshare", "--map-root-user", "--mount", "sh", "-c", READ_ONLY, package
        first, second = (
            measure(*read_only, COMMAND, "run", corpus, "--store", folder / store, env={"NUMBA_CACHE_DIR": name})
            for store in ("first", "second")
        )
        print(f"compiling, from a read-only install: {first.seconds - second.seconds:.1f} s (target 20)")
        helps = [measure(COMMAND, "--help").seconds for _ in range(REPEATS)]
        print(f"--help: {statistics.median(helps):.2f} s (target 0.3)")
        idle = [run_ours(corpus, folder / "second") for _ in range(REPEATS)]
        if not all(run.result["up_to_date"] for run in idle):
            raise SystemExit("a run with nothing new did work")
        print(f"a run with nothing new: {statistics.median(run.seconds for run in idle):.2f} s (target 1)")


if __name__ == "__main__":
    main()

"""Injects faults into real runs, at random points of every stage, and checks what must hold after each.

    python checks/faults.py [--cases N] [--seed S] [--first K]

A seed and a number decide a case's fault, its store and the point that it aims at; `--first K --cases 1` repeats one.
It needs Linux. A full disk is a small tmpfs where mounting is allowed, and a limit on file sizes elsewhere.
"""

import argparse
import sys
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.faults import Case, fault_harness


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=216)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    options = parser.parse_args()
    failed = []
    with fault_harness() as harness:
        for number in range(options.first, options.first + options.cases):
            case = Case.numbered(options.seed, number)
            try:
                print(f"{number:4} ok     {case}: {harness.run(case)}", flush=True)
            except Exception:
                failed.append(number)
                print(f"{number:4} FAILED {case}:\n{traceback.format_exc(chain=False)}", flush=True)
    print(f"{options.cases - len(failed)} of {options.cases} cases passed with seed {options.seed}")
    return f"failed: {failed}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())

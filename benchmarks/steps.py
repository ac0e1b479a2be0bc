"""Times whole runs with steps: FineWeb's beside datatrove's, and a step of the user's that does nothing.

    python benchmarks/steps.py CORPUS LANGUAGE_MODEL --peers FOLDER --usual-env ENV

FOLDER holds crawl_usual.py, and ENV is a virtual environment with what it needs. The peer is slow, and runs once.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from measuring import COMMAND, Measured, laps, lines_of, measure, run_ours

RULE_SETS = ", ".join(f'{{use = "{use}"}}' for use in ("gopher_repetition", "gopher_quality", "c4", "fineweb"))
LEAST_RATIO = 35
MOST_OVERHEAD = 0.25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--usual-env", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments, Path(scratch))


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    corpus, model = arguments.corpus.absolute(), arguments.model.absolute()
    out, given = scratch / "out", scratch / "given.json"
    shutil.copy(run_ours(corpus, out, "tokenizer.split=gpt2").result["tokenizer"], given)
    (scratch / "idle.py").write_text("def nothing(document):\n    return True\n")
    recipes = {
        "no steps": "",
        "an idle step": '{use = "idle:nothing"}',
        "FineWeb's steps": f'{{use = "language", keep = ["en"], model = "{model}"}}, {RULE_SETS}, {{use = "pii"}}',
    }

    def ours(steps: str) -> Measured:
        shutil.rmtree(out)
        (scratch / "recipe.toml").write_text(f'steps = [{steps}]\ntokenizer.pretrained = "{given}"\n')
        return measure(COMMAND, "run", corpus, "--recipe", scratch / "recipe.toml", "--store", out, "--json")

    ours(recipes["FineWeb's steps"])  # compiles the kernels
    rounds = [{name: ours(steps) for name, steps in recipes.items()} for _ in range(arguments.repeats)]
    seconds = {name: statistics.median(each[name].seconds for each in rounds) for name in recipes}
    for name, last in rounds[-1].items():
        kept = last.result["documents"]["kept"]
        print(f"{name:<16}{seconds[name]:7.2f} s {last.peak_bytes / 1e6:5.0f} MB {kept:9,} kept   {laps(last)}")
    overhead = seconds["an idle step"] / seconds["no steps"] - 1
    print(f"an idle step adds {overhead:.0%} (target: at most {MOST_OVERHEAD:.0%})")
    if arguments.usual_env:
        shutil.rmtree(out)
        peer = measure(
            arguments.usual_env / "bin/python", arguments.peers / "crawl_usual.py", corpus, out, given, model
        )
        kept = sum(1 for _ in lines_of(*out.glob("kept/*")))
        print(f"{'crawl_usual.py':<16}{peer.seconds:7.2f} s {peer.peak_bytes / 1e6:5.0f} MB {kept:9,} kept in all")
        ratio = peer.seconds / seconds["FineWeb's steps"]
        print(f"FineWeb's steps run {ratio:.1f}x as fast as crawl_usual.py (target: {LEAST_RATIO}x)")


if __name__ == "__main__":
    main()

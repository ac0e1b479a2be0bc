"""Writes datatrove's verdict of each rule set on each page of a crawl, as JSON Lines, for rule_agreement.py.

    PEER_ENV/bin/python checks/datatrove_verdicts.py CRAWL OUT

CRAWL holds dated folders of .warc.gz files. The text is extracted as for FineWeb.
"""

import json
import sys
from pathlib import Path

from datatrove.data import Document
from datatrove.pipeline import filters
from datatrove.pipeline.extractors import Trafilatura
from datatrove.pipeline.readers import WarcReader

RULE_SETS = {
    "gopher_repetition": filters.GopherRepetitionFilter(),
    "gopher_quality": filters.GopherQualityFilter(),
    "c4": filters.C4QualityFilter(filter_no_terminal_punct=False),
    "fineweb": filters.FineWebQualityFilter(),
}


def verdicts(text: str) -> dict[str, object]:
    pages = {name: Document(text, id="") for name in RULE_SETS}
    kept = {name: rule_set.filter(pages[name]) is True for name, rule_set in RULE_SETS.items()}
    # Only c4 rewrites, so only the rule set after it sees another text in FineWeb's order.
    passed_three = kept["gopher_repetition"] and kept["gopher_quality"] and kept["c4"]
    kept["all four"] = passed_three and RULE_SETS["fineweb"].filter(pages["c4"]) is True
    return {"text": text, "kept": kept, "rewritten": pages["c4"].text}


if __name__ == "__main__":
    crawl, out = sys.argv[1:]
    extractor = Trafilatura(favour_precision=True, deduplicate=False)
    with Path(out).open("w") as file:
        for page in WarcReader(crawl, glob_pattern="*/*.warc.gz").run():
            if text := extractor.extract(page.text):
                print(json.dumps(verdicts(text) | {"url": page.metadata["url"]}), file=file)

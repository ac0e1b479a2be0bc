"""What lies in data folders and is no data."""

import re

_FOLDERS = {
    "a work folder": r"_temporary|_delta_log|_spark_metadata|__MACOSX|__pycache__|lost\+found|\$RECYCLE\.BIN",
}
_FILES = {
    "a README or licence": r"(readme|licen[cs]e|copying)(\.[a-z]{2})?(\.(md|txt|rst|html|markdown))?",
    "a checksum": r"(md5|sha\d*|b2|check)sums?(\.(txt|json))?|.*\.(md5|sha\d*|crc|sig|asc)(sum)?(\.txt)?",
    "a marker": r"_(success|done|(common_)?metadata|(started|committed)_.*)(\.txt)?|.*_\$folder\$",
    "a file of the desktop": r"thumbs\.db|desktop\.ini",
    "a description of the data": r"dataset_(infos?|dict)\.json",
    "a partial upload or backup": r".*(\.(part|partial|filepart|tmp|crdownload|inprogress|aria2|_copying_)|~)|~\$.*",
}
_RULES = {
    is_folder: (list(rules), re.compile("|".join(f"(?P<_{n}>{p})" for n, p in enumerate(rules.values())), re.I | re.S))
    for is_folder, rules in ((True, _FOLDERS), (False, _FILES))
}


def clutter_reason(name: str, is_folder: bool) -> str | None:
    """Why a file or folder of this name is passed over, if it is."""
    if name.startswith("."):
        return "hidden"
    reasons, pattern = _RULES[is_folder]
    found = pattern.fullmatch(name)
    return reasons[int(found.lastgroup[1:])] if found and found.lastgroup else None

"""What lies in data folders and archives and is no data, told by its name alone."""

import re

_PROSE = r"(\.(md|txt|rst|html|markdown))?"
_MARKDOWN = r"(\.(md|rst|markdown))?"
_LANGUAGE = r"[a-z]{2}([_-][a-z]{2}|[_-]han[st])?|eng|chs|cht|english|chinese|japanese|korean|german|french|spanish"
_LICENCE = r"data(set)?|code|model|mit|bsd|apache|[al]?gpl|cc0?|odc|odbl|by|sa|nc|nd|v?\d(\.\d)?"
_NOTE = r"read_?me|(un)?licen[cs]es?|copying|copyright"
# `license-plates.txt` is data and `LICENSE-THIRD-PARTY.txt` is not: only capitals may be followed by any word.
_NOTE_IN_CAPITALS = r"(?-i:([A-Z]+[_-])*(README|LICEN[CS]E))([ _-][a-z]+)*"
_HASH = r"(md5|sha-?(1|224|256|384|512))(sums?)?|(sha|b2|check)sums?"
_URL_LIST = "a list of addresses"

_FOLDERS = {
    "a work folder": r"_temporary|_delta_log|_spark_metadata|__MACOSX|__pycache__|lost\+found|\$RECYCLE\.BIN",
}
_FILES = {
    "a README or licence": (
        rf"((data(set)?[_-])?({_NOTE})([._-]({_LANGUAGE}|{_LICENCE})){{0,5}}|{_NOTE_IN_CAPITALS}){_PROSE}"
    ),
    "a note on the project": (
        rf"(contributing|code[_-]of[_-]conduct|citation|data(set)?[_-]?card|datasheet|terms[_-]of[_-]use){_PROSE}"
        rf"|(change_?log([._-]({_LANGUAGE}))?|(?-i:CHANGELOG)[_-][\w.]+){_PROSE}"
        rf"|(release[_-]?notes|(?-i:NOTICE|AUTHORS|CONTRIBUTORS|CHANGES|VERSION|ATTRIBUTION)){_PROSE}"
        rf"|(?-i:HISTORY|NEWS|SECURITY|TODO|INSTALL){_MARKDOWN}|(requirements|robots)\.txt"
    ),
    "a checksum": (
        rf"(.*[._-])?({_HASH})(\.txt)?|({_HASH})([._-]\w+)?\.txt|({_HASH})\.(json|csv|tsv)"
        r"|.*\.(sha\d*|crc|sig|asc)(sum)?(\.txt)?"
    ),
    _URL_LIST: r"((.*[._-])?(urls|url[_-]?list|file[_-]?list)|download[_-]links|files|manifest)\.txt",
    "a marker": r"_(success|done|(common_)?metadata|(started|committed)_.*)(\.txt)?|.*_\$folder\$",
    "a file of the desktop": r"thumbs\.db|desktop\.ini",
    "a description of the data": (
        r"(dataset[_-](infos?|dict|metadata)|state|_?metadata|manifest|schema|stats|config|croissant|datapackage)\.json"
    ),
    "a tokenizer's file": r"(tokenizer(_config)?|special_tokens_map)\.json",
    "a cache of `datasets`": r"cache-[0-9a-f]{16}(_\d+_of_\d+)?\.arrow",
    "a partial upload or backup": r".*(\.(part|partial|filepart|tmp|crdownload|inprogress|aria2|_copying_)|~)|~\$.*",
}
_TABLES = {
    "Delta": re.compile(r"(^|/)_delta_log/"),
    "Hudi": re.compile(r"(^|/)\.hoodie(/|_partition_metadata)"),
    "Iceberg": re.compile(r"(^|/)metadata/(v\d+|\d+-[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?$"),
}


def _in_one_pattern(rules: dict[str, str]) -> re.Pattern[str]:
    groups = (f"(?P<_{number}>{pattern})" for number, pattern in enumerate(rules.values()))
    return re.compile("|".join(groups), re.IGNORECASE | re.DOTALL)


_FOLDER_PATTERN = _in_one_pattern(_FOLDERS)
_FILE_PATTERN = _in_one_pattern(_FILES)


def clutter_reason(name: str, is_folder: bool, wants_url_lists: bool = False) -> str | None:
    """Why a file or folder of this name is passed over, if it is."""
    if name.startswith("."):
        return "hidden"
    found = (_FOLDER_PATTERN if is_folder else _FILE_PATTERN).fullmatch(name)
    if not found or not found.lastgroup:
        return None
    reason = list(_FOLDERS if is_folder else _FILES)[int(found.lastgroup[1:])]
    return None if wants_url_lists and reason == _URL_LIST else reason


def table_kind(path: str) -> str | None:
    """Delta, Hudi or Iceberg, if `path` is a file of such a table's log."""
    return next((kind for kind, pattern in _TABLES.items() if pattern.search(path)), None)

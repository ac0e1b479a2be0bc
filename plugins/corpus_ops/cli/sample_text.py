"""Real text that comes with Python. `python -m corpus_ops.cli.sample_text FOLDER` writes it as dated drops."""

import json
import sys
import sysconfig
import zlib
from collections.abc import Iterator
from pathlib import Path

DROPS = ("2026-01-01", "2026-01-02", "2026-01-03")
_LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "idle_test", "pydoc_data"}


def write_sample(folder: Path) -> Path:
    rows: dict[str, list[str]] = {drop: [] for drop in DROPS}
    for kind, name, text in _documents():
        row = {"text": text, "meta": {"source": kind, "id": name}}
        rows[DROPS[zlib.crc32(name.encode()) % len(DROPS)]].append(json.dumps(row, ensure_ascii=False) + "\n")
    for drop, lines in rows.items():
        path, content = folder / drop / "python.jsonl", "".join(lines).encode()
        # Left alone if it is right, so that a second run finds nothing new.
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    return folder


def _documents() -> Iterator[tuple[str, str, str]]:
    from pydoc_data.topics import topics

    for name, text in sorted(topics.items()):
        yield "documentation", name, text
    library = Path(sysconfig.get_path("stdlib"))
    tops = sorted(path for path in library.iterdir() if path.name not in _LEFT_OUT)
    for path in (path for top in tops for path in (sorted(top.rglob("*.py")) if top.is_dir() else [top])):
        if path.suffix == ".py" and not _LEFT_OUT & set(path.relative_to(library).parts):
            yield "library", path.relative_to(library).as_posix(), path.read_text("utf-8", "replace")


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]))

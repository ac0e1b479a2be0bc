"""Gets a source's steps ready in a worker."""

import fcntl
import mmap
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from corpus_ops.stages.curate.memos import Memory
from corpus_ops.stages.curate.scan_settings import PlannedStep
from corpus_ops.steps.applying import Prepared
from corpus_ops.steps.contract import Measure
from corpus_ops.steps.inputs import Loaded
from corpus_ops.store.kinds import File
from corpus_ops.store.step_results import StepInput
from corpus_ops.store.store import Store

# A worker keeps the measures of one run, and with them their models.
_loaded: dict[str, Measure] = {}
_loaded_for = ""
_loading = threading.Lock()


def prepare(store: Store, run_id: str, planned: PlannedStep, memos: list[str] | None, stack: ExitStack) -> Prepared:
    """`memos` is None for a step that is cheap enough to run again."""
    global _loaded_for
    with _loading:
        if _loaded_for != run_id:
            _loaded.clear()
            _loaded_for = run_id
        if planned.key not in _loaded:
            inputs = {setting: _load(store, *each) for setting, each in planned.inputs.items()}
            _loaded[planned.key] = planned.step.measurer(inputs)
        measure = _loaded[planned.key]
    memory = None if memos is None else Memory(store, planned.memo_label, memos, stack)
    return Prepared(planned.step, measure, planned.step.rules(), memory)


def _load(store: Store, artifact: str, name: str) -> Loaded:
    open_part: Callable[[File], Any] = store.open_file if store.is_local else lambda file: _shared_copy(store, file)
    parts: list[Any] = []
    for file in store.load(artifact, StepInput).parts:
        with open_part(file) as opened:
            flags = mmap.MAP_SHARED | getattr(mmap, "MAP_POPULATE", 0)
            parts.append(mmap.mmap(opened.fileno(), 0, flags, mmap.PROT_READ) if file.size else b"")
    return Loaded(parts, name)


def _shared_copy(store: Store, file: File) -> Any:
    """One copy on this machine for all its workers. It is checked each time, so a torn one is only fetched again."""
    path = Path(tempfile.gettempdir(), f"corpus-ops-{os.getuid()}-{file.sha256}")
    copy = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b")
    if os.fstat(copy.fileno()).st_uid != os.getuid():
        copy.close()
        return store.open_file(file)
    fcntl.flock(copy, fcntl.LOCK_EX)
    if not store.matches(copy, file.sha256):
        copy.truncate()
        with store.open_file(file) as original:
            shutil.copyfileobj(original, copy)
        copy.flush()
    fcntl.flock(copy, fcntl.LOCK_UN)
    return copy

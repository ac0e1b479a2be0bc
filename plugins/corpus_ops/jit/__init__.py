"""The decorators of every Numba kernel: compiled once per machine, cached outside the installation."""

import fcntl
import functools
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

from corpus_ops.jit.stamps import source_stamp


def helper(function: Callable[..., Any]) -> Any:
    """A small function that only kernels call. LLVM inlines it into them."""
    return numba.njit(function, forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls. It runs without the GIL, and without reference counts: it makes no arrays."""
    folder = _cache_folder(Path(function.__code__.co_filename))
    # Numba reads this setting while it decorates; the user's own kernels keep their cache.
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher = numba.njit(
            function, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False
        )
    finally:
        numba.config.CACHE_DIR = users_folder
    # The public method first imports the whole compiler, which takes longer than loading every kernel.
    dispatcher._cache.load_overload = dispatcher._cache._load_overload
    compile_or_load = dispatcher.compile

    def compile_once(signature: Any) -> Any:
        # Workers that arrive second wait here, then find the result in the cache.
        with global_compiler_lock, (folder / f"{function.__module__}.{function.__name__}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return compile_or_load(signature)

    dispatcher.compile = compile_once
    return dispatcher


@functools.cache
def _cache_folder(source: Path) -> Path:
    """Named after all that decides the machine code of one file's kernels."""
    decisive = f"{numba.__version__} {sys.version} {numba.config.BOUNDSCHECK} {source_stamp(source)}"
    folder = _cache_root() / f"{source.stem}-{hashlib.sha256(decisive.encode()).hexdigest()[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@functools.cache
def _cache_root() -> Path:
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    root = Path(home, "corpus-ops")
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        # A container with a read-only home. The cache holds code, so only a folder of our own will do.
        root = Path(tempfile.gettempdir(), f"corpus-ops-kernels-{os.getuid()}")
        root.mkdir(mode=0o700, exist_ok=True)
        if root.lstat().st_uid != os.getuid():
            raise PermissionError(f"{root} belongs to another user: set NUMBA_CACHE_DIR to a writable folder") from None
    return root

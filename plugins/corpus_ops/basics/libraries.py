"""The libraries whose version can change the bytes of a stored file."""

import functools
import sys
import unicodedata
import zlib
from collections.abc import Callable

_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_PACKAGES = ("pyarrow", "tokenizers", "fastwarc", "resiliparse", "trafilatura", "lxml")


def _installed(package: str) -> str:
    from importlib import metadata

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "absent"


def _zstd() -> str:
    import zstandard

    return ".".join(map(str, zstandard.ZSTD_VERSION))


_VERSIONS: dict[str, Callable[[], str]] = {
    "zstd": _zstd,
    "gzip": lambda: zlib.ZLIB_RUNTIME_VERSION,
    # Python tells the version of neither library, and usually comes with both.
    "bzip2": lambda: f"of Python {_PYTHON}",
    "xz": lambda: f"of Python {_PYTHON}",
    "unicode": lambda: unicodedata.unidata_version,
    **{package: functools.partial(_installed, package) for package in _PACKAGES},
}
# All machines of a cluster must agree on these. Many have lxml for other reasons.
LIBRARIES = tuple(library for library in _VERSIONS if library != "lxml")


def versions_of(*libraries: str) -> dict[str, str]:
    return {library: _version_of(library) for library in libraries}


@functools.cache
def _version_of(library: str) -> str:
    return _VERSIONS[library]()

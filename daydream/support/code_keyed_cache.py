"""Small caches that hold only for the code that wrote them. Whatever is stale or damaged reads as absent."""

import json
import os
import zlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from daydream.support.files import write_atomic
from daydream.support.paths import PACKAGE

_SOURCES = (".py", ".txt", ".json", ".csv")


@cache
def code_version(*libraries: str) -> int:
    """A checksum of the package's code, word lists and weights, and of these libraries' versions.

    It covers the whole package, so that no cache can be left stale by a file that its key forgot.
    """
    versions = " ".join(f"{name} {metadata.version(name)}" for name in libraries)
    return zlib.crc32(versions.encode(), _package_checksum())


@cache
def _package_checksum() -> int:
    checksum = 0
    for folder, inner, names in os.walk(PACKAGE):
        inner[:] = sorted(set(inner) - {"__pycache__", "_bundled"})
        for name in sorted(names):
            if name.endswith(_SOURCES):
                checksum = zlib.crc32(Path(folder, name).read_bytes(), checksum)
    return checksum


def read_disposable(path: Path, code: int) -> Any:
    """The value that ``write_disposable`` kept under the same ``code``, or None."""
    with suppress(OSError, ValueError, zlib.error):
        written_by, value = json.loads(zlib.decompress(path.read_bytes()))  # zlib checks for damage
        if written_by == code:
            return value
    return None


def write_disposable(path: Path, code: int, value: Any) -> None:
    write_atomic(path, zlib.compress(json.dumps([code, value]).encode(), 1), durable=False)

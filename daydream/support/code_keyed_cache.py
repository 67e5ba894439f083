"""Small caches that hold only for the code that wrote them. Whatever is stale or damaged reads as absent."""

import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from daydream.support.files import write_atomic


def code_checksum(files: Iterable[Path], versions: str = "") -> int:
    return zlib.crc32(b"".join([versions.encode(), *(file.read_bytes() for file in sorted(files))]))


def read_disposable(path: Path, code: int) -> Any:
    """The value that ``write_disposable`` kept under the same ``code``, or None."""
    with suppress(OSError, ValueError, zlib.error):
        written_by, value = json.loads(zlib.decompress(path.read_bytes()))  # zlib checks for damage
        if written_by == code:
            return value
    return None


def write_disposable(path: Path, code: int, value: Any) -> None:
    write_atomic(path, zlib.compress(json.dumps([code, value]).encode(), 1), durable=False)

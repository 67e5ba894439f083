"""Bounded reads and atomic writes."""

import errno
import json
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from daydream.errors import DaydreamError

MEGABYTE = 1024 * 1024
MAX_FILE_BYTES = 256 * MEGABYTE
"""The largest file that is read whole."""
MAX_TYPED_BYTES = 16 * MEGABYTE
"""The largest file of the kinds that people write: gold, manifests, prices, lists."""
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le", "utf_16_be"]
"""In order of preference."""


def read_bytes(path: str | Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A regular file's content. Raises ``OSError``, or ``DaydreamError`` for a pipe or an oversized file."""
    # A file object would double the system calls, which is most of the time that a small file takes.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
        if not stat.S_ISREG(status.st_mode):
            raise DaydreamError(f"{path} is not a regular file; save its content to one.")
        if status.st_size > limit:
            raise DaydreamError(
                f"{path} is {status.st_size / MEGABYTE:,.0f} MB, over the limit of "
                f"{limit / MEGABYTE:,.0f} MB; split it or leave it out."
            )
        data = os.read(descriptor, status.st_size)
        while len(data) < status.st_size and (more := os.read(descriptor, status.st_size - len(data))):
            data += more
        return data
    finally:
        os.close(descriptor)


def decode(data: bytes, name: str | Path = "It") -> str:
    """Bytes as text. ``name`` starts the sentence of the ``DaydreamError`` that refuses anything else."""
    from charset_normalizer import from_bytes

    # The library's own ranking and threshold suit prose; they misjudge comments that are full of code.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=0.5, preemptive_behaviour=False)
    if not readings:
        raise DaydreamError(
            f"{name} is not text in an encoding that Daydream reads; "
            'save it as UTF-8 (in Excel, Save As "CSV UTF-8").'
        )
    return str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)))


def encodable(value: object) -> str:
    """Text that UTF-8 can hold. Lone surrogates, from a file's name or from JSON, become ``?``."""
    return str(value).encode(errors="replace").decode()


def read_text(path: str | Path, limit: int = MAX_TYPED_BYTES) -> str:
    """The text of a file that a user wrote. Every failure is a ``DaydreamError`` that names the file."""
    try:
        return decode(read_bytes(path, limit), path)
    except OSError as error:
        raise DaydreamError(f"Cannot read {path}: {error.strerror or error}; check the path.") from error


@contextmanager
def replacing(path: Path, mode: int = 0o600, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path that takes the place of ``path`` only if the block succeeds.

    Without ``durable`` the content is not forced to disk first, which suits files that carry a checksum.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name[:100]}.", suffix=".tmp")
    temporary = Path(name)
    try:
        yield temporary
        if durable:
            os.fsync(descriptor)
        temporary.chmod(mode)
        temporary.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, name):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        os.close(descriptor)
        temporary.unlink(missing_ok=True)


def write_atomic(path: Path, content: str | bytes, mode: int = 0o600, *, durable: bool = True) -> Path:
    """Write the whole file or leave the old one. Text is UTF-8."""
    with replacing(path, mode, durable=durable) as temporary:
        temporary.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
    return path


def write_json(path: Path, value: object, mode: int = 0o600) -> Path:
    """Write strict, indented JSON atomically."""
    return write_atomic(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n", mode)

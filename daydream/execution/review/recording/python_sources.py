"""The Python files of a checkout that people wrote, for measuring code health."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from importlib.util import decode_source
from itertools import takewhile
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.support.files import MEGABYTE, read_bytes

MAX_SOURCE_BYTES = 4 * MEGABYTE
_SKIPPED_FOLDERS = {
    *(".git", ".daydream", ".worktrees", "node_modules", ".venv", "venv", "__pycache__"),
    *("dist", "build", "vendor", "third_party", "migrations", "atif"),
}
_SKIPPED_FILES = ("*_generated.py", "*.pb.py", "*/alembic/versions/*.py")
_GENERATED = re.compile(r"@generated|Code generated .*DO NOT EDIT\.")


def python_sources(checkout: Path) -> Iterator[tuple[str, str | None]]:
    """Each file's path and text. The text is None for a file that cannot be read."""
    for folder, folders, names in os.walk(checkout):
        folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS)
        for file in (Path(folder, name) for name in sorted(names) if name.endswith(".py")):
            path = file.relative_to(checkout).as_posix()
            if file.is_symlink() or any(fnmatchcase(f"/{path}", pattern) for pattern in _SKIPPED_FILES):
                continue
            try:
                text = decode_source(read_bytes(file, MAX_SOURCE_BYTES))
            except (OSError, DaydreamError, SyntaxError, UnicodeDecodeError):
                yield path, None
                continue
            opening = takewhile(lambda line: line.strip()[:1] in ("", "#"), text.split("\n", 20)[:20])
            if not any(map(_GENERATED.search, opening)):
                yield path, text

"""The user's own files that a reviewer's command names."""

import hashlib
import re
import shlex
import shutil
from itertools import islice
from pathlib import Path

_PROGRAM = re.compile(r"\s*([\w./-]{1,255})(?: +([\w./-]{1,255}))?(?=\s|$)")
_INTERPRETER = re.compile(r"python[\d.]*|node|bash|sh|ruby|perl")
_FULL_PATH = re.compile(r"""(?:^|(?<=[\s=<]))(?:'(/[^']+)'|"(/[^"]+)"|(/[^\s;|&)]+))""")
_MOST_FILES_IN_A_FOLDER = 200


def anchored(command: str) -> str:
    """``./bot`` and ``python bot.py`` mean the user's own files here, though they run in a snapshot."""
    if not (start := _PROGRAM.match(command)):
        return command
    is_script = start[2] and _INTERPRETER.fullmatch(Path(start[1]).name)
    for word, is_path in ((2, is_script), (1, "/" in start[1])):
        if is_path and Path(start[word]).is_file():
            full = shlex.quote(str(Path(start[word]).absolute()))
            command = command[: start.start(word)] + full + command[start.end(word) :]
    return command


def programs(command: str) -> set[str]:
    """The command's program, and the script if that is an interpreter."""
    words = [word.strip("'\"") for word in re.findall(r"'[^']*'|\"[^\"]*\"|\S+", anchored(command))]
    return set(words[:2] if words and _INTERPRETER.fullmatch(Path(words[0]).name) else words[:1])


def named_files(command: str) -> list[str]:
    """The programs on ``PATH`` that a command names, its files, and the files of its small folders."""
    command = anchored(command)
    names = ["".join(groups) for groups in _FULL_PATH.findall(command)]
    names += filter(None, map(shutil.which, re.findall(r"(?<!\S)\w[\w.-]*(?!\S)", command)))
    files = []
    for name in dict.fromkeys(names):
        inside = (
            list(islice(Path(name).rglob("*"), _MOST_FILES_IN_A_FOLDER + 1)) if Path(name).is_dir() else []
        )
        paths = [name, *map(str, inside)] if len(inside) <= _MOST_FILES_IN_A_FOLDER else []
        files += [path for path in paths if Path(path).is_file() and "__pycache__" not in path]
    return files


def file_digest(name: str) -> str | None:
    """None for a file that cannot be read."""
    try:
        with Path(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None

"""The files whose content a shell command prints."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

MAX_COMMAND_LENGTH = 20_000

# shlex is several times slower, and cannot tell a quoted "|" or a line's end from an operator.
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)|(?P<redirect>\d*(?:<<<|&>>?|>[>&|]?|<&?))|(?P<end>[;|&\n()]+)|"""
    r"""(?P<word>(?:\$\([^()]*\)|[^\s;|&()<>'"\\$]+|\$|'[^']*'|"(?:[^"\\]|\\.)*"|\\.)++)""",
    re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?\s*(['\"]?)(\w+)\1([^\n]*)\n.*?(?:\n\s*\2(?=\n|$)|$)", re.DOTALL)
_IMPORT = re.compile(r"\^?\s*(?:from|import)\b")
_NOT_A_NAME = re.compile(r"[$*?`]|^/dev/|^\+\d")
_LEADING = re.compile(r"\w+=.*|sudo|time|env|command|do|then|else|if|\{|!", re.DOTALL)

_SEARCH_VALUES = (
    "--regexp --file --context --after-context --before-context --max-count --glob --type --type-not "
    "--include --exclude --exclude-dir --max-columns --replace -A -B -C -e -f -m"
)
# For each program that prints files, the options that take the next word as their value.
_VALUE_OPTIONS = {
    name: frozenset(options.split())
    for name, options in {
        "cat": "",
        "tac": "",
        "less": "",
        "more": "",
        "bat": "-r -l --line-range --language --style",
        "nl": "-b -s -v -w -n",
        "head": "-n -c --lines --bytes",
        "tail": "-n -c --lines --bytes",
        "sed": "-e -f --expression --file",
        "awk": "-f -v -F",
        "grep": _SEARCH_VALUES,
        "egrep": _SEARCH_VALUES,
        "rg": f"{_SEARCH_VALUES} -g -M -t -T -r",
    }.items()
}
_SEARCHES = ("grep", "egrep", "rg")
_NO_CONTENT = re.compile(r"-[a-zA-Z]*[lLcq][a-zA-Z]*|--(?:files.*|count.*|quiet)")
_IN_PLACE = re.compile(r"-[a-zA-Z]*i.*|--in-place.*")
_SUMMARY = re.compile(r"--(?:stat.*|numstat|shortstat|name-only|name-status|quiet|summary)")


class Shown(NamedTuple):
    operand: str
    folder: str
    """Where ``cd`` had moved to."""
    searched: bool


def has_extension(path: str) -> bool:
    """Nothing else tells a file from a folder without the checkout."""
    return "." in path.rpartition("/")[2].strip(".")


def is_import_search(pattern: str) -> bool:
    """Whether a pattern finds import statements only, which shows nothing of what a file does."""
    return all(_IMPORT.match(part.strip().lstrip("^(")) for part in pattern.split("|"))


def _commands(script: str) -> Iterator[tuple[list[str], bool]]:
    """The words of each simple command, and whether its output goes to a file."""
    if "<<" in script:
        script = _HERE_DOCUMENT.sub(r"\3", script)
    words: list[str] = []
    redirect, diverted = "", False
    for _, operator, end, word in _TOKEN.findall(script.replace("\\\n", " ") + "\n"):
        if end:
            yield words, diverted
            words, redirect, diverted = [], "", False
        elif operator:
            redirect = operator
            diverted |= operator in (">", ">>", "1>", "&>", "&>>")
        elif word:
            if redirect in ("", "<"):
                quoted = "'" in word or '"' in word or "\\" in word
                words.append(_QUOTED.sub(lambda part: part[part.lastindex or 0], word) if quoted else word)
            redirect = ""


def _operands(program: str, words: list[str]) -> list[str]:
    options: list[str] = []
    operands: list[str] = []
    pattern = None
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            operands += remaining
        elif not word.startswith("-"):
            operands.append(word)
        else:
            options.append(word)
            value = next(remaining, "") if word in _VALUE_OPTIONS[program] else word.partition("=")[2]
            if word.partition("=")[0] in ("-e", "-f", "--regexp", "--expression", "--file"):
                pattern = value
    if program in ("sed", "awk", *_SEARCHES) and pattern is None and operands:
        pattern = operands.pop(0)
    if program == "sed" and any(map(_IN_PLACE.fullmatch, options)):
        return []
    if program in _SEARCHES and (is_import_search(pattern or "") or any(map(_NO_CONTENT.fullmatch, options))):
        return []
    return operands


def _git_operands(words: list[str]) -> list[str]:
    """``git show REVISION:FILE``, and the files named after ``--`` in a diff, show or blame."""
    action = next((word for word in words if word in ("show", "diff", "blame")), None)
    if action is None or any(map(_SUMMARY.fullmatch, words)):
        return []
    if "--" in words:
        return [word for word in words[words.index("--") + 1 :] if has_extension(word)]
    return [word.partition(":")[2] for word in words if action == "show" and ":" in word and word[0] != "-"]


@lru_cache(maxsize=4096)
def files_shown(script: str) -> tuple[Shown, ...]:
    """The files that a script prints. Names that only the shell could work out are left out."""
    shown: list[Shown] = []
    folder = ""
    for words, diverted in _commands(script[:MAX_COMMAND_LENGTH]):
        while words and _LEADING.fullmatch(words[0]):
            del words[0]
        if not words or diverted:
            continue
        program, operands = words[0].rpartition("/")[2], []
        if program == "cd" and len(words) > 1:
            folder = posixpath.join(folder, words[-1])
        elif program in ("sh", "bash", "zsh") and len(words) == 3 and words[1] in ("-c", "-lc"):
            shown += [
                file._replace(folder=posixpath.join(folder, file.folder)) for file in files_shown(words[2])
            ]
        elif program == "git":
            operands = _git_operands(words[1:])
        elif program in _VALUE_OPTIONS:
            operands = _operands(program, words[1:])
        shown += [
            Shown(operand, folder, program in _SEARCHES)
            for operand in operands
            if operand and not _NOT_A_NAME.search(operand)
        ]
    return tuple(shown)

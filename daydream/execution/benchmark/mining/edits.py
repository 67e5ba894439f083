"""What a commit did to the program itself, leaving out tests, documents, comments, formatting and moves."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePosixPath

from daydream.execution.benchmark.mining.history import ChangedFile, Commit, History

_NOT_PROGRAM = re.compile(
    r"""(?x)
    (?:^|/)(?:
        (?i:tests?|testing|testdata|__tests__|specs?|e2e|fixtures|docs?|documentation|examples?|benchmarks?)/
        | (?i:vendor|third.?party|node_modules|dist)/
        | \.  # hidden files and folders
        | (?:test[_-]|conftest\.)[^/]*$
        | [A-Z][A-Z_-]+$  # README, LICENSE
    )
    | (?:[_.-](?:tests?|spec|min|pb2?|generated)|Tests?)\.\w+$
    | (?<!CMakeLists)\.(?i:md|mdx|rst|txt|adoc|\d|pot?|patch|diff|ipynb|pyi|at)$
    | \.(?i:lock|sum|mod|json|ya?ml|toml|ini|cfg|xml|csv|svg|snap|map)$
    """
)
_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_SLASHES = r"//[^\n]*|/\*.*?\*/"
_COMMENTS = {
    "c h cc cpp cxx hpp hh m mm cs java kt kts scala go rs swift dart zig": _SLASHES,
    "js jsx mjs cjs ts tsx css": _SLASHES,
    "php": rf"{_SLASHES}|#[^\n]*",
    "py": r'#[^\n]*|^[ \t]*r?""".*?"""' + r"|^[ \t]*r?'''.*?'''",
    "rb sh bash pl pm r ex exs jl nim cr tf ps1 cmake": r"(?<![$\\{])#[^\n]*",
    "sql lua hs elm ada": r"--[^\n]*",
    "clj cljs el lisp scm": r";[^\n]*",
    "erl hrl": r"%[^\n]*",
    "html vue svelte": rf"<!--.*?-->|{_SLASHES}",
    "": r"^[ \t]*(?:#|//|--|;|dnl\b)[^\n]*",  # any other language
}
_SCANNERS = {
    suffix: re.compile(rf'(?P<comment>{comment})|""".*?"""|{_STRING}', re.DOTALL | re.MULTILINE)
    for suffixes, comment in _COMMENTS.items()
    for suffix in suffixes.split(" ")
}
_TOKEN = re.compile(r"\w+|[^\w\s]")
_LAYOUT = frozenset("(){},;\\")
"""Tokens that a formatter may add or drop."""
_LONGEST_FILE = 50_000

Tokens = tuple[str, ...]


@dataclass(frozen=True)
class Edit:
    """One run of changed lines. Lines are keyed by their number, and only those that hold code are kept."""

    old: range
    """Every line that it replaced. When it only adds, the empty range at the line that follows."""
    new: range
    removed: dict[int, Tokens]
    added: dict[int, Tokens]

    @property
    def tokens_removed(self) -> Counter[str]:
        return _tally(self.removed) - _tally(self.added)

    @property
    def tokens_added(self) -> Counter[str]:
        return _tally(self.added) - _tally(self.removed)


@dataclass(frozen=True)
class FileEdits:
    file: ChangedFile
    edits: list[Edit]
    old_code: list[Tokens]
    """The tokens of each line before the commit."""
    new_code: list[Tokens]

    def around(self, edit: Edit) -> list[int]:
        """The old lines that an edit is about: those that it changed, or else the code on both sides."""
        if edit.removed:
            return list(edit.removed)
        above, below = range(edit.old.start - 1, 0, -1), range(edit.old.stop, len(self.old_code) + 1)
        nearest = (
            next((line for line in side[:5] if self.old_code[line - 1]), None) for side in (above, below)
        )
        return [line for line in nearest if line]


def is_program(path: str) -> bool:
    """Whether a file is part of the program or its build, and not a test, a document or data."""
    return not _NOT_PROGRAM.search(path)


def without_comments(path: str, text: str) -> str:
    """A file's text with the same number of lines, but no comments or docstrings."""
    scanner = _SCANNERS.get(PurePosixPath(path).suffix[1:].lower(), _SCANNERS[""])
    return scanner.sub(lambda found: "\n" * found[0].count("\n") if found["comment"] else found[0], text)


def code_of(path: str, lines: list[str]) -> list[Tokens]:
    """The tokens of each line, without comments, and with one kind of quotation mark."""
    text = without_comments(path, "\n".join(lines)).replace("'", '"')
    return [tuple(_TOKEN.findall(line)) for line in text.split("\n")][: len(lines)]


def program_files(history: History, commit: Commit) -> list[ChangedFile]:
    changed = history.changed_files(commit.parent, commit.sha)
    return [file for file in changed if is_program(file.path) and file.added + file.removed]


def read_edits(history: History, commit: Commit, files: list[ChangedFile]) -> list[FileEdits]:
    """The commit's edits to these files that can change what the program does."""
    read = [_read_file(history, commit, file) for file in files]
    every = [edit for each in read for edit in each.edits]
    removed = {tokens for edit in every for tokens in edit.removed.values()}
    added = {tokens for edit in every for tokens in edit.added.values()}
    kept = []
    for each in read:
        edits = [_without(edit, moved=removed & added) for edit in each.edits]
        if edits := [edit for edit in edits if edit.removed or edit.added]:
            kept.append(FileEdits(each.file, edits, each.old_code, each.new_code))
    return kept


def _read_file(history: History, commit: Commit, file: ChangedFile) -> FileEdits:
    lines = history.whole_diff(commit.parent, commit.sha, file)
    if len(lines) > _LONGEST_FILE:
        return FileEdits(file, [], [], [])
    old_code = code_of(file.path, [line[1:] for line in lines if line[0] != "+"])
    new_code = code_of(file.path, [line[1:] for line in lines if line[0] != "-"])
    edits, old, new = [], range(1, 1), range(1, 1)
    for is_changed, run in groupby((line[0] for line in lines), key=lambda sign: sign != " "):
        signs = Counter(run)
        old = range(old.stop, old.stop + signs["-"] + signs[" "])
        new = range(new.stop, new.stop + signs["+"] + signs[" "])
        if is_changed:
            removed = {number: old_code[number - 1] for number in old if _has_code(old_code[number - 1])}
            added = {number: new_code[number - 1] for number in new if _has_code(new_code[number - 1])}
            if not _only_layout(removed, added):
                edits.append(Edit(old, new, removed, added))
    return FileEdits(file, edits, old_code, new_code)


def _has_code(tokens: Tokens) -> bool:
    return not _LAYOUT.issuperset(tokens)


def _only_layout(removed: dict[int, Tokens], added: dict[int, Tokens]) -> bool:
    """Brackets count when the number of lines stays the same: moving one is a classic fix."""
    ignored = {",", ";"} if len(removed) == len(added) else _LAYOUT
    before, after = (
        [token for tokens in side.values() for token in tokens if token not in ignored]
        for side in (removed, added)
    )
    return before == after


def _without(edit: Edit, moved: set[Tokens]) -> Edit:
    removed, added = (
        {number: tokens for number, tokens in side.items() if tokens not in moved}
        for side in (edit.removed, edit.added)
    )
    return Edit(edit.old, edit.new, removed, added)


def _tally(lines: dict[int, Tokens]) -> Counter[str]:
    return Counter(token for tokens in lines.values() for token in tokens)

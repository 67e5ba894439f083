"""Divide a change among reviewers, by language stack and by size. Imports only the standard library."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from daydream.errors import DaydreamError
from daydream.support.diff import FileDiff

PROMPT_CHARACTERS = 150_000
"""The most diff that one agent is shown: about 40,000 tokens."""
MAX_SHARES = 24
WHOLE = "all"
"""The stack of a reviewer that takes the whole change."""
_LOCK_FILE_CHARACTERS = 4000
_LOCK_FILES = (".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".js.map")
STACKS = {
    "python": ".py .pyi .pyx .ipynb",
    "javascript": ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .css .scss .html",
    "go": ".go",
    "rust": ".rs",
    "jvm": ".java .kt .kts .scala .groovy .gradle",
    "dotnet": ".cs .fs .vb",
    "c": ".c .h .cc .cpp .cxx .hpp .hh",
    "swift": ".swift .m .mm",
    "ruby": ".rb .erb .rake",
    "php": ".php",
    "elixir": ".ex .exs .heex",
    "generic": "",
}
_STACK_OF = {suffix: stack for stack, suffixes in STACKS.items() for suffix in suffixes.split()}


@dataclass(frozen=True)
class StackPlan:
    shares: dict[str, dict[str, str]]
    """For each reviewer (``python``, or ``python#0`` when a stack needs several), its diff by path."""
    gaps: dict[str, str]
    """For each file that no reviewer is shown whole, the reason."""


def plan_review(files: list[FileDiff], *, one_pass: bool) -> StackPlan:
    groups: dict[str, list[dict[str, str]]] = {}
    gaps = {}
    for file in files:
        if file.binary:
            gaps[file.path] = "binary, or larger than 8 MB"
            continue
        stack = WHOLE if one_pass else _STACK_OF.get(PurePosixPath(file.path).suffix.lower(), "generic")
        text = file.text
        limit = _LOCK_FILE_CHARACTERS if file.path.endswith(_LOCK_FILES) else PROMPT_CHARACTERS * 2 // 3
        if len(text) > limit:
            gaps[file.path] = f"only the first {limit:,} of {len(text):,} characters of its diff were shown"
            text = f"{text[:limit]}\n[The rest of this diff is cut. Read the file if you need it.]\n"
        shares = groups.setdefault(stack, [{}])
        if sum(map(len, shares[-1].values())) + len(text) <= PROMPT_CHARACTERS:
            shares[-1][file.path] = text
        elif one_pass:
            gaps[file.path] = "there was no room for its diff in one pass"
        else:
            shares.append({file.path: text})
    named = {
        f"{stack}#{number}" if len(shares) > 1 else stack: share
        for stack, shares in sorted(groups.items())
        for number, share in enumerate(shares)
    }
    if not named:
        raise DaydreamError(
            "Every changed file is binary or larger than 8 MB, so there is nothing to review."
        )
    if len(named) > MAX_SHARES:
        raise DaydreamError(
            f"The change needs {len(named)} reviewers, over the limit of {MAX_SHARES}; "
            "check --base, or give one of its folders as TARGET."
        )
    return StackPlan(named, gaps)

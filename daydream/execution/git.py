"""Run git so that no setting changes what it prints, and no hook or prompt runs. Standard library only."""

import os
from collections.abc import Mapping
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.execution import process

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "color.ui=false",
    "diff.suppressBlankEmpty=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "advice.detachedHead=false",
)
# Git sets these for a hook; they would point our commands at the hook's repository.
REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        "DIR",
        "WORK_TREE",
        "INDEX_FILE",
        "COMMON_DIR",
        "OBJECT_DIRECTORY",
        "ALTERNATE_OBJECT_DIRECTORIES",
        "PREFIX",
        "NAMESPACE",
        "DIFF_OPTS",
    )
)
DIFF_OPTIONS = (
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--unified=3",
    "--inter-hunk-context=0",
    "--find-renames",
    "--submodule=short",
)
"""Give these to ``git diff`` for the same patch under any configuration."""


class GitError(DaydreamError):
    """Git is missing, or a command failed."""


def attempt(
    folder: str | Path,
    *arguments: str | Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = 1800,
    user_config: bool = False,
) -> process.Finished:
    """Run git in ``folder``, whatever its exit status. ``env`` adds to our environment.

    The user's and the system's configuration is left out, unless ``user_config`` asks for it: a user's own
    checkout needs their line endings, filters, ignore rules and trusted folders.
    """
    variables = {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}
    variables |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    if not user_config:
        variables = {name: value for name, value in variables.items() if not name.startswith("GIT_CONFIG")}
        variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        return process.run(
            ["git", "-C", folder, *settings, *arguments],
            env={**variables, **(env or {})},
            stdin=stdin,
            timeout=timeout,
        )
    except FileNotFoundError as error:
        raise GitError("git is not on PATH; install it.") from error


def output(
    folder: str | Path,
    *arguments: str | Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = 1800,
    user_config: bool = False,
) -> bytes:
    """Git's standard output. A failure is a ``GitError`` that quotes git."""
    result = attempt(folder, *arguments, env=env, stdin=stdin, timeout=timeout, user_config=user_config)
    if not result.ok:
        causes = {"timeout": "it took too long", "overflow": "it printed more than 256 MB"}
        cause = causes.get(result.stopped or "") or result.complaint().rstrip(".")
        name = next(word for word in map(str, arguments) if not word.startswith("-") and "=" not in word)
        raise GitError(f"`git {name}` failed in {folder}: {cause}.")
    return result.stdout


def git(
    folder: str | Path,
    *arguments: str | Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = 1800,
    user_config: bool = False,
) -> str:
    """``output`` as text, without its last line end."""
    data = output(folder, *arguments, env=env, stdin=stdin, timeout=timeout, user_config=user_config)
    return os.fsdecode(data).removesuffix("\n")

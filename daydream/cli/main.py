"""The ``daydream`` command: find the subcommand, run it, and turn expected failures into sentences.

A subcommand is a module of this package with ``configure(parser)`` and ``run(arguments) -> int``. Only
the chosen module is imported, and it imports what it needs inside ``run``.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path

from daydream import __version__
from daydream.errors import DaydreamError, UsageError
from daydream.support.parallel import collect_garbage_rarely

COMMANDS = {
    "replay": ("replay", "run two reviewers on bugs from your git history, and give a paired verdict"),
    "report": ("report", "write one offline HTML report from recorded runs"),
    "compare": ("compare", "say whether a change helped; can gate a pull request"),
    "notebook": ("notebook", "copy a built-in notebook here, to change its analysis"),
    "plan": ("plan", "say how many weeks a live trial of two set-ups needs"),
    "assign": ("assign", "print the arm of a pull request in a live trial"),
    "check": ("check", "say how each file and column is read, and what did not join"),
    "sql": ("sql", "query the tables with DuckDB"),
    "export": ("export", "write the tables as plain files"),
    "summarize": ("summarize", "print a trajectory or a run folder as Markdown"),
    "judge": ("judge", "have a coding agent judge runs, or check how far judges agree"),
    "import": ("import_history", "bring a review bot's history from GitHub or GitLab"),
    "review": ("review", "review a repository's change and record the run (also: daydream TARGET)"),
    "filter": ("filter", "apply saved rules to a review's findings, and print what remains"),
    "label": ("label", "record what you thought of an archived run"),
    "corpus": ("corpus", "list, query or export the archive of runs and their labels"),
    "post-findings": ("post_findings", "post a findings file to its pull request"),
    "benchmark": ("benchmark", "build and run a private benchmark from your history"),
    "tasks": ("tasks", "compare coding agents on tasks with hidden tests"),
}


def _overview() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<15}{summary}" for name, (_, summary) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="daydream",
        usage="daydream COMMAND [options]",
        description=f"Did that change make your AI code reviewer better?\n\ncommands:\n{listing}",
        epilog="Start with `daydream report`. `daydream COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"daydream {__version__}")
    return parser


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help", "--version"):
        _overview().parse_args(words or ["--help"])
    name, *rest = words
    if name == "bench":
        raise UsageError("There is no `daydream bench`; use `daydream benchmark`.")
    if name not in COMMANDS:
        if name.replace("-", "").isalpha() and not name.startswith("-") and not Path(name).exists():
            nearest = get_close_matches(name, COMMANDS, n=1)
            advice = f"did you mean `daydream {nearest[0]}`?" if nearest else "see `daydream --help`."
            raise UsageError(f"{name!r} is neither a command nor a folder to review; {advice}")
        name, rest = "review", words
    module_name, summary = COMMANDS[name]
    module = import_module(f"daydream.cli.{module_name}")
    parser = argparse.ArgumentParser(
        prog=f"daydream {name}", description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
    )
    module.configure(parser)
    # Sources may stand between options, except in commands that have subcommands of their own.
    parse = parser.parse_args if parser._subparsers else parser.parse_intermixed_args
    return int(module.run(parse(rest)))


def main(argv: Sequence[str] | None = None) -> int:
    collect_garbage_rarely()
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal's encoding may lack a character
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except DaydreamError as error:
        print(f"daydream: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"daydream: {place}{error.strerror or error}; mend that and run it again.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("daydream: interrupted.", file=sys.stderr)
        return 130
    return status

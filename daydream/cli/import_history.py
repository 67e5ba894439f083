"""``daydream import github`` and ``daydream import gitlab``"""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from daydream.errors import DaydreamError

if TYPE_CHECKING:
    from daydream.execution.importing.importer import Imported
    from daydream.execution.importing.records import Project

_DESCRIPTION = "Write a bot's reviews, and what developers did with each comment, as plain tables."


def configure(parser: argparse.ArgumentParser) -> None:
    services = parser.add_subparsers(dest="service", required=True, metavar="SERVICE")
    github = services.add_parser(
        "github",
        help="github.com or GitHub Enterprise",
        description=_DESCRIPTION,
        epilog="It only reads, with GH_TOKEN, GITHUB_TOKEN or gh's login. Run it again to add what is new.",
        allow_abbrev=False,
    )
    _add_options(github, "OWNER/REPO", "Enterprise: https://HOST/api/v3 (or set GITHUB_API_URL)")
    gitlab = services.add_parser(
        "gitlab",
        help="gitlab.com or a self-managed GitLab",
        description=_DESCRIPTION,
        epilog="It only reads, with GITLAB_TOKEN. Run it again to add what is new.",
        allow_abbrev=False,
    )
    _add_options(gitlab, "GROUP/PROJECT", "self-managed: https://HOST/api/v4 (or set GITLAB_API_URL)")


def _add_options(service: argparse.ArgumentParser, repository: str, address_help: str) -> None:
    service.add_argument("repositories", nargs="+", metavar=repository)
    service.add_argument(
        "--bot",
        dest="bots",
        action="extend",
        nargs="+",
        required=True,
        metavar="LOGIN",
        help="each becomes a reviewer; NAME=LOGIN+LOGIN makes one of several logins",
    )
    service.add_argument("--from", dest="since", metavar="DATE", help="first day (UTC), a timestamp, or 90d")
    service.add_argument("--to", dest="until", metavar="DATE", help="last day (UTC), included")
    service.add_argument("--out", required=True, metavar="DIR", help="folder for the tables")
    service.add_argument("--api-url", metavar="URL", help=address_help)
    service.add_argument(
        "--extract", action="store_true", help="split reviews written as one Markdown text into findings"
    )
    service.add_argument(
        "--refresh", action="store_true", help="read unchanged pull requests again, for late reactions"
    )


@contextmanager
def _on_github(names: Sequence[str], address: str | None) -> Iterator[Sequence["Project"]]:
    from daydream.execution.github.client import GitHub, repository_name
    from daydream.execution.github.project import GitHubProject

    names = list(map(repository_name, names))
    with GitHub(address) as github:
        if not github.token:
            raise DaydreamError(
                f"Importing from {github.host} needs a token; set GH_TOKEN, or run `gh auth login`."
            )
        yield [GitHubProject(github, name) for name in names]


@contextmanager
def _on_gitlab(names: Sequence[str], address: str | None) -> Iterator[Sequence["Project"]]:
    from daydream.execution.gitlab.client import GitLab
    from daydream.execution.gitlab.project import GitLabProject

    with GitLab(address, names) as gitlab:
        yield [GitLabProject(gitlab, name) for name in names]


def run(arguments: argparse.Namespace) -> int:
    from daydream.evidence.comments.bots import bot_key
    from daydream.execution.importing.importer import import_history
    from daydream.execution.importing.plan import Request
    from daydream.support.dates import Period
    from daydream.support.progress import notice

    request = Request.parse(arguments.bots, Period.parse(arguments.since, arguments.until), arguments.extract)
    out = Path(arguments.out).expanduser()
    connect = _on_github if arguments.service == "github" else _on_gitlab
    with connect(arguments.repositories, arguments.api_url) as projects:
        try:
            result = import_history(projects, request, out, refresh=arguments.refresh)
        except KeyboardInterrupt:
            notice("What has been read is kept; run the same command to go on.")
            raise
    if result.tables["runs"].height:
        _print_summary(result, out)
    reviewers = set(map(bot_key, result.tables["runs"]["reviewer"].unique()))
    absent = [
        result.authors.why_no_reviews(bot, request) for bot in request.bots if bot_key(bot) not in reviewers
    ]
    if result.failures or absent:
        raise DaydreamError("\n".join([*result.failures, *absent]))
    return 0


def _print_summary(result: "Imported", out: Path) -> None:
    from daydream.support.wording import counted

    runs, findings = result.tables["runs"], result.tables["findings"]
    outcomes = dict(findings["outcome"].value_counts().iter_rows())
    names = {"acted_on": "acted on", "dismissed": "dismissed", "ignored": "ignored", None: "not settled"}
    pulls = counted(runs["case_id"].n_unique(), "pull request")
    fates = ", ".join(f"{outcomes.get(key, 0):,} {name}" for key, name in names.items())
    print(f"{out} holds {counted(runs.height, 'review')} of {pulls}.")
    print(f"{counted(findings.height, 'finding')}: {fates}.")
    if unknown := runs["finding_count"].null_count():
        print(
            f"The findings of {counted(unknown, 'review')} in free text are unknown; "
            "--extract splits lists, headings and tables, and daydream.extract any text."
        )
    if problems := result.tables["problems"].height:
        print(f"{out / 'problems.csv'} lists {counted(problems, 'problem')} with what was read.")
    print(f"Next: daydream report {shlex.quote(str(out))}")

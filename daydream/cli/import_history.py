"""``daydream import github``"""

import argparse
import shlex
from pathlib import Path

from daydream.errors import DaydreamError


def configure(parser: argparse.ArgumentParser) -> None:
    services = parser.add_subparsers(dest="service", required=True, metavar="SERVICE")
    github = services.add_parser(
        "github",
        help="github.com or GitHub Enterprise",
        description="Write a bot's reviews, and what developers did with each comment, as plain tables.",
        epilog="It only reads, with GH_TOKEN, GITHUB_TOKEN or gh's login. Run it again to add what is new.",
        allow_abbrev=False,
    )
    github.add_argument("repositories", nargs="+", metavar="OWNER/REPO")
    github.add_argument(
        "--bot",
        dest="bots",
        action="extend",
        nargs="+",
        required=True,
        metavar="LOGIN",
        help="each becomes a reviewer",
    )
    github.add_argument("--from", dest="since", metavar="DATE", help="first day (UTC), a timestamp, or 90d")
    github.add_argument("--to", dest="until", metavar="DATE", help="last day (UTC), included")
    github.add_argument("--out", required=True, metavar="DIR", help="folder for the tables")
    github.add_argument(
        "--api-url", metavar="URL", help="Enterprise: https://HOST/api/v3 (or set GITHUB_API_URL)"
    )
    github.add_argument(
        "--refresh", action="store_true", help="read unchanged pull requests again, for late reactions"
    )


def run(arguments: argparse.Namespace) -> int:
    from daydream.execution.github.bot_reviews import bot_key
    from daydream.execution.github.client import GitHub, repository_name
    from daydream.execution.github.import_plan import Request, not_found
    from daydream.execution.github.importing import import_history
    from daydream.support.dates import Period
    from daydream.support.progress import notice
    from daydream.support.wording import counted

    logins = [login.strip() for entry in arguments.bots for login in entry.split(",") if login.strip()]
    request = Request(logins, Period.parse(arguments.since, arguments.until))
    repositories, out = list(map(repository_name, arguments.repositories)), Path(arguments.out).expanduser()
    with GitHub(arguments.api_url) as github:
        if not github.token:
            raise DaydreamError(
                f"Importing from {github.host} needs a token; set GH_TOKEN, or run `gh auth login`."
            )
        try:
            result = import_history(github, repositories, request, out, refresh=arguments.refresh)
        except KeyboardInterrupt:
            notice("What has been read is kept; run the same command to go on.")
            raise
    runs, findings = result.tables["runs"], result.tables["findings"]
    if runs.height:
        outcomes = dict(findings["outcome"].value_counts().iter_rows())
        names = {"acted_on": "acted on", "dismissed": "dismissed", "ignored": "ignored", None: "not settled"}
        pulls = counted(runs["case_id"].n_unique(), "pull request")
        fates = ", ".join(f"{outcomes.get(key, 0):,} {name}" for key, name in names.items())
        print(f"{out} holds {counted(runs.height, 'review')} of {pulls}.")
        print(f"{counted(findings.height, 'finding')}: {fates}.")
        print(f"Next: daydream report {shlex.quote(str(out))}")
    reviewers = set(map(bot_key, runs["reviewer"].unique()))
    absent = [
        not_found(login, request, result.authors) for login in logins if bot_key(login) not in reviewers
    ]
    if result.failures or absent:
        raise DaydreamError("\n".join([*result.failures, *absent]))
    return 0

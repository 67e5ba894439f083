"""``daydream post-findings FILE``."""

import argparse
import os
from pathlib import Path

from daydream.cli.review import positive_integer


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="what `daydream --findings-out` wrote")
    expected = parser.add_argument_group(
        "what the file must be for", "Each defaults to the CI job's. Outside CI, the file's own is used."
    )
    expected.add_argument("--repo", metavar="OWNER/NAME", help="the repository")
    expected.add_argument("--pr", type=positive_integer, metavar="N", help="the pull request")
    expected.add_argument("--head-sha", metavar="SHA", help="the reviewed commit")
    parser.add_argument(
        "--bot-login", metavar="LOGIN", help="who posted earlier findings (DAYDREAM_BOT_HANDLE)"
    )
    parser.add_argument("--approve-on-clean", action="store_true", help="approve if no finding is above low")
    parser.add_argument("--api-url", metavar="URL", help="GitHub's API (GITHUB_API_URL, or github.com)")


def run(arguments: argparse.Namespace) -> int:
    from daydream.execution.github.client import GitHub, repository_name
    from daydream.execution.review.identity import current_job
    from daydream.execution.review.posting import check_destination, post_findings
    from daydream.execution.review.recording.findings_file import read_findings
    from daydream.support.wording import counted

    artifact, job = read_findings(Path(arguments.file)), current_job()
    artifact["repo"] = repository_name(artifact["repo"])
    expected = {
        "repo": arguments.repo or job.repo,
        "pr_number": arguments.pr or job.number,
        "head_sha": arguments.head_sha or job.head_sha,
    }
    check_destination(artifact, arguments.file, expected)
    bot_login = arguments.bot_login or os.environ.get("DAYDREAM_BOT_HANDLE")
    with GitHub(arguments.api_url) as github:
        posted = post_findings(github, artifact, bot_login=bot_login, approve=arguments.approve_on_clean)
    facts = [f"posted {counted(posted.new, 'new finding')}"]
    facts += [f"{posted.repeated:,} already there"] if posted.repeated else []
    facts += [f"hid {counted(posted.hidden, 'outdated comment')}"] if posted.hidden else []
    facts += ["approved"] if posted.approved else []
    print(f"{artifact['repo']}#{artifact['pr_number']}: {'; '.join(facts)}.")
    return 0

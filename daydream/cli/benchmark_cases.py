"""The subcommands of ``daydream benchmark`` that make cases and edit their gold."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path
from textwrap import shorten

from daydream.cli.benchmark_output import described, say_next
from daydream.cli.curation_prompts import place_of
from daydream.cli.options import emit_json, output_dir
from daydream.errors import DaydreamError, UsageError
from daydream.evidence.readers.workspace.candidates import commented_commits
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark.gold import curation, local_cases, pull_lists
from daydream.execution.benchmark.gold.local_cases import NewCase
from daydream.support.dates import Period
from daydream.support.progress import notice
from daydream.support.terminal import printable
from daydream.support.wording import counted

Found = tuple[str, list[NewCase]]
"""A repository's name, and cases from it."""


def import_prs(arguments: Namespace) -> int:
    from daydream.execution.benchmark.gold.import_prs import Importer
    from daydream.execution.github.client import GitHub

    workspace, since = Workspace.open(arguments.workspace), Period.parse(arguments.since).since
    if arguments.limit and not since:
        raise UsageError("--limit goes with --since.")
    manifest = workspace.manifest()
    numbers = pull_lists.requested(manifest.source.repository, arguments.pr, arguments.pr_file)
    wanted = {number: [pull_lists.FINAL] for number in numbers}
    if not wanted and not since:
        if not arguments.refresh or not manifest.pull_requests:
            raise UsageError("No pull request is named; give --pr, --pr-file or --since.")
        wanted = {
            pull.number: [] if pull.case_ids or pull.requested_heads else [pull_lists.FINAL]
            for pull in manifest.pull_requests
        }
    failures = 0
    with GitHub(arguments.api_url) as github:
        importer = Importer(workspace, github)
        if since:
            picked = list(islice(importer.reviewed_since(since), arguments.limit or 20))
            notice(f"Picked {counted(len(picked), 'merged pull request')} that people commented on.")
            wanted = {number: [pull_lists.COMMENTED] for number in picked} | wanted
        for number, heads in pull_lists.with_heads(wanted, arguments.head).items():
            try:
                cases = importer.import_pull(number, heads, refresh=arguments.refresh)
            except DaydreamError as error:
                notice(f"#{number} failed: {error}")
                failures += 1
                continue
            print("\n".join(map(described, cases)), flush=True)
            imported = workspace.imported(number)
            for commit, count in commented_commits(imported.evidence, imported.pull_request).most_common(1):
                if all(case.snapshot.original_head_sha != commit for case in cases):
                    print(
                        f"  People left {counted(count, 'comment')} on an earlier commit, where the defects "
                        f"are not yet fixed. Add it with: --pr {number} --head {number}={commit}"
                    )
    say_next(arguments)
    return int(failures > 0)


def mine(arguments: Namespace) -> None:

    if not arguments.workspace and not arguments.dry_run:
        raise UsageError("Name the WORKSPACE to put the cases in, or only list them with --dry-run.")
    since, limit = Period.parse(arguments.since).since, arguments.limit or local_cases.DEFAULT_LIMIT
    search = _fixed_bugs if arguments.from_git else _reviewed_commits
    with search(arguments, since, limit) as (repository, found):
        if not arguments.dry_run:
            stored = local_cases.store(local_cases.open_or_create(arguments.workspace, repository), found)
            found = [case for case in found if case.case_id in {each.case_id for each in stored}]
    found = [case for case in found if not case.is_refuted]
    if arguments.json:
        emit_json([case.listing() for case in found], arguments.json)
    if arguments.json == "-":
        return
    for case in found:
        print(f"{case.case_id}  {printable(shorten(case.title, 80))}")
        for gold in case.gold:
            fate = "dismissed or ignored" if gold.noise else "acted on"
            fate = f"fixed by {gold.fix_commit[:12]}" if gold.fix_commit else fate
            print(printable(f"    {place_of(gold.location) or 'no line'}, {fate}: {shorten(gold.title, 80)}"))
    if not arguments.dry_run:
        say_next(arguments)


@contextmanager
def _fixed_bugs(arguments: Namespace, since: datetime | None, limit: int) -> Iterator[Found]:
    from daydream.execution.benchmark.mining import cases, history

    with history.opened(arguments.from_git) as commits:
        mined = cases.mine(commits, arguments.kind or cases.KINDS, since, limit)
        if not mined.cases and not arguments.dry_run:
            raise DaydreamError(
                f"{mined.summary()} Look further back or for another --kind, or add commits by hand with "
                "`daydream benchmark add`."
            )
        notice(mined.summary())
        if arguments.judge not in (None, "offline"):
            from daydream.execution.benchmark.mining.confirming import confirmed
            from daydream.judging.model.budget import Budget
            from daydream.judging.resolve import Options

            options = Options(output_dir(arguments), arguments.force, Budget(arguments.max_cost))
            mined.cases = confirmed(commits, mined.cases, arguments.judge, options)
        yield commits.name, mined.cases


@contextmanager
def _reviewed_commits(arguments: Namespace, since: datetime | None, limit: int) -> Iterator[Found]:
    from daydream.execution.benchmark.gold import reviewed_commits

    if arguments.kind or arguments.judge:
        raise UsageError("--kind and --judge go with --from-git.")
    with reviewed_commits.as_cases(Path(arguments.from_history), since, limit) as cases:
        yield cases[0].origin.repository or "", cases


def add(arguments: Namespace) -> None:
    from daydream.execution.benchmark.mining import cases, history

    with history.opened(arguments.from_git) as commits:
        new = [cases.by_hand(commits, revision) for revision in dict.fromkeys(arguments.revisions)]
        stored = local_cases.store(local_cases.open_or_create(arguments.workspace, commits.name), new)
    print("\n".join(map(described, stored)))
    print(f"Next: daydream benchmark curate {shlex.quote(arguments.workspace)}   (to give them gold)")


def curate(arguments: Namespace) -> None:
    from daydream.execution.benchmark.gold import case_bundles

    workspace = Workspace.open(arguments.workspace)
    case_id = arguments.case and workspace.find_case(arguments.case)
    if arguments.apply_gold:
        if not case_id or arguments.unmatched:
            raise UsageError("--apply-gold goes with --case ID, and not with --unmatched.")
        with workspace.editing(case_id) as case, case_bundles.opened(workspace, case) as code:
            curation.apply_gold(case, arguments.apply_gold, code.line_count, draft=arguments.draft)
        print(described(case))
    elif arguments.draft:
        raise UsageError("--draft goes with --apply-gold.")
    elif arguments.accept_fixed:
        _accept_fixed(workspace, case_id)
    else:
        from daydream.cli import curation_screen

        if arguments.unmatched:
            curation_screen.offer_unmatched(workspace, case_id)
            if not sys.stdin.isatty():
                return  # standard output is YAML alone
        elif sys.stdin.isatty():
            curation_screen.curate(workspace, case_id)
        else:
            raise DaydreamError("Curation needs a terminal; without one, use --case ID --apply-gold FILE.")
    say_next(arguments)


def _accept_fixed(workspace: Workspace, case_id: str | None) -> None:
    """Nobody has looked for the defects that went without comment, so this gold is incomplete."""
    from daydream.execution.benchmark.gold import case_bundles

    for held in workspace.cases():
        if case_id not in (None, held.case_id) or held.curation.state != "draft" or not held.number:
            continue
        imported = workspace.imported(held.number)
        with workspace.editing(held.case_id) as case, case_bundles.opened(workspace, case) as code:
            if curation.accept_fixed(case, imported, code.line_count):
                curation.mark_ready(case)
                case.curation.complete, case.curation.automatic = False, True
        print(described(case))


def upgrade(arguments: Namespace) -> int:
    from daydream.execution.benchmark.gold import upgrading

    workspace, failures = Workspace.open(arguments.workspace), 0
    for entry in workspace.manifest().cases:
        try:
            repairs = upgrading.upgrade(workspace, entry.case_id, dry_run=arguments.dry_run)
        except DaydreamError as error:
            notice(f"{entry.case_id} is left as it was: {error}")
            failures += 1
        else:
            trial = " (not written)" if repairs and arguments.dry_run else ""
            print(f"{entry.case_id}: {', '.join(repairs) or 'up to date'}{trial}")
    return int(failures > 0)

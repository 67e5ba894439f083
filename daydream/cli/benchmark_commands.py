"""The subcommands of ``daydream benchmark``, a function each. Each imports what only it needs."""

import shlex
import sys
from argparse import Namespace
from itertools import islice
from pathlib import Path
from typing import Any

from daydream.cli.options import emit_json
from daydream.errors import DaydreamError, UsageError
from daydream.evidence.readers.workspace.candidates import commented_commits
from daydream.evidence.readers.workspace.results import find_run, load_results
from daydream.evidence.readers.workspace.shapes import Case, Origin, Privacy, host_name
from daydream.evidence.readers.workspace.store import Workspace, now
from daydream.execution.benchmark import objective as objectives
from daydream.execution.benchmark.gold import curation, pull_lists
from daydream.execution.benchmark.gold.validation import Health, examine, is_legacy, next_step
from daydream.execution.benchmark.suite import read_suite
from daydream.support.dates import Period
from daydream.support.files import write_json
from daydream.support.progress import notice, warn
from daydream.support.wording import counted


def _confirm(question: str, arguments: Namespace) -> None:
    if arguments.yes:
        return
    if not sys.stdin.isatty():
        raise DaydreamError("There is no terminal to confirm on; add --yes.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise DaydreamError("Not confirmed, so nothing was done.")


def _say_next(arguments: Namespace, health: Health | None = None) -> None:
    health = health or examine(Workspace.open(arguments.workspace))
    print(f"Next: {next_step(health, shlex.quote(arguments.workspace))}")


def _described(case: Case) -> str:
    gold = case.curation
    held = "clean" if gold.clean_attested else counted(len(gold.findings), "gold finding")
    reason = f" ({case.snapshot.error.get('reason')})" if case.snapshot.error else ""
    comments = counted(len(case.candidates), "comment")
    return f"{case.case_id}  {gold.state:<12} snapshot {case.snapshot.status}{reason}, {comments}, {held}"


def init(arguments: Namespace) -> None:
    from daydream.execution.github.client import repository_name

    hosts: dict[str, Any] = {}
    for edge in ("reviewer", "judge"):
        if not (given := getattr(arguments, f"{edge}_host")):
            raise DaydreamError(
                f"The {edge} has no allowed host; name one, as in --{edge}-host openrouter.ai."
            )
        hosts[f"{edge}_allowed_hosts"] = list(dict.fromkeys(map(host_name, given)))
    source = Origin(repository=repository_name(arguments.repo))
    workspace = Workspace.create(arguments.workspace, source, Privacy(**hosts))
    print(f"Made a workspace for {source.repository} in {workspace.root}.")
    _say_next(arguments)


def status(arguments: Namespace) -> None:
    workspace = Workspace.open(arguments.workspace)
    health = examine(workspace).require_sound()
    manifest = health.manifest
    sizes = f"{counted(len(manifest.pull_requests), 'pull request')}, {counted(len(health.cases), 'case')}"
    print(f"{manifest.source.repository}: {health.state}. {sizes}, {len(health.ready)} ready.")
    for case in health.cases:
        print(f"  {_described(case)}")
    for pull in manifest.pull_requests:
        if error := pull.error or pull.latest_error:
            print(f"  #{pull.number} could not be fetched: {error.get('message')}")
    for row in health.runs:
        marks = [row.mode, row.label, row.state, None if row.isolated else "not isolated"]
        try:
            totals = objectives.summary(load_results(workspace, row))
        except DaydreamError as fault:
            totals = str(fault)
        print(f"Run {row.run_id} ({', '.join(filter(None, marks))}): {totals}")
    if any(map(is_legacy, health.cases)):
        print("Some cases are in an older form, which `upgrade` repairs.")
    _say_next(arguments, health)


def validate(arguments: Namespace) -> int:
    from daydream.execution.benchmark.gold import case_bundles

    workspace = Workspace.open(arguments.workspace)
    health = examine(workspace).require_sound()
    for case in health.cases:
        if case.curation.state != "excluded" and case.pull_request.number not in health.unfetched:
            health.faults += case_bundles.faults(workspace, case)
    health.require_sound()
    if arguments.compiled:
        from daydream.execution.benchmark.harbor_dataset import compiled_faults

        if faults := compiled_faults(workspace, health.ready):
            raise DaydreamError("\n  ".join(["The compiled tasks are not sound.", *faults]))
    if health.state == "ready" and health.manifest.source.repository_id:
        print(f"The workspace is ready, with {counted(len(health.ready), 'case')}.")
        return 0
    print(f"The workspace is sound but incomplete: {health.state}.")
    _say_next(arguments, health)
    return 2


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
            print("\n".join(map(_described, cases)), flush=True)
            imported = workspace.imported(number)
            for commit, count in commented_commits(imported.evidence, imported.pull_request).most_common(1):
                if all(case.snapshot.original_head_sha != commit for case in cases):
                    print(
                        f"  People left {counted(count, 'comment')} on an earlier commit, where the defects "
                        f"are not yet fixed. Add it with: --pr {number} --head {number}={commit}"
                    )
    _say_next(arguments)
    return int(failures > 0)


def curate(arguments: Namespace) -> None:
    from daydream.execution.benchmark.gold import case_bundles

    workspace = Workspace.open(arguments.workspace)
    case_id = arguments.case and workspace.find_case(arguments.case)
    if arguments.apply_gold:
        if not case_id or arguments.unmatched:
            raise UsageError("--apply-gold goes with --case ID, and not with --unmatched.")
        with workspace.editing(case_id) as case, case_bundles.opened(workspace, case) as code:
            curation.apply_gold(case, arguments.apply_gold, code.line_count, draft=arguments.draft)
        print(_described(case))
    elif arguments.draft:
        raise UsageError("--draft goes with --apply-gold.")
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
    _say_next(arguments)


def _options(arguments: Namespace) -> dict[str, str]:
    options = {name: value for name, value in vars(arguments).items() if name.startswith("DAYDREAM_")}
    options["DAYDREAM_REVIEW_VARIABLES"] = " ".join(arguments.reviewer_env)
    options["DAYDREAM_BENCHMARK_WHEEL"] = arguments.daydream_wheel and str(arguments.daydream_wheel.resolve())
    options["ready_only"] = arguments.ready_only and "yes"
    return {name: value for name, value in options.items() if value}


def build_harbor(arguments: Namespace) -> None:
    from daydream.execution.benchmark import harbor_dataset
    from daydream.execution.benchmark.profile import BenchmarkProfile

    workspace = Workspace.open(arguments.workspace)
    with workspace.running():
        profile = BenchmarkProfile.resolve(workspace, _options(arguments), fresh=True)
        profile.judge_edge()
        if profile.backend.base_url or profile.backend.command:
            profile.reviewer_edge()
        cases = harbor_dataset.runnable(workspace, profile.ready_only)
        harbor_dataset.build(workspace, cases, profile)
        profile.remember(workspace)
    print(
        f"Compiled {counted(len(cases), 'task')} in {workspace.path('harbor')}; the engine passed its check."
    )
    _say_next(arguments)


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


def run(arguments: Namespace) -> None:
    from daydream.execution.benchmark import harbor_dataset, running
    from daydream.execution.benchmark.plan import BenchmarkPlan, preflight
    from daydream.execution.benchmark.profile import BenchmarkProfile

    if arguments.local and (arguments.DAYDREAM_BENCHMARK_IMAGE or arguments.daydream_wheel):
        raise UsageError(
            "--local uses no container, so it goes with neither --base-image nor --daydream-wheel."
        )
    workspace = Workspace.open(arguments.workspace)
    with workspace.running():
        profile = BenchmarkProfile.resolve(workspace, _options(arguments))
        choices = {
            name: getattr(arguments, name) for name in ("oracle", "local", "attempts", "concurrency", "label")
        }
        plan = BenchmarkPlan(
            workspace, profile, harbor_dataset.runnable(workspace, profile.ready_only), **choices
        )
        preflight(plan)
        notice(plan.describe())
        if profile.judge or (profile.backend.name == "pi" and not plan.oracle):
            _confirm("This calls models that may charge for it. Go on?", arguments)
        # Standard output holds the id alone, for scripts.
        row, recorded = running.start(plan, lambda started: print(started.run_id, flush=True))
    notice(f"Run {row.run_id}{'' if row.isolated else ' (not isolated)'}: {objectives.summary(recorded)}")
    if failed := [attempt for attempt in recorded.attempts if attempt.status == "failed"]:
        advice = " A command runs in the snapshot, so give your own files their full paths." * bool(
            profile.backend.command
        )
        warn(f"{counted(len(failed), 'review')} failed, which counts their gold as missed.{advice}")
    if unscored := [attempt for attempt in recorded.attempts if not attempt.reward]:
        warn(
            f"{counted(len(unscored), 'trial')} could not be scored, so the run is not eligible for pooling."
        )
    folder = shlex.quote(arguments.workspace)
    following = (
        f"benchmark run {folder}{' --local' * plan.local} --label NAME" if plan.oracle else f"report {folder}"
    )
    notice(f"{'The Oracle passed. ' * plan.oracle}Next: daydream {following}")


def calibrate_judge(arguments: Namespace) -> int:
    from daydream.execution.benchmark import judge_calibration
    from daydream.execution.benchmark.profile import BenchmarkProfile
    from daydream.judging.model.client import Client

    workspace = Workspace.open(arguments.workspace)
    profile = BenchmarkProfile.resolve(workspace, {})
    judge, count = profile.require_judge(), len(judge_calibration.packaged_pairs())
    notice(
        f"{count} model-written pairs, which no person has checked, {judge_calibration.REPEATS} times each."
    )
    _confirm(f"Make {count * judge_calibration.REPEATS} calls to {judge.model} at {judge.host}?", arguments)
    with Client(judge) as client:
        result = judge_calibration.calibrate(client)
    for heading, names in (("Wrong", result.wrong), ("Unsteady", result.unsteady)):
        for name in names:
            print(f"{heading}: {name}")
    verdict = "passed" if result.passed else "failed"
    print(
        f"{judge.model} {verdict}: balanced accuracy {result.balanced_accuracy:.2f} "
        f"on {count} model-written pairs."
    )
    receipt = workspace.folder("runtime") / "calibration-receipt.json"
    receipt.unlink(missing_ok=True)
    if result.passed:
        facts = {"timestamp": now(), "pairs": "model-written", "balanced_accuracy": result.balanced_accuracy}
        write_json(receipt, {"schema_version": 1, **profile.judge_identity(), **facts})
    return int(not result.passed)


def clean(arguments: Namespace) -> None:
    from daydream.execution.benchmark import cleaning

    workspace = Workspace.open(arguments.workspace)
    parts = {name for name in ("cache", "jobs", "trajectories", "all") if getattr(arguments, name)}
    parts |= {"cache", "jobs", "compiled"} if arguments.derived else set()
    if not parts:
        print("Nothing was removed; choose --cache, --jobs, --trajectories, --derived or --all.")
        return
    if arguments.all:
        _confirm(f"Delete the gold, imports, snapshots and scores in {workspace.root}?", arguments)
    removed = cleaning.clean(workspace, parts)
    print(f"Removed {counted(len(removed), 'file or folder', 'files and folders')} from {workspace.root}.")


def _emit(view: dict[str, Any], sentence: str, arguments: Namespace) -> None:
    if arguments.json:
        emit_json(view, arguments.json)
    marked = f"{sentence} Not isolated." if view.get("isolated") is False else sentence
    print(marked, file=sys.stderr if arguments.json == "-" else sys.stdout)


def objective(arguments: Namespace) -> None:
    workspace = Workspace.open(arguments.workspace)
    row = find_run(workspace, arguments.run_id)
    recorded = load_results(workspace, row)
    _emit(objectives.objective(row, recorded), objectives.summary(recorded), arguments)


def aggregate(arguments: Namespace) -> None:
    suite, recorded = read_suite(Path(arguments.suite))
    view = objectives.aggregate(suite.model_dump(), recorded)
    _emit(view, objectives.summary(*(results for _, results in recorded)), arguments)

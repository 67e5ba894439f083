"""The subcommands of ``daydream benchmark`` that look after a workspace and run it."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from daydream.cli.benchmark_output import confirm, described, say_next
from daydream.cli.options import emit_json, rules
from daydream.errors import DaydreamError, UsageError
from daydream.evidence.readers.workspace.manifest import Origin, Privacy, host_name
from daydream.evidence.readers.workspace.results import find_run, load_results
from daydream.evidence.readers.workspace.store import Workspace, now
from daydream.execution.benchmark import objective as objectives
from daydream.execution.benchmark.gold.validation import examine, is_legacy
from daydream.execution.benchmark.suite import read_suite
from daydream.support.files import write_json
from daydream.support.progress import notice, warn
from daydream.support.wording import counted


def init(arguments: Namespace) -> None:
    from daydream.execution.github.client import repository_name

    reviewer_hosts, judge_hosts = (
        list(dict.fromkeys(map(host_name, given)))
        for given in (arguments.reviewer_host, arguments.judge_host)
    )
    privacy = Privacy(reviewer_allowed_hosts=reviewer_hosts, judge_allowed_hosts=judge_hosts)
    source = Origin(repository=repository_name(arguments.repo))
    workspace = Workspace.create(arguments.workspace, source, privacy)
    print(f"Made a workspace for {source.repository} in {workspace.root}.")
    say_next(arguments)


def status(arguments: Namespace) -> None:
    workspace = Workspace.open(arguments.workspace)
    health = examine(workspace).require_sound()
    manifest = health.manifest
    sizes = counted(len(health.cases), "case")
    if manifest.source.provider == "github":
        sizes = f"{counted(len(manifest.pull_requests), 'pull request')}, {sizes}"
    print(f"{manifest.source.repository}: {health.state}. {sizes}, {len(health.ready)} ready.")
    for case in health.cases:
        print(f"  {described(case)}")
    for pull in manifest.pull_requests:
        if error := pull.error or pull.latest_error:
            print(f"  #{pull.number} could not be fetched: {error.get('message')}")
    for row in health.runs:
        marks = [row.mode, row.label, row.shown_state, None if row.isolated else "not isolated"]
        try:
            totals = objectives.summary(load_results(workspace, row))
        except DaydreamError as fault:
            totals = str(fault)
        print(f"Run {row.run_id} ({', '.join(filter(None, marks))}): {totals}")
        if row.error:
            print(f"  {row.error}")
    if any(map(is_legacy, health.cases)):
        print("Some cases are in an older form, which `upgrade` repairs.")
    say_next(arguments, health)


def validate(arguments: Namespace) -> int:
    from daydream.execution.benchmark.gold import case_bundles

    workspace = Workspace.open(arguments.workspace)
    health = examine(workspace).require_sound()
    for case in health.cases:
        if case.curation.state != "excluded" and case.number not in health.unfetched:
            health.faults += case_bundles.faults(workspace, case)
    health.require_sound()
    if arguments.compiled:
        from daydream.execution.benchmark.harbor_dataset import compiled_faults

        if faults := compiled_faults(workspace, health.ready):
            raise DaydreamError("\n  ".join(["The compiled tasks are not sound.", *faults]))
    is_identified = health.manifest.source.repository_id or all(case.origin for case in health.ready)
    if health.state == "ready" and is_identified:
        print(f"The workspace is ready, with {counted(len(health.ready), 'case')}.")
        return 0
    print(f"The workspace is sound but incomplete: {health.state}.")
    say_next(arguments, health)
    return 2


def _options(arguments: Namespace) -> dict[str, str]:
    options = {name: value for name, value in vars(arguments).items() if name.startswith("DAYDREAM_")}
    options["DAYDREAM_REVIEW_VARIABLES"] = " ".join(arguments.reviewer_env)
    options["DAYDREAM_BENCHMARK_WHEEL"] = arguments.daydream_wheel and str(arguments.daydream_wheel.resolve())
    options["diff_only"] = getattr(arguments, "diff_only", False) and "yes"
    options["ready_only"] = arguments.ready_only and "yes"
    return {name: value for name, value in options.items() if value}


def build_harbor(arguments: Namespace) -> None:
    from daydream.execution.benchmark import harbor_dataset
    from daydream.execution.benchmark.profile import BenchmarkProfile

    workspace = Workspace.open(arguments.workspace)
    with workspace.running():
        profile = BenchmarkProfile.resolve(workspace, _options(arguments), fresh=True).with_default_judge()
        if profile.settings.get("DAYDREAM_JUDGE_MODEL"):
            profile.judge_edge()
        if profile.backend.base_url or profile.backend.command:
            profile.reviewer_edge()
        cases = harbor_dataset.runnable(workspace, profile.ready_only)
        harbor_dataset.build(workspace, cases, profile)
        profile.remember(workspace)
    print(
        f"Compiled {counted(len(cases), 'task')} in {workspace.path('harbor')}; the engine passed its check."
    )
    say_next(arguments)


def run(arguments: Namespace) -> None:
    from daydream.execution.benchmark import harbor_dataset, running
    from daydream.execution.benchmark.plan import BenchmarkPlan, preflight
    from daydream.execution.benchmark.profile import BenchmarkProfile

    if arguments.local and (arguments.DAYDREAM_BENCHMARK_IMAGE or arguments.daydream_wheel):
        raise UsageError(
            "--local uses no container, so it goes with neither --base-image nor --daydream-wheel."
        )
    rule = rules(arguments)
    if arguments.oracle and (rule or arguments.diff_only):
        raise UsageError("The Oracle submits all the gold, so it goes with neither --rules nor --diff-only.")
    workspace = Workspace.open(arguments.workspace)
    with workspace.running():
        profile = BenchmarkProfile.resolve(workspace, _options(arguments))
        if not arguments.local:
            profile = profile.with_default_judge()
        choices = {
            name: getattr(arguments, name) for name in ("oracle", "local", "attempts", "concurrency", "label")
        }
        plan = BenchmarkPlan(
            workspace,
            profile,
            harbor_dataset.runnable(workspace, profile.ready_only),
            rule=rule,
            **choices,
        )
        preflight(plan)
        notice(plan.describe())
        if profile.judge or (profile.backend.name == "pi" and not plan.oracle):
            confirm("This calls models that may charge for it. Go on?", arguments)
        # Standard output holds the id alone, for scripts.
        row, recorded = running.start(plan, lambda started: print(started.run_id, flush=True))
    notice(f"Run {row.run_id}{'' if row.isolated else ' (not isolated)'}: {objectives.summary(recorded)}")
    if failed := [attempt for attempt in recorded.attempts if attempt.status == "failed"]:
        advice = " A command runs in the snapshot, so give your own files their full paths."
        warn(
            f"{counted(len(failed), 'review')} failed, which counts their gold as missed."
            f"{advice if profile.backend.command else ''}"
        )
    if unscored := [attempt for attempt in recorded.attempts if not attempt.reward]:
        warn(
            f"{counted(len(unscored), 'trial')} could not be scored, so the run is not eligible for pooling. "
            f"{row.error or ''}".strip()
        )
    folder = shlex.quote(arguments.workspace)
    if plan.oracle:
        local = " --local" if plan.local else ""
        notice(f"The Oracle passed. Next: daydream benchmark run {folder}{local} --label NAME")
    else:
        notice(f"Next: daydream report {folder}")


def calibrate_judge(arguments: Namespace) -> int:
    from daydream.execution.benchmark import judge_calibration
    from daydream.execution.benchmark.profile import BenchmarkProfile
    from daydream.judging.model.client import Client

    workspace = Workspace.open(arguments.workspace)
    profile = BenchmarkProfile.resolve(workspace, {}).with_default_judge()
    judge, count = profile.require_judge(local=True), len(judge_calibration.packaged_pairs())
    notice(
        f"{count} model-written pairs, which no person has checked, {judge_calibration.REPEATS} times each."
    )
    confirm(f"Make {count * judge_calibration.REPEATS} calls to {judge.model} at {judge.host}?", arguments)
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
        confirm(f"Delete the gold, imports, snapshots and scores in {workspace.root}?", arguments)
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

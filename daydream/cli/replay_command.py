"""``daydream replay``: pick the cases, say what the run can show and will cost, run it, and report."""

import os
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from daydream.analysis.gold.detectable import DISAGREEMENT, detectable_recall
from daydream.analysis.stats.intervals import MIN_CASES
from daydream.cli import options
from daydream.cli.benchmark_output import confirm
from daydream.cli.replay_verdict import check_options, conclude
from daydream.errors import DaydreamError, UsageError
from daydream.evidence.readers.workspace import results
from daydream.evidence.readers.workspace.manifest import host_name
from daydream.evidence.readers.workspace.shapes import Case
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark import estimates
from daydream.execution.benchmark.gold import reviewed_commits
from daydream.execution.benchmark.plan import BenchmarkPlan, preflight
from daydream.execution.benchmark.profile import BenchmarkProfile
from daydream.execution.benchmark.replay import sides, sources, trials
from daydream.execution.benchmark.replay.sides import Side
from daydream.execution.review.change import look_up
from daydream.judging import names
from daydream.judging.model.client import JudgeEndpoint
from daydream.support.dates import Period
from daydream.support.paths import output_folder
from daydream.support.progress import notice
from daydream.support.wording import counted

BASELINE, CANDIDATE = "baseline", "candidate"


def replay(arguments: Namespace) -> int:
    check_options(arguments)
    source = Path(arguments.source).expanduser().resolve()
    if not source.is_dir():
        raise DaydreamError(
            f"{arguments.source} is not a folder; give a git clone, an imported history or a workspace."
        )
    bot = _recorded_baseline(arguments, source)
    rules = {BASELINE: None, CANDIDATE: options.rules(arguments)}
    if arguments.rules and not arguments.candidate and bot is None:
        arguments.candidate = arguments.baseline
        arguments.candidate_profile = arguments.candidate_profile or arguments.baseline_profile
        arguments.candidate_model = arguments.candidate_model or arguments.baseline_model
    settings = {
        name: _settings(arguments, name) for name in (BASELINE, CANDIDATE) if name == CANDIDATE or bot is None
    }
    out = _output_folder(arguments, source)
    workspace, cases, bot = _cases(arguments, source, out, bot)
    _allow_hosts(workspace, arguments.reviewer_host)

    with workspace.running():
        trials.close_unfinished(workspace)
        running: list[Side] = []
        for name, given in settings.items():
            plan = replace(_plan(arguments, workspace, cases, given), rule=rules[name])
            running.append(side := Side.of(name, plan, unlike=running[0] if running else None))
            preflight(side.plan)
            side.collect(afresh=name in arguments.again)
        notice(_description(arguments, cases, running, bot))
        if any(side.lacking() for side in running):
            confirm("Go on?", arguments)
            for side in running:
                if side.name in arguments.again:
                    side.forget()
            trials.run(running)
        compared = {side.name: side.record() for side in running}
        if bot:
            compared[BASELINE] = sides.recorded_side(workspace, bot, cases)
        record = results.LastReplay(schema_version=1, sides=compared)
        workspace.write(results.REPLAY, record.model_dump_json(indent=1) + "\n")
        return conclude(arguments, workspace, len(cases), out)


def _recorded_baseline(arguments: Namespace, source: Path) -> str | None:
    """The name asked for when recorded reviews are the baseline, which may be empty. Otherwise None."""
    if arguments.baseline:
        word, _, name = arguments.baseline.partition(":")
        return name if word == "recorded" else None
    is_set = arguments.baseline_profile or arguments.baseline_model
    return (
        "" if not is_set and (reviewed_commits.is_history(source) or sources.is_workspace(source)) else None
    )


def _settings(arguments: Namespace, side: str) -> dict[str, str]:
    """One side's options, named like the variables that ``BenchmarkProfile`` reads."""
    command, profile, model = (getattr(arguments, f"{side}{part}") for part in ("", "_profile", "_model"))
    if not (command or "").strip() and not profile and not model:
        raise UsageError(f"Say who the {side} is: --{side} takes a command, or a folder of prompt files.")
    if command and len(command) < 256 and Path(command).expanduser().is_dir():
        command, profile = None, profile or command
    settings = {
        "DAYDREAM_REVIEW_BACKEND": "pi" if command in (None, "bundled") else "command",
        "DAYDREAM_REVIEW_COMMAND": None if command == "bundled" else command,
        "DAYDREAM_REVIEW_PROFILE_CANDIDATE": profile,
        "DAYDREAM_REVIEW_MODEL": model or arguments.model,
        "DAYDREAM_REVIEW_VARIABLES": " ".join(arguments.reviewer_env),
        "DAYDREAM_BENCHMARK_TIMEOUT": arguments.timeout,
        "DAYDREAM_BENCHMARK_IMAGE": arguments.base_image,
        "diff_only": "yes" if arguments.diff_only else None,
    }
    return {name: value for name, value in settings.items() if value}


def _plan(
    arguments: Namespace, workspace: Workspace, cases: list[Case], settings: dict[str, str]
) -> BenchmarkPlan:
    """Trials are scored offline. The report's judge comes afterwards, so it can change without a rerun."""
    profile = replace(BenchmarkProfile.resolve(workspace, settings, fresh=True), judge=None)
    if "DAYDREAM_REVIEW_PROFILE_CANDIDATE" not in settings:
        profile = replace(profile, prompts=None)  # the shell's would serve both sides
    return BenchmarkPlan(
        workspace,
        profile,
        cases,
        oracle=False,
        local=not (arguments.containers or arguments.base_image),
        attempts=arguments.attempts,
        concurrency=arguments.concurrency,
        label=None,
    )


def _output_folder(arguments: Namespace, source: Path) -> Path:
    """The usual folder is in the current one, and must not appear inside the repository under replay."""
    is_chosen = arguments.out or os.environ.get("DAYDREAM_OUTPUT_DIR")
    is_clone = not sources.is_workspace(source) and not reviewed_commits.is_history(source)
    top = Path(look_up(source, "rev-parse", "--show-toplevel") or source) if is_clone else source
    if not is_chosen and Path.cwd().is_relative_to(top):
        return output_folder(Path.home() / ".daydream/replays" / sources.folder_name(top)).resolve()
    return options.output_dir(arguments).resolve()


def _cases(
    arguments: Namespace, source: Path, out: Path, bot: str | None
) -> tuple[Workspace, list[Case], str | None]:
    choice = sources.Choice(arguments.kind or (), Period.parse(arguments.since).since, arguments.limit)
    if sources.is_workspace(source):
        if arguments.workspace or arguments.since:
            raise UsageError("A workspace has its cases already, so leave out --workspace and --since.")
        workspace, cases = sources.from_workspace(source, choice)
    else:
        folder = Path(arguments.workspace or output_folder(out, "workspaces") / sources.folder_name(source))
        if not reviewed_commits.is_history(source):
            if bot is not None:
                raise UsageError("A git repository has no recorded reviews; give --baseline a command.")
            workspace, cases = sources.from_repository(source, folder, choice)
        elif arguments.kind:
            raise UsageError(
                "--kind chooses among the cases of a git repository, not of an imported history."
            )
        else:
            bot = None if bot is None else sides.choose_bot(reviewed_commits.bots_of(source), bot)
            workspace, cases = sources.from_history(source, folder, replace(choice, reviewed_by=bot))
    if bot is not None:
        reviewed = sides.recorded_reviews(workspace, cases)
        cases = reviewed[bot := sides.choose_bot(list(reviewed), bot)]
    return workspace, cases[: arguments.limit], bot


def _allow_hosts(workspace: Workspace, hosts: list[str]) -> None:
    if hosts:
        with workspace.locked():
            manifest = workspace.manifest()
            allowed = manifest.privacy.reviewer_allowed_hosts
            allowed += [host for host in dict.fromkeys(map(host_name, hosts)) if host not in allowed]
            workspace.save_manifest(manifest)


def _description(arguments: Namespace, cases: list[Case], running: list[Side], bot: str | None) -> str:
    known = [sum(not entry.get("optional") for entry in case.gold()) for case in cases]
    where = "on this machine, not isolated" if running[0].plan.local else "in containers"
    lines = [
        f"{counted(len(cases), 'case')} with {counted(sum(known), 'known defect')}, "
        f"{counted(arguments.attempts, 'attempt')} each, {where}."
    ]
    if bot:
        lines.append(f"  Baseline:  the recorded reviews of {bot}, at no cost.")
    for side in running:
        work = "unchanged, so its reviews are used again, at no cost"
        if lacking := side.lacking():
            cost = estimates.of_reviews(side.plan.workspace, side.plan.profile, lacking)
            kept = f" ({len(side.attempts()):,} are kept from before)" if side.attempts() else ""
            work = f"{counted(len(lacking), 'review')} to make{kept}; {cost}"
        lines.append(f"  {f'{side.name.capitalize()}:':<10} {side.plan.reviewer()}: {work}.")
    entries = 2 * arguments.attempts * sum(len(case.gold()) for case in cases)
    lines.append(f"  Judge:     {_judge(arguments, entries)}.")
    if (effect := detectable_recall(sum(map(bool, known)))) is not None:
        lines.append(
            f"These cases can detect a change in recall of about {effect * 100:.0f} points, four times in "
            f"five, if the sides disagree on about {max(DISAGREEMENT, effect):.0%} of them."
        )
    else:
        lines.append(
            f"A verdict needs {MIN_CASES} cases with known defects, so these can detect no effect; the "
            "report will show the findings gained and lost."
        )
    return "\n".join(lines)


def _judge(arguments: Namespace, gold_entries: int) -> str:
    kind, model = names.split(arguments.judge or "offline")
    if kind not in (names.MODEL, names.CASCADE):
        return f"{arguments.judge or 'offline'}, at no cost"
    endpoint = JudgeEndpoint.from_environment(model)
    endpoint.require_key()
    return f"{estimates.of_matching(endpoint, gold_entries)}, and one more call to score each review"
